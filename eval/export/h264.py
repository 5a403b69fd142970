"""Video for training: bare H.264 streams, which can be joined byte by byte into one MP4 with exact timestamps."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from tablehand.eval.video.encoding import check_length, encode_h264, run_ffmpeg

# Training reads frames at random, so every second one is a key frame, as in LeRobot's own videos.
_OPTIONS = ["-preset", "veryfast", "-crf", "21", "-g", "2", "-bf", "0"]


def encode(pictures: Iterable[Image.Image], fps: int) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        encode_h264(pictures, path := Path(folder) / "clip.mp4", fps, _OPTIONS)
        # An MP4 that was cut short is noticed, where a bare stream might not be.
        return run_ffmpeg(["-i", f"file:{path}", "-c", "copy", "-f", "h264", "-"])


def write_mp4(streams: Iterable[bytes], count: int, fps: int, path: Path) -> None:
    """Join streams that have `count` frames in all, without encoding them again."""
    source = ["-f", "h264", "-r", str(fps), "-i", "-"]
    run_ffmpeg([*source, "-c", "copy", "-movflags", "+faststart", f"file:{path.absolute()}"], streams)
    check_length(path.absolute(), count)
