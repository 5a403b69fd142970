"""The one form that a scene from any source is given before questions are asked of it. Metres, with Z up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import model_serializer

from tablehand.projection import Floats, project
from tablehand.recipe.user_records import Flag, UserRecord, must, numbers, word

OUTLINES = ("square", "rectangle", "circle", "triangle", "star", "crescent")
_NEAREST_DEPTH = 1e-3


class Rectangle(NamedTuple):
    """A box in pixels, from the image's top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0) * max(self.bottom - self.top, 0)


class AnnotatedObject(UserRecord):
    """An object in an upright box. `size[0]` lies along `yaw` (degrees about Z), which is where any front faces.

    A landmark's box is not the whole of it, so nobody is asked to measure it.
    """

    label: Annotated[str, word()]
    center: Annotated[tuple[float, ...], numbers(3)]
    size: Annotated[tuple[float, ...], must("0 or more each way", lambda size: min(size) >= 0), numbers(3)]
    yaw: Annotated[float, numbers()] = 0.0
    color: Annotated[str, word()] = ""
    outline: Annotated[str, word(OUTLINES)] = ""
    has_front: Flag = False
    is_landmark: Flag = False

    @model_serializer
    def _without_empty_fields(self) -> object:
        return {key: value for key, value in self if value}

    @property
    def name(self) -> str:
        return f"{self.color} {self.label}" if self.color else self.label

    @property
    def corners(self) -> Floats:
        cos, sin = math.cos(math.radians(self.yaw)), math.sin(math.radians(self.yaw))
        offsets = np.array(list(product((-0.5, 0.5), repeat=3))) * self.size
        return np.asarray(offsets @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + self.center)


class ImageBoxes(NamedTuple):
    """An object's boxes in an image: round what shows of it, and round what would with nothing in the way."""

    box: Rectangle
    full_box: Rectangle


@dataclass(frozen=True, eq=False)
class AnnotatedView:
    """One image's camera and contents. `pose` is camera to world, with the camera's X to the right, Y down and Z ahead.

    `visible` is by the object's index. `points` identify the surface points in view, where the source has any.
    """

    pose: Floats
    intrinsics: Floats
    size: tuple[int, int]
    visible: Mapping[int, ImageBoxes]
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
    """A scene's objects and views. Each video lists its frames as indexes into `views`."""

    id: str
    split: str
    objects: tuple[AnnotatedObject, ...]
    views: tuple[AnnotatedView, ...]
    videos: tuple[tuple[int, ...], ...] = ()
