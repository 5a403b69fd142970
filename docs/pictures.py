"""Draws the manual's pictures and videos again: `make pictures`."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from tablehand.cli.main import run_command
from tablehand.envs.scene.camera import FRONT
from tablehand.envs.scene.variation import FACTORS, Variation
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video.film import Film, VideoStyle
from tablehand.perception.observation import observe
from tablehand.prompts.config import PromptingConfig

ROOT = Path(__file__).parents[1]
EPISODES = {"pick": "0004", "stack": "0005", "sort": "0006", "wipe": "0007"}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for task, episode in EPISODES.items():
            out = Path(scratch) / task
            if run_command(["run", "model=expert", f"episode={episode}", f"out={out}"]):
                raise SystemExit(1)
            folder = out / "episodes" / episode
            film = Film(folder, VideoStyle())
            (last,) = film.pictures([(film.motion[-1], FRONT)])
            card = Image.new("RGB", (1010, 500), "white")
            card.paste(Image.open(folder / "turn-1.png"), (0, 0))
            card.paste(last, (510, 0))
            card.save(ROOT / "docs" / "images" / f"{task}.jpg", quality=90, subsampling=0)
            shutil.copy(folder / VIDEO_NAME, ROOT / "videos" / f"expert-{task}.mp4")


def draw_sheets() -> None:
    """GR3D's annotated views of one scene, and the first pictures of four scenes of two suites."""
    with Tabletop(Suite().episode(6).scene) as table:
        _save_row(observe(table, PromptingConfig(prompt="gr3d", perception="rgbd")).views, "gr3d.jpg")
    draw_suite("precise", (12, 1, 2, 7))
    draw_suite("household", (2, 1, 4, 15))


def draw_suite(name: str, indexes: Sequence[int]) -> None:
    firsts = []
    for index in indexes:
        with Tabletop(Suite(name, "dev").episode(index).scene) as table:
            firsts.append(observe(table).image)
    _save_row(firsts, f"{name}.jpg")


def draw_variations() -> None:
    images = []
    for name in "none", *FACTORS, "all":
        with Suite(split="dev", variation=Variation.named(name)).episode(4).tabletop() as table:
            images.append(observe(table).image)
    _save_row(images, "vary.jpg")


def _save_row(images: Sequence[Image.Image], name: str) -> None:
    sheet = Image.new("RGB", (510 * len(images) - 10, 500), "white")
    for place, image in enumerate(images):
        sheet.paste(image, (510 * place, 0))
    sheet.save(ROOT / "docs" / "images" / name, quality=85, subsampling=0)


if __name__ == "__main__":
    main()
    draw_sheets()
    draw_variations()
