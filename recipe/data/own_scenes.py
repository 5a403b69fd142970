"""A user's own annotated scenes, read from a JSON Lines file or one JSON array."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from tablehand.envs.suites.suite import SPLITS
from tablehand.errors import InputError
from tablehand.recipe.annotation import AnnotatedScene
from tablehand.recipe.data.scene_file import SceneRecord
from tablehand.recipe.images import load_image
from tablehand.runtime.workers import Pool
from tablehand.storage.files import file_fingerprint
from tablehand.storage.json_lines import JsonLines

MAX_LINE_MEGABYTES = 256


class OwnScenes:
    """The scenes of one split of a file. `identity` changes when they do."""

    def __init__(self, name: str, split: str) -> None:
        path = Path(name).expanduser()
        self._file, self._split = JsonLines(path / "scenes.jsonl" if path.is_dir() else path, MAX_LINE_MEGABYTES), split
        self.identity = file_fingerprint(self._file.path)

    def check(self) -> None:
        """Read it all, so that no fault waits until hours into the work."""
        firsts: dict[str, int] = {}
        counts, problems = dict.fromkeys(SPLITS, 0), self._file.problems()
        for place, scene in self._file.read(self._scene, problems):
            counts[scene.split] += 1
            if (first := firsts.setdefault(scene.id, place.number)) != place.number:
                problems.add(place.number, f"{problems.unit} {first} has the same id. Give each scene its own.")
        problems.raise_if_any()
        if not counts[self._split]:
            found = ", ".join(f"{count} in {split}" for split, count in counts.items())
            raise InputError(f'{self._file.path} has no {self._split} scene ({found}). Give a scene its "split".')

    def scenes(self, pool: Pool) -> Iterator[AnnotatedScene]:
        problems = self._file.problems()
        yield from (scene for _, scene in self._file.read(self._scene, problems) if scene.split == self._split)
        problems.raise_if_any()

    def picture(self, scene: AnnotatedScene, view: int) -> Image.Image:
        path = scene.views[view].image
        assert path
        return load_image(path)

    def _scene(self, value: object) -> AnnotatedScene:
        return SceneRecord.read(value, "a scene").to_scene(self._file.path.parent)
