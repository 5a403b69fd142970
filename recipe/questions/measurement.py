"""Metric measurement: sizes and distances."""

import math

from tablehand.recipe.questions.base import Ambiguous, Capability, ImageSet, Solution, centimetres
from tablehand.recipe.questions.geometry import clear_least

MM = Capability("MM")
_CLEARLY_LARGER = 1.3
_SHORTEST = 0.01


def _length(metres: float, what: str) -> Solution:
    if metres < _SHORTEST:
        raise Ambiguous
    return Solution(centimetres(metres), f"{what} is {centimetres(metres)} cm.")


@MM.kind(
    "How many cm is the longest side of the {0}?",
    "What is the {0}'s longest dimension, in cm?",
    "Estimate the {0}'s longest side in cm.",
)
def object_size(images: ImageSet, index: int) -> Solution:
    size = images.named(index).size
    return _length(max(size), f"Its box is {' by '.join(map(centimetres, size))} cm, so its longest side")


@MM.kind(
    "How many cm apart are the centres of the {0} and the {1}?",
    "What is the distance from the {0} to the {1}, centre to centre, in cm?",
    "Estimate in cm how far the {0}'s centre is from the {1}'s.",
)
def object_distance(images: ImageSet, first: int, second: int) -> Solution:
    return _length(math.dist(images.named(first).center, images.named(second).center), "The line between the centres")


@MM.kind(
    "How many cm is the {0} from the camera?",
    "What is the distance from the camera to the {0}, in cm?",
    "Estimate in cm how far away the {0} is.",
)
def camera_distance(images: ImageSet, index: int) -> Solution:
    return _length(math.dist(images.named(index).center, images.cameras[0].position), "The line from the camera to it")


@MM.kind("Which is larger in reality?", "Which has the greater real size?", "Which would measure bigger?")
def larger_object(images: ImageSet, first: int, second: int) -> Solution | None:
    # Of two kinds of object, the names alone would tell.
    if images.scene.objects[first].label != images.scene.objects[second].label:
        return None
    items = images.named(first), images.named(second)
    smaller = items[clear_least([max(item.size) for item in items], _CLEARLY_LARGER)]
    (larger,) = (item for item in items if item is not smaller)
    if math.prod(larger.size) < math.prod(smaller.size):
        raise Ambiguous
    because = " ".join(f"The {item.name} is {centimetres(max(item.size))} cm long." for item in items)
    return Solution(larger.name, because, tuple(item.name for item in items))
