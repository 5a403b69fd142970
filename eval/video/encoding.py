"""Video files, through the ffmpeg that imageio brings."""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import imageio.v2 as imageio
import imageio_ffmpeg
import numpy as np
from PIL import Image

from tablehand.files import replacing

_H264 = ["-crf", "21", "-preset", "veryfast", "-movflags", "+faststart"]
_LOSSLESS = ["-crf", "0", "-preset", "ultrafast"]
_PALETTE = "split[a][b];[a]palettegen=max_colors=192[p];[b][p]paletteuse=dither=none:diff_mode=rectangle"


def write_frames(frames: Iterable[Image.Image], path: Path, fps: int, is_lossless: bool = False) -> None:
    with replacing(path.absolute()) as partial:
        with imageio.get_writer(
            partial,
            fps=fps,
            codec="libx264",
            pixelformat="yuv444p" if is_lossless else "yuv420p",
            macro_block_size=1 if is_lossless else 2,
            quality=None,
            ffmpeg_log_level="error",
            output_params=_LOSSLESS if is_lossless else _H264,
        ) as writer:
            count = 0
            for frame in frames:
                writer.append_data(np.asarray(frame))
                count += 1
        # imageio does not report an encoder that fails after its last frame.
        if _count_frames(partial) != count:
            raise OSError("The encoder did not finish it. Check the free disk space")


def join(videos: Sequence[Path], corners: Sequence[tuple[int, int]], size: tuple[int, int], path: Path) -> None:
    """Put videos of one length at these places in a black frame. The suffix of `path` chooses MP4 or GIF."""
    is_gif, layout = path.suffix.lower() == ".gif", "|".join(f"{x}_{y}" for x, y in corners)
    filters = [f"xstack=inputs={len(videos)}:layout={layout}:fill=black"] if len(videos) > 1 else []
    filters += ["pad={}:{}:-1:-1".format(*size), _PALETTE if is_gif else "format=yuv420p"]
    inputs = [part for video in videos for part in ("-threads", "1", "-i", f"file:{video}")]
    form = ["-f", "gif"] if is_gif else ["-f", "mp4", "-c:v", "libx264", *_H264]
    with replacing(path.absolute()) as partial:
        options = ["-nostdin", "-loglevel", "error", *inputs, "-filter_complex", ",".join(filters), *form]
        ran = subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *options, f"file:{partial}"], capture_output=True)
        if ran.returncode:
            raise OSError(ran.stderr.decode(errors="replace").strip() or "The encoder was stopped")


def _count_frames(video: Path) -> int:
    try:
        return sum(1 for _ in imageio_ffmpeg.read_frames(video)) - 1  # The first item is the metadata.
    except (OSError, RuntimeError):
        return 0
