"""Directions as seen from above. Headings run anticlockwise from +X, and bearings clockwise from straight ahead."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tablehand.projection import Floats
from tablehand.recipe.annotation import AnnotatedView
from tablehand.recipe.questions.base import Ambiguous

Point = Sequence[float] | Floats


@dataclass(frozen=True)
class Standpoint:
    """A position and a heading, from which directions are measured."""

    origin: Point
    heading: float

    @classmethod
    def of(cls, view: AnnotatedView) -> "Standpoint":
        return cls(view.position, view.heading)

    @classmethod
    def facing(cls, origin: Point, target: Point) -> "Standpoint":
        return cls(origin, math.degrees(math.atan2(target[1] - origin[1], target[0] - origin[0])))

    def place(self, point: Point) -> tuple[float, float]:
        """How far to the right, and how far ahead."""
        x, y = point[0] - self.origin[0], point[1] - self.origin[1]
        cos, sin = math.cos(math.radians(self.heading)), math.sin(math.radians(self.heading))
        return x * sin - y * cos, x * cos + y * sin

    def bearing(self, point: Point) -> float:
        return math.degrees(math.atan2(*self.place(point)))


def turn(start: float, end: float) -> float:
    """The angle from one heading to another, in degrees to the right."""
    return (start - end + 180) % 360 - 180


def sector(bearing: float, names: Sequence[str], margin: float, start: float = 0.0) -> str:
    """Which of the equal sectors holds a bearing. They run clockwise, and the first begins at `start`."""
    width = 360 / len(names)
    number, into = divmod((bearing - start) % 360, width)
    if min(into, width - into) < margin:
        raise Ambiguous
    return names[int(number) % len(names)]


def clear_least(values: Sequence[float], ratio: float) -> int:
    """The index of the least value, if every other is at least `ratio` times it."""
    least, runner_up, *_ = sorted(values)
    if runner_up <= least * ratio:
        raise Ambiguous
    return values.index(least)


def check_apart(first: Point, second: Point) -> None:
    """Raise Ambiguous if two points are too close for a direction between them."""
    if math.dist(first[:2], second[:2]) < 0.03:
        raise Ambiguous


def describe(bearing: float) -> str:
    return f"{abs(bearing):.0f} degrees to the {'right' if bearing > 0 else 'left'}"
