"""Comprehensive reasoning: several steps, over several images."""

from itertools import pairwise, product

from tablehand.recipe.questions.base import Ambiguous, Finding, ImageSet, Kind
from tablehand.recipe.questions.geometry import Standpoint, check_apart, describe, sector

_COUNTS_OFFERED = 4
_TURNS = tuple(map(", then ".join, product(("left", "right"), repeat=2)))


def _count(images: ImageSet, index: int) -> Finding | None:
    label = images.scene.objects[index].label
    alike = sorted(other for other, thing in images.glimpsed.items() if thing.label == label)
    if index != alike[0]:
        return None
    if not set(alike) <= set(images.subjects):
        raise Ambiguous
    lowest = len(alike) - (len(alike) - 1) % _COUNTS_OFFERED
    options = tuple(str(lowest + n) for n in range(_COUNTS_OFFERED))
    because = f"Counting each place on the map once gives {len(alike)}."
    return Finding(str(len(alike)), because, options, {"label": label}, tuple(alike))


def _first_to_appear(images: ImageSet, *trio: int) -> Finding:
    names = {index: images.named(index).name for index in trio}
    shown = {index: min(n for n, clear in enumerate(images.clear) if index in clear) for index in trio}
    glimpsed = {index: min(n for n, view in enumerate(images.cameras) if index in view.visible) for index in trio}
    first = min(trio, key=shown.__getitem__)
    # It must be plain to see before any corner of the others is.
    if any(glimpsed[other] <= shown[first] for other in trio if other != first):
        raise Ambiguous
    because = " ".join(f"The {names[index]} first shows in image {glimpsed[index] + 1}." for index in trio)
    return Finding(names[first], because, tuple(names.values()))


def _route(images: ImageSet, *stops: int) -> Finding:
    things = list(map(images.named, stops))
    for start, end in pairwise(things):
        check_apart(start.center, end.center)
    bearings = [
        Standpoint(at.center, Standpoint.facing(before.center, at.center).heading).bearing(after.center)
        for before, at, after in zip(things, things[1:], things[2:], strict=False)
    ]
    turns = [sector(bearing, ("right", "left"), 2 * images.margin) for bearing in bearings]
    because = " ".join(
        f"At the {at.name} the path bends {describe(bearing)}."
        for at, bearing in zip(things[1:], bearings, strict=False)
    )
    return Finding(", then ".join(turns), because, _TURNS)


KINDS = (
    Kind(
        "count",
        "CR",
        ("pair", "video", "view"),
        1,
        _count,
        (
            "How many {label} objects are there?",
            "Count each {label} once. How many are there?",
            "What is the number of {label} objects in the scene?",
        ),
    ),
    Kind(
        "first_to_appear",
        "CR",
        ("video",),
        3,
        _first_to_appear,
        (
            "In this video, which appears first?",
            "Which comes into view earliest in these frames?",
            "Going through the frames in order, which do you see first?",
        ),
    ),
    Kind(
        "route",
        "CR",
        ("video", "view"),
        4,
        _route,
        (
            "Walk from the {0} to the {1}, the {2} and the {3}. Which turns do you make?",
            "A path joins the {0}, {1}, {2} and {3} in that order. How does it turn?",
            "You visit the {0}, {1}, {2} and {3} in order. Which way do you turn?",
        ),
    ),
)
