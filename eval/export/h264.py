"""Video for training: bare H.264 streams, which can be joined byte by byte into one MP4 with exact timestamps."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from tablehand.eval.video.encoding import count_frames, run_ffmpeg

# Training reads frames at random, so every second one is a key frame, as in LeRobot's own videos.
_ENCODER = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "21", "-g", "2", "-bf", "0", "-threads", "1"]


def encode(pictures: Iterable[Image.Image], side: int, fps: int) -> bytes:
    # Imported here, so that the other format does not load numba.
    from tablehand.eval.video.yuv import to_yuv420

    source = ["-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", f"{side}x{side}", "-r", str(fps), "-i", "-"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stream.h264"
        run_ffmpeg([*source, *_ENCODER, f"file:{path}"], map(to_yuv420, pictures))
        return path.read_bytes()


def write_mp4(streams: Iterable[bytes], count: int, fps: int, path: Path) -> None:
    """Join streams that have `count` frames in all, without encoding them again."""
    source = ["-f", "h264", "-r", str(fps), "-i", "-"]
    run_ffmpeg([*source, "-c", "copy", "-movflags", "+faststart", f"file:{path.absolute()}"], streams)
    # Some versions of ffmpeg exit with 0 although they could not write the file's end.
    if count_frames(path.absolute()) != count:
        raise OSError("The encoder did not finish a video. Check the free disk space")
