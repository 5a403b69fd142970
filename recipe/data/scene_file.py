"""The form of a line of `scenes.jsonl`, which `data` both writes and takes from users."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from tablehand.envs.suites.suite import SPLITS
from tablehand.errors import InputError
from tablehand.recipe.annotation import AnnotatedObject, AnnotatedScene, AnnotatedView, ImageBoxes, Rectangle
from tablehand.recipe.images import checked_image_size, find_image
from tablehand.recipe.user_records import UserRecord, must, numbers, up_to, word
from tablehand.storage.records import omitted_if_none
from tablehand.text.escaping import one_line

FORMAT_VERSION = 1
MAX_OBJECTS, MAX_VIEWS = 2000, 20_000
_ROTATION_TOLERANCE = 0.01


def _is_whole(value: Any) -> bool:
    """Whether it is a whole number, even as 17.0, which is how an array of floats saves one."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _is_index(value: Any) -> bool:
    return (isinstance(value, str) and len(value) < 10 and value.isdecimal()) or _is_whole(value)


def _is_pose(rows: list[list[float]]) -> bool:
    pose = np.array(rows)
    is_rigid = np.allclose(pose[:3, :3].T @ pose[:3, :3], np.eye(3), atol=_ROTATION_TOLERANCE)
    return is_rigid and np.linalg.det(pose) > 0 and np.allclose(pose[3], [0, 0, 0, 1])


# The validators of a field run from the last to the first.
_AREA = must("[left, top, right, bottom] in pixels, with some width and height", lambda box: Rectangle(*box).area)
_POSE = must("a rotation and a shift, row by row, ending in [0, 0, 0, 1]", _is_pose)
_PINHOLE = must(
    "[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]", lambda rows: min(np.diag(rows)) > 0 and np.allclose(rows[2], [0, 0, 1])
)
_POINTS = must("a list of whole numbers", lambda value: isinstance(value, list) and all(map(_is_whole, value)))
_VERSION = must(f"{FORMAT_VERSION}, which this tablehand reads. Upgrade it", lambda value: value == FORMAT_VERSION)
_Whole = Annotated[int, BeforeValidator(int)]
_Index = Annotated[_Whole, must("an index, which is a whole number from 0", _is_index)]


class VisibleRecord(UserRecord):
    object: _Index
    box: Annotated[list[float], _AREA, numbers(4)]
    full_box: Annotated[list[float] | None, _AREA, numbers(4)] = None


class ViewRecord(UserRecord):
    image: Annotated[str, must("a path, in quotes", lambda value: isinstance(value, str))]
    pose: Annotated[list[list[float]], _POSE, numbers(4, 4)]
    intrinsics: Annotated[list[list[float]], _PINHOLE, numbers(3, 3)]
    visible: Annotated[list[VisibleRecord], up_to(MAX_OBJECTS)]
    points: Annotated[list[_Whole] | None, _POINTS] = omitted_if_none()

    @classmethod
    def of(cls, view: AnnotatedView, image: str, scale: float) -> "ViewRecord":
        visible = []
        for index, boxes in view.visible.items():
            box, full_box = ([round(edge * scale, 1) for edge in corners] for corners in boxes)
            visible.append(VisibleRecord.model_construct(object=index, box=box, full_box=full_box))
        pose, intrinsics = view.pose.round(7).tolist(), (view.intrinsics * [[scale], [scale], [1]]).round(4).tolist()
        points = None if view.points is None else sorted(view.points)
        return cls.model_construct(image=image, pose=pose, intrinsics=intrinsics, visible=visible, points=points)

    def to_view(self, where: str, objects: Sequence[AnnotatedObject], root: Path) -> AnnotatedView:
        path, points = find_image(root, self.image), None if self.points is None else frozenset(self.points)
        view = AnnotatedView(np.array(self.pose), np.array(self.intrinsics), checked_image_size(path), {}, points, path)
        visible = {}
        for number, sighting in enumerate(self.visible):
            _check_index(sighting.object, f"{where}.visible[{number}].object", len(objects))
            box, full = Rectangle(*sighting.box), view.bounds(objects[sighting.object].corners)
            # Otherwise poses in another convention would give wrong answers without a word.
            if not Rectangle(*np.maximum(box[:2], full[:2]) - 1, *np.minimum(box[2:], full[2:]) + 1).area:
                raise InputError(
                    f"{where}.visible[{number}].box is not where the camera would see objects[{sighting.object}]. "
                    "A pose is camera to world, with X right, Y down and Z ahead."
                )
            visible[sighting.object] = ImageBoxes(box, Rectangle(*sighting.full_box or full))
        if len(visible) < len(self.visible):
            raise InputError(f"{where}.visible lists an object twice.")
        return replace(view, visible=visible)


class SceneRecord(UserRecord):
    format_version: Annotated[int, _VERSION, numbers()] = FORMAT_VERSION
    id: Annotated[str | int, must("text or a whole number", lambda value: type(value) in (str, int))]
    split: Annotated[str | None, word(SPLITS)] = None
    objects: Annotated[tuple[AnnotatedObject, ...], up_to(MAX_OBJECTS)]
    views: Annotated[list[ViewRecord], up_to(MAX_VIEWS)]
    videos: Annotated[tuple[Annotated[tuple[_Index, ...], up_to(MAX_VIEWS)], ...], up_to(MAX_VIEWS)] = ()

    @classmethod
    def of(cls, scene: AnnotatedScene, images: Mapping[int, tuple[str, float]]) -> "SceneRecord":
        """A scene's record, with only the views in `images`, which has each one's path and scale."""
        kept = {index: number for number, index in enumerate(sorted(images))}
        views = [ViewRecord.of(scene.views[index], *images[index]) for index in kept]
        frames = (tuple(kept[frame] for frame in video if frame in kept) for video in scene.videos)
        videos = tuple(video for video in frames if len(video) > 1)
        return cls.model_construct(id=scene.id, split=scene.split, objects=scene.objects, views=views, videos=videos)

    def to_scene(self, root: Path) -> AnnotatedScene:
        """The scene, checked against its images, which are named from `root`."""
        views = tuple(view.to_view(f"views[{n}]", self.objects, root) for n, view in enumerate(self.views))
        for number, video in enumerate(self.videos):
            for frame in video:
                _check_index(frame, f"videos[{number}]", len(views))
        # A tenth each for dev and test, whatever else the file holds.
        tenth = int.from_bytes(hashlib.sha256(ascii(str(self.id)).encode()).digest()) % 10
        split = self.split or {0: "dev", 1: "test"}.get(tenth, "train")
        return AnnotatedScene(str(self.id), split, self.objects, views, self.videos)


def _check_index(index: int, where: str, count: int) -> None:
    if not 0 <= index < count:
        raise InputError(f"{where} must be an index from 0 to {count - 1}, not {one_line(str(index), 30)}.")
