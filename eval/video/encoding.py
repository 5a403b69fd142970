"""Video files, through the ffmpeg that imageio brings."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from tablehand.storage.files import replacing

_H264 = ["-c:v", "libx264", "-pix_fmt", "yuv420p", "-crf", "21", "-preset", "veryfast", "-movflags", "+faststart"]
_LOSSLESS = ["-c:v", "libx264", "-pix_fmt", "yuv444p", "-crf", "0", "-preset", "ultrafast"]
_PALETTE = "split[a][b];[a]palettegen=max_colors=192[p];[b][p]paletteuse=dither=none:diff_mode=rectangle"


def write_frames(frames: Iterable[Image.Image], path: Path, fps: int, is_lossless: bool = False) -> None:
    # Imported here, so that a run without videos does not load numba.
    from tablehand.eval.video.yuv import to_yuv420

    layout, convert = ("rgb24", Image.Image.tobytes) if is_lossless else ("yuv420p", to_yuv420)
    first, count = next(rest := iter(frames)), 0

    def pixels() -> Iterator[bytes]:
        nonlocal count
        previous, data = None, b""
        for frame in chain([first], rest):
            previous, data, count = frame, data if frame is previous else convert(frame), count + 1
            yield data

    source = ["-f", "rawvideo", "-pix_fmt", layout, "-s", "{}x{}".format(*first.size), "-r", str(fps), "-i", "-"]
    # One thread keeps up with the drawing, and more would only cost time and memory.
    form = ["-filter_threads", "1", "-threads", "1", "-f", "mp4", *(_LOSSLESS if is_lossless else _H264)]
    with replacing(path.absolute()) as partial:
        run_ffmpeg([*source, *form, f"file:{partial}"], pixels())
        # Some versions of ffmpeg exit with 0 although they could not write the file's end.
        if count_frames(partial) != count:
            raise OSError("The encoder did not finish it. Check the free disk space")


def join(videos: Sequence[Path], corners: Sequence[tuple[int, int]], size: tuple[int, int], path: Path) -> None:
    """Put videos of one length at these places in a black frame. The suffix of `path` chooses MP4 or GIF."""
    is_gif, layout = path.suffix.lower() == ".gif", "|".join(f"{x}_{y}" for x, y in corners)
    filters = [f"xstack=inputs={len(videos)}:layout={layout}:fill=black"] if len(videos) > 1 else []
    filters += ["pad={}:{}:-1:-1".format(*size), _PALETTE if is_gif else "format=yuv420p"]
    inputs = [part for video in videos for part in ("-threads", "1", "-i", f"file:{video}")]
    form = ["-f", "gif"] if is_gif else ["-f", "mp4", *_H264]
    with replacing(path.absolute()) as partial:
        run_ffmpeg([*inputs, "-filter_complex", ",".join(filters), *form, f"file:{partial}"])


def count_frames(video: Path) -> int:
    """Without decoding them: ffmpeg lists each packet that it can read, after a header of comments."""
    with suppress(OSError):
        listing = run_ffmpeg(["-i", f"file:{video}", "-c", "copy", "-f", "framecrc", "-"])
        return sum(not line.startswith(b"#") for line in listing.splitlines())
    return 0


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
