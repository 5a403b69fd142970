"""A user's own annotated scenes, read from a JSON Lines file or one JSON array."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tablehand.envs.suites.suite import SPLITS
from tablehand.errors import InputError, unknown
from tablehand.files import file_fingerprint
from tablehand.json_lines import JsonLines, fields
from tablehand.recipe.annotation import (
    FORMAT_VERSION,
    OUTLINES,
    AnnotatedScene,
    Floats,
    Rectangle,
    Sighting,
    Thing,
    View,
)
from tablehand.recipe.images import checked_image_size, find_image, load_image
from tablehand.recipe.words import composed
from tablehand.text import one_line
from tablehand.workers import Pool

MAX_LINE_MEGABYTES, MAX_OBJECTS, MAX_VIEWS = 256, 2000, 20_000
_LARGEST_NUMBER = 1e9
_ROTATION_TOLERANCE = 0.01


class OwnScenes:
    is_endless = False

    def __init__(self, path: Path, split: str) -> None:
        self._file, self._split = JsonLines(path / "scenes.jsonl" if path.is_dir() else path, MAX_LINE_MEGABYTES), split
        self.identity = file_fingerprint(self._file.path)

    def check(self) -> None:
        """Read it all, so that no fault waits until hours into the work."""
        firsts: dict[str, int] = {}
        counts, problems = dict.fromkeys(SPLITS, 0), self._file.problems()
        for place, scene in self._file.read(self._scene, problems):
            counts[scene.split] += 1
            if firsts.setdefault(scene.id, place.number) != place.number:
                problems.add(
                    place.number, f"{problems.unit} {firsts[scene.id]} has the same id. Give each scene its own."
                )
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

    def _scene(self, value: Any) -> AnnotatedScene:
        scene = _entry(value, "a scene", ("id", "objects", "views"), ("format_version", "split", "videos"))
        if _numbers(scene.get("format_version", FORMAT_VERSION), "format_version") != FORMAT_VERSION:
            raise InputError(f"this tablehand reads format_version {FORMAT_VERSION}. Upgrade it.")
        objects = [_thing(each, f"objects[{n}]") for n, each in _items(scene["objects"], "objects", MAX_OBJECTS)]
        root = self._file.path.parent
        views = [_view(each, f"views[{n}]", objects, root) for n, each in _items(scene["views"], "views", MAX_VIEWS)]
        videos = [
            tuple(_index(frame, f"videos[{n}]", len(views)) for _, frame in _items(video, f"videos[{n}]", MAX_VIEWS))
            for n, video in _items(scene.get("videos", []), "videos", MAX_VIEWS)
        ]
        if isinstance(scene["id"], bool) or not isinstance(scene["id"], str | int):
            raise InputError("id must be text or a whole number.")
        name = str(scene["id"])
        split = _word(scene["split"], "split", SPLITS) if "split" in scene else _split_of(name)
        return AnnotatedScene(name, split, tuple(objects), tuple(views), tuple(videos))


def _split_of(scene_id: str) -> str:
    """A tenth each for dev and test, whatever else the file holds."""
    tenth = int.from_bytes(hashlib.sha256(ascii(scene_id).encode()).digest()) % 10
    return {0: "dev", 1: "test"}.get(tenth, "train")


def _thing(value: Any, where: str) -> Thing:
    entry = _entry(value, where, ("label", "center", "size"), ("yaw", "color", "outline", "has_front", "is_landmark"))
    size = _numbers(entry["size"], f"{where}.size", 3)
    if (size < 0).any():
        raise InputError(f"{where}.size cannot be negative.")
    flags = {key: entry.get(key, False) for key in ("has_front", "is_landmark")}
    for key, flag in flags.items():
        if not isinstance(flag, bool):
            raise InputError(f"{where}.{key} must be true or false.")
    return Thing(
        _word(entry["label"], f"{where}.label"),
        tuple(_numbers(entry["center"], f"{where}.center", 3).tolist()),
        tuple(size.tolist()),
        float(_numbers(entry.get("yaw", 0), f"{where}.yaw")),
        _word(entry.get("color", ""), f"{where}.color") or None,
        _word(entry["outline"], f"{where}.outline", OUTLINES) if "outline" in entry else None,
        **flags,
    )


def _view(value: Any, where: str, objects: list[Thing], root: Path) -> View:
    entry = _entry(value, where, ("image", "pose", "intrinsics", "visible"), ("points",))
    pose = _numbers(entry["pose"], f"{where}.pose", 4, 4)
    is_rigid = np.allclose(pose[:3, :3].T @ pose[:3, :3], np.eye(3), atol=_ROTATION_TOLERANCE)
    if not (is_rigid and np.linalg.det(pose) > 0 and np.allclose(pose[3], [0, 0, 0, 1])):
        raise InputError(f"{where}.pose must be a rotation and a shift, row by row, ending in [0, 0, 0, 1].")
    intrinsics = _numbers(entry["intrinsics"], f"{where}.intrinsics", 3, 3)
    if (intrinsics.diagonal() <= 0).any() or not np.allclose(intrinsics[2], [0, 0, 1]):
        raise InputError(f"{where}.intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]].")
    points = entry.get("points")
    if points is not None and not (isinstance(points, list) and all(map(_is_whole, points))):
        raise InputError(f"{where}.points must be a list of whole numbers.")
    path = find_image(root, entry["image"])
    view = View(
        pose, intrinsics, checked_image_size(path), {}, None if points is None else frozenset(map(int, points)), path
    )
    listed = _items(entry["visible"], f"{where}.visible", MAX_OBJECTS)
    visible = dict(_sighting(each, f"{where}.visible[{n}]", view, objects) for n, each in listed)
    if len(visible) < len(listed):
        raise InputError(f"{where}.visible lists an object twice.")
    return replace(view, visible=visible)


def _sighting(value: Any, where: str, view: View, objects: list[Thing]) -> tuple[int, Sighting]:
    entry = _entry(value, where, ("object", "box"), ("full_box",))
    index = _index(entry["object"], f"{where}.object", len(objects))
    box, projected = _rectangle(entry["box"], f"{where}.box"), view.bounds(objects[index].corners)
    # Otherwise poses in another convention would give wrong answers without a word.
    if not Rectangle(*np.maximum(box[:2], projected[:2]) - 1, *np.minimum(box[2:], projected[2:]) + 1).area:
        raise InputError(
            f"{where}.box is not where the camera would see objects[{index}]. "
            "A pose is camera to world, with X right, Y down and Z ahead."
        )
    full_box = _rectangle(entry["full_box"], f"{where}.full_box") if "full_box" in entry else projected
    return index, Sighting(box, full_box)


def _entry(value: Any, where: str, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    entry = {key: child for key, child in fields(value, where).items() if child is not None}
    for key in entry:
        if key not in required + optional:
            raise unknown(f"key of {where}:", key, required + optional)
    if missing := [key for key in required if key not in entry]:
        raise InputError(f"{where} has no {missing[0]}.")
    return entry


def _items(value: Any, where: str, limit: int) -> list[tuple[int, Any]]:
    if not isinstance(value, list) or len(value) > limit:
        raise InputError(f"{where} must be a list of up to {limit} entries.")
    return list(enumerate(value))


def _index(value: Any, where: str, count: int) -> int:
    value = int(value) if isinstance(value, str) and len(value) < 10 and value.isdecimal() else value
    if not _is_whole(value) or not 0 <= value < count:
        raise InputError(f"{where} must be an index from 0 to {count - 1}, not {one_line(str(value), 30)}.")
    return int(value)


def _is_whole(value: Any) -> bool:
    """An array of floats saves 17 as 17.0."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _word(value: Any, where: str, choices: Collection[str] = ()) -> str:
    if not isinstance(value, str) or len(value) > 100 or "<image>" in value.lower():
        raise InputError(f"{where} must be text of up to 100 characters, without <image>.")
    word = one_line(composed(value), 100).lower()
    if choices and word not in choices:
        raise unknown(where, word, choices)
    return word


def _numbers(value: Any, where: str, *shape: int) -> Floats:
    cells = np.array(value, dtype=object)
    # Numbers that came from a table or from XML are often in quotes.
    with suppress(ValueError, OverflowError):
        if cells.shape == shape and all(type(x) in (int, float, str) for x in cells.flat):
            numbers = cells.astype(float)
            if (np.abs(numbers) < _LARGEST_NUMBER).all():
                return numbers
    wanted = " rows of ".join(map(str, shape)) + " finite numbers" if shape else "a finite number"
    raise InputError(f"{where} must be {wanted}.")


def _rectangle(value: Any, where: str) -> Rectangle:
    box = Rectangle(*_numbers(value, where, 4).tolist())
    if not box.area:
        raise InputError(f"{where} must be [left, top, right, bottom] in pixels, with some width and height.")
    return box
