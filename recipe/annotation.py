"""The one form that a scene from any source is given before questions are asked of it. Metres, with Z up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tablehand.projection import project

Floats = NDArray[np.float64]

FORMAT_VERSION = 1
OUTLINES = ("square", "rectangle", "circle", "triangle", "star", "crescent")
_NEAREST_DEPTH = 1e-3


class Rectangle(NamedTuple):
    """Pixels, from the image's top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)


@dataclass(frozen=True)
class Thing:
    """An object in an upright box. `size[0]` lies along `yaw` (degrees about Z), which is where any front faces.

    A landmark's box is not the whole of it, so nobody is asked to measure it.
    """

    label: str
    center: tuple[float, ...]
    size: tuple[float, ...]
    yaw: float = 0.0
    color: str | None = None
    outline: str | None = None
    has_front: bool = False
    is_landmark: bool = False

    @property
    def name(self) -> str:
        return f"{self.color} {self.label}" if self.color else self.label

    @property
    def corners(self) -> Floats:
        cos, sin = math.cos(math.radians(self.yaw)), math.sin(math.radians(self.yaw))
        offsets = np.array(list(product((-0.5, 0.5), repeat=3))) * self.size
        return np.asarray(offsets @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + self.center)


class Sighting(NamedTuple):
    """`box` bounds what shows of an object. `full_box` is what would, with nothing in the way and no frame."""

    box: Rectangle
    full_box: Rectangle


@dataclass(frozen=True, eq=False)
class View:
    """`pose` is camera to world, with the camera's X to the right, Y down and Z ahead.

    `visible` is by the object's index. `points` identify the surface points in view, where the source has any.
    """

    pose: Floats
    intrinsics: Floats
    size: tuple[int, int]
    visible: Mapping[int, Sighting]
    points: frozenset[int] | None = None
    image: Path | None = None

    @property
    def position(self) -> Floats:
        return self.pose[:3, 3]

    @property
    def heading(self) -> float:
        return math.degrees(math.atan2(self.pose[1, 2], self.pose[0, 2]))

    @property
    def pitch(self) -> float:
        """Degrees below the horizon."""
        return math.degrees(math.atan2(-self.pose[2, 2], math.hypot(*self.pose[:2, 2])))

    @property
    def roll(self) -> float:
        return math.degrees(math.atan2(self.pose[2, 0], -self.pose[2, 1]))

    def project(self, points: ArrayLike) -> Floats:
        """A point behind the camera lands far outside the image."""
        return project(points, self.pose, self.intrinsics, _NEAREST_DEPTH)[0]

    def bounds(self, points: ArrayLike) -> Rectangle:
        pixels = self.project(points)
        return Rectangle(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())


@dataclass(frozen=True)
class AnnotatedScene:
    """Each video lists its frames as indexes into `views`."""

    id: str
    split: str
    objects: tuple[Thing, ...]
    views: tuple[View, ...]
    videos: tuple[tuple[int, ...], ...] = ()

    def to_dict(self, images: Mapping[int, tuple[str, float]]) -> dict[str, Any]:
        """A line of a scenes file, with the views in `images`: each one's path, and how much it was scaled."""
        kept = {index: number for number, index in enumerate(sorted(images))}
        videos = [[kept[frame] for frame in video if frame in kept] for video in self.videos]
        return {
            "format_version": FORMAT_VERSION,
            "id": self.id,
            "split": self.split,
            "objects": [{key: value for key, value in vars(each).items() if value} for each in self.objects],
            "views": [_view_dict(self.views[index], *images[index]) for index in kept],
            "videos": [video for video in videos if len(video) > 1],
        }


def _view_dict(view: View, image: str, scale: float) -> dict[str, Any]:
    return {
        "image": image,
        "pose": view.pose.round(7).tolist(),
        "intrinsics": (view.intrinsics * [[scale], [scale], [1]]).round(4).tolist(),
        "visible": [
            {"object": index, **{key: [round(x * scale, 1) for x in box] for key, box in seen._asdict().items()}}
            for index, seen in view.visible.items()
        ],
        **({} if view.points is None else {"points": sorted(view.points)}),
    }
