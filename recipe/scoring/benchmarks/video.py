"""Evenly spaced frames of a video."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tablehand.errors import InputError
from tablehand.recipe.images import load_image
from tablehand.text.escaping import one_line

# Containers only: a playlist could send ffmpeg to other files, or to a URL.
_FORMATS = "mov,matroska,avi,mpeg,mpegts,flv,ogg,asf,gif"
_SECONDS = 1800


def count_frames(video: Path, decode: bool = False) -> int:
    """The number of frames that a video stores. Decoding it is slow, and leaves out those that are never shown."""
    listing = _ffmpeg(video, *(["-vf", "scale=2:2"] if decode else ["-xerror", "-c", "copy"]), "-f", "framecrc", "-")
    if count := sum(not line.startswith(b"#") for line in listing.splitlines()):
        return count
    raise _unreadable(video, "it has no frames")


def read_frames(video: Path, count: int, size: int) -> list[Image.Image]:
    """`count` frames from the first to the last, at most `size` pixels a side. A shorter video repeats some."""
    for decode in False, True:
        numbers = np.linspace(0, count_frames(video, decode) - 1, count, dtype=int).tolist()
        wanted = sorted(set(numbers))
        # Scaled after the conversion, since doing both at once darkens the frame.
        scale = f"format=rgb24,scale='min(iw,{size})':'min(ih,{size})':force_original_aspect_ratio=decrease"
        with tempfile.TemporaryDirectory() as folder:
            _ffmpeg(video, "-vf", f"select='{_is_one_of(wanted)}',{scale}", "%05d.ppm", cwd=folder)
            if len(files := sorted(Path(folder).iterdir())) == len(wanted):
                frames = dict(zip(wanted, map(load_image, files), strict=True))
                return [frames[number] for number in numbers]
    raise _unreadable(video, "some of its frames cannot be decoded")


def _is_one_of(numbers: Sequence[int]) -> str:
    # By halves, since ffmpeg limits how deep an expression may be.
    half = len(numbers) // 2
    return f"({_is_one_of(numbers[:half])}+{_is_one_of(numbers[half:])})" if half else f"eq(n,{numbers[0]})"


def _ffmpeg(video: Path, *options: str, cwd: str | None = None) -> bytes:
    # Late, so that questions on images need no ffmpeg.
    from imageio_ffmpeg import get_ffmpeg_exe

    source = "-protocol_whitelist", "file", "-format_whitelist", _FORMATS, "-i", f"file:{video.absolute()}"
    command = get_ffmpeg_exe(), "-nostdin", "-v", "error", *source, "-map", "0:v:0", "-fps_mode", "passthrough"
    try:
        done = subprocess.run([*command, *options], capture_output=True, cwd=cwd, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise _unreadable(video, f"it takes longer than the limit of {_SECONDS // 60} minutes") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _unreadable(video, f"it is damaged, or no video ({one_line(said, 120)})")
    return done.stdout


def _unreadable(video: Path, cause: str) -> InputError:
    return InputError(f"cannot read the video {one_line(str(video), 300)}: {cause}.")
