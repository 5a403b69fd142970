"""Metric measurement: sizes and distances."""

import math

from tablehand.recipe.questions.base import Ambiguous, Finding, ImageSet, Kind, centimetres
from tablehand.recipe.questions.geometry import clear_least

_CLEARLY_LARGER = 1.3
_SHORTEST = 0.01


def _length(metres: float, what: str) -> Finding:
    if metres < _SHORTEST:
        raise Ambiguous
    return Finding(centimetres(metres), f"{what} is {centimetres(metres)} cm.")


def _object_size(images: ImageSet, index: int) -> Finding:
    size = images.named(index).size
    return _length(max(size), f"Its box is {' by '.join(map(centimetres, size))} cm, so its longest side")


def _object_distance(images: ImageSet, first: int, second: int) -> Finding:
    return _length(math.dist(images.named(first).center, images.named(second).center), "The line between the centres")


def _camera_distance(images: ImageSet, index: int) -> Finding:
    return _length(math.dist(images.named(index).center, images.cameras[0].position), "The line from the camera to it")


def _larger_object(images: ImageSet, *pair: int) -> Finding | None:
    # Of two kinds of object, the names alone would tell.
    if len({images.scene.objects[index].label for index in pair}) > 1:
        return None
    things = list(map(images.named, pair))
    smaller = things[clear_least([max(thing.size) for thing in things], _CLEARLY_LARGER)]
    (larger,) = (thing for thing in things if thing is not smaller)
    if math.prod(larger.size) < math.prod(smaller.size):
        raise Ambiguous
    because = " ".join(f"The {thing.name} is {centimetres(max(thing.size))} cm long." for thing in things)
    return Finding(larger.name, because, tuple(thing.name for thing in things))


KINDS = (
    Kind(
        "object_size",
        "MM",
        ("view",),
        1,
        _object_size,
        (
            "How many cm is the longest side of the {0}?",
            "What is the {0}'s longest dimension, in cm?",
            "Estimate the {0}'s longest side in cm.",
        ),
    ),
    Kind(
        "object_distance",
        "MM",
        ("view",),
        2,
        _object_distance,
        (
            "How many cm apart are the centres of the {0} and the {1}?",
            "What is the distance from the {0} to the {1}, centre to centre, in cm?",
            "Estimate in cm how far the {0}'s centre is from the {1}'s.",
        ),
    ),
    Kind(
        "camera_distance",
        "MM",
        ("view",),
        1,
        _camera_distance,
        (
            "How many cm is the {0} from the camera?",
            "What is the distance from the camera to the {0}, in cm?",
            "Estimate in cm how far away the {0} is.",
        ),
    ),
    Kind(
        "larger_object",
        "MM",
        ("view",),
        2,
        _larger_object,
        ("Which is larger in reality?", "Which has the greater real size?", "Which would measure bigger?"),
    ),
)
