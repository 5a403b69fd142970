"""Draws the pictures of the docs and the README's rollout again: `make pictures`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import imageio_ffmpeg
from PIL import Image

from tablehand.cli.main import run_command
from tablehand.eval.video import VIDEO_NAME, video_frames

ROOT = Path(__file__).parents[1]
EPISODES = {"pick": "0004", "stack": "0005", "sort": "0006", "wipe": "0007"}
GIF_FILTER = "fps=12,scale=400:-1:flags=lanczos,split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for task, episode in EPISODES.items():
            out = Path(scratch) / task
            if run_command(["run", "model=expert", f"episode={episode}", f"out={out}"]):
                raise SystemExit(1)
            folder = out / "episodes" / episode
            *_, last = video_frames(folder)
            card = Image.new("RGB", (1010, 500), "white")
            card.paste(Image.open(folder / "turn-1.png"), (0, 0))
            card.paste(Image.fromarray(last), (510, 0))
            card.save(ROOT / "docs" / "images" / f"{task}.jpg", quality=90, subsampling=0)
            shutil.copy(folder / VIDEO_NAME, ROOT / "videos" / f"expert-{task}.mp4")
    source, gif = (ROOT / "videos" / f"expert-pick.{suffix}" for suffix in ("mp4", "gif"))
    ffmpeg = imageio_ffmpeg.get_ffmpeg_exe()
    subprocess.run([ffmpeg, "-loglevel", "error", "-y", "-i", source, "-vf", GIF_FILTER, gif], check=True)


if __name__ == "__main__":
    main()
