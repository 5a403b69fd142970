"""GR3D for questions: each gets the description of the scene in its own images."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from PIL import Image

from tablehand.errors import check_range
from tablehand.perception.gr3d.analysis import analyse
from tablehand.perception.gr3d.capture.arrays import MAX_VIEWS
from tablehand.perception.gr3d.capture.folder import Folder
from tablehand.perception.gr3d.capture.poses import likeliest_convention, read_as
from tablehand.perception.gr3d.surface import NoSurface
from tablehand.prompts import references
from tablehand.recipe.images import load_image

_ADVICE = " `tablehand data depth=true` writes it."


class Gr3dGrounding:
    """Marks and describes the scene in a question's first `views` images. The rest are shown as they are."""

    def __init__(self, marks: str, views: int | None) -> None:
        self._marks, self._views = marks, MAX_VIEWS if views is None else views
        check_range("views", self._views, 1, MAX_VIEWS)
        self.request = f"\n{references.DESCRIBE}" if marks == "description" else None
        self._folder, self._grounded = lru_cache(maxsize=16)(Folder), lru_cache(maxsize=256)(self._ground)

    def check(self, images: Sequence[Path]) -> None:
        for image in images[: self._views]:
            for what in "depth", "intrinsics", *["pose"] * (len(images[: self._views]) > 1):
                self._folder(image.parent).required(image, what, _ADVICE)

    def ground(self, images: Sequence[Path], description: str | None = None) -> tuple[list[Image.Image], str | None]:
        pictures, text = self._grounded(tuple(images))
        return pictures, f"{text}\n\n{references.described(description)}" if text and description is not None else text

    def _ground(self, images: tuple[Path, ...]) -> tuple[list[Image.Image], str | None]:
        chosen = images[: self._views]
        views = [self._folder(path.parent).view(path, needs_pose=len(chosen) > 1) for path in chosen]
        try:
            scene = analyse(read_as(views, likeliest_convention(views)))
        except NoSurface:
            return list(map(load_image, images)), None
        pictures = [*references.pictures(scene, self._marks), *map(load_image, images[len(chosen) :])]
        return pictures, references.reference_text(scene, self._marks)
