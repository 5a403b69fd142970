"""Video files, through the ffmpeg that imageio brings."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from tablehand.storage.files import replacing

_USUAL = ["-crf", "21", "-preset", "veryfast", "-movflags", "+faststart"]
_LOSSLESS = ["-crf", "0", "-preset", "ultrafast"]
_PALETTE = "split[a][b];[a]palettegen=max_colors=192[p];[b][p]paletteuse=dither=none:diff_mode=rectangle"


def write_frames(frames: Iterable[Image.Image], path: Path, fps: int, is_lossless: bool = False) -> None:
    """Write an MP4, which appears whole or not at all."""
    options, layout = (_LOSSLESS, "yuv444p") if is_lossless else (_USUAL, "yuv420p")
    with replacing(path.absolute()) as partial:
        encode_h264(frames, partial, fps, ["-f", "mp4", *options], layout)


def encode_h264(
    frames: Iterable[Image.Image], path: Path, fps: int, options: Sequence[str], layout: str = "yuv420p"
) -> None:
    """Encode frames with imageio, given ffmpeg's `options` for the output. Raises OSError if a frame is missing."""
    first = next(rest := iter(frames))
    writer = imageio_ffmpeg.write_frames(
        f"file:{path}",
        first.size,
        pix_fmt_out=layout,
        fps=fps,
        quality=None,
        codec="libx264",
        macro_block_size=1,
        ffmpeg_log_level="error",
        # One thread keeps up with the drawing, and more would only cost time and memory.
        output_params=["-filter_threads", "1", "-threads", "1", *options],
    )
    previous, pixels, count = None, b"", 0
    with closing(writer):
        writer.send(None)
        for frame in chain([first], rest):
            if frame is not previous:
                previous, pixels = frame, frame.tobytes()
            count += 1
            try:
                writer.send(pixels)
            except OSError:  # The encoder has stopped, and has printed why.
                break
    check_length(path, count)


def join(videos: Sequence[Path], corners: Sequence[tuple[int, int]], size: tuple[int, int], path: Path) -> None:
    """Put videos of one length at these places in a black frame. The suffix of `path` chooses MP4 or GIF."""
    is_gif, layout = path.suffix.lower() == ".gif", "|".join(f"{x}_{y}" for x, y in corners)
    filters = [f"xstack=inputs={len(videos)}:layout={layout}:fill=black"] if len(videos) > 1 else []
    filters += ["pad={}:{}:-1:-1".format(*size), _PALETTE if is_gif else "format=yuv420p"]
    inputs = [part for video in videos for part in ("-threads", "1", "-i", f"file:{video}")]
    form = ["-f", "gif"] if is_gif else ["-f", "mp4", "-c:v", "libx264", *_USUAL]
    with replacing(path.absolute()) as partial:
        run_ffmpeg([*inputs, "-filter_complex", ",".join(filters), *form, f"file:{partial}"])


def check_length(video: Path, frames: int) -> None:
    """Raise OSError unless the video has this many frames. ffmpeg may exit with 0 without writing a file's end."""
    listing = b""
    with suppress(OSError):
        # Without decoding them, ffmpeg lists each packet that it can read, after a header of comments.
        listing = run_ffmpeg(["-i", f"file:{video}", "-c", "copy", "-f", "framecrc", "-"])
    if sum(not line.startswith(b"#") for line in listing.splitlines()) != frames:
        raise OSError("The encoder did not finish a video. Check the free disk space")


def run_ffmpeg(options: Sequence[str], chunks: Iterable[bytes] = ()) -> bytes:
    """Run it with `chunks` as its input, and return what it prints."""
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-nostdin", "-loglevel", "error", *options]
    # A file, since a pipe that nobody reads meanwhile could fill up.
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as process:
            assert process.stdin
            with suppress(BrokenPipeError):  # Its status says why.
                process.stdin.writelines(chunks)
            output, _ = process.communicate()
        if process.returncode:
            log.seek(0)
            message = log.read().decode(errors="replace").strip()
            raise OSError(message or "The encoder was stopped. Check the free disk space")
    return output
