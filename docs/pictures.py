"""Draws the task cards' pictures and videos again: `make pictures`."""

import shutil
import tempfile
from pathlib import Path

from PIL import Image

from tablehand.cli.main import run_command
from tablehand.envs.camera import FRONT
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video.film import Film, Look

ROOT = Path(__file__).parents[1]
EPISODES = {"pick": "0004", "stack": "0005", "sort": "0006", "wipe": "0007"}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for task, episode in EPISODES.items():
            out = Path(scratch) / task
            if run_command(["run", "model=expert", f"episode={episode}", f"out={out}"]):
                raise SystemExit(1)
            folder = out / "episodes" / episode
            film = Film(folder, Look())
            (last,) = film.pictures([(film.motion[-1], FRONT)])
            card = Image.new("RGB", (1010, 500), "white")
            card.paste(Image.open(folder / "turn-1.png"), (0, 0))
            card.paste(last, (510, 0))
            card.save(ROOT / "docs" / "images" / f"{task}.jpg", quality=90, subsampling=0)
            shutil.copy(folder / VIDEO_NAME, ROOT / "videos" / f"expert-{task}.mp4")


if __name__ == "__main__":
    main()
