"""Comprehensive reasoning: several steps, over several images."""

from itertools import pairwise, product

from tablehand.recipe.questions.base import Ambiguous, Capability, ImageSet, Solution
from tablehand.recipe.questions.geometry import Standpoint, check_apart, describe, sector

CR = Capability("CR")
_COUNTS_OFFERED = 4
_TURNS = tuple(map(", then ".join, product(("left", "right"), repeat=2)))


@CR.kind(
    "How many {label} objects are there?",
    "Count each {label} once. How many are there?",
    "What is the number of {label} objects in the scene?",
    forms=("pair", "video", "view"),
)
def count(images: ImageSet, index: int) -> Solution | None:
    label = images.scene.objects[index].label
    alike = sorted(other for other, item in images.visible.items() if item.label == label)
    if index != alike[0]:
        return None
    if not set(alike) <= set(images.subjects):
        raise Ambiguous
    lowest = len(alike) - (len(alike) - 1) % _COUNTS_OFFERED
    options = tuple(str(lowest + n) for n in range(_COUNTS_OFFERED))
    because = f"Counting each place on the map once gives {len(alike)}."
    return Solution(str(len(alike)), because, options, {"label": label}, tuple(alike))


@CR.kind(
    "In this video, which appears first?",
    "Which comes into view earliest in these frames?",
    "Going through the frames in order, which do you see first?",
    forms=("video",),
)
def first_to_appear(images: ImageSet, one: int, two: int, three: int) -> Solution:
    names = {index: images.named(index).name for index in (one, two, three)}
    shown = {index: min(n for n, clear in enumerate(images.clear) if index in clear) for index in names}
    partly_shown = {index: min(n for n, view in enumerate(images.cameras) if index in view.visible) for index in names}
    first = min(names, key=shown.__getitem__)
    # It must be plain to see before any corner of the others is.
    if any(partly_shown[other] <= shown[first] for other in names if other != first):
        raise Ambiguous
    because = " ".join(f"The {names[index]} first shows in image {partly_shown[index] + 1}." for index in names)
    return Solution(names[first], because, tuple(names.values()))


@CR.kind(
    "Walk from the {0} to the {1}, the {2} and the {3}. Which turns do you make?",
    "A path joins the {0}, {1}, {2} and {3} in that order. How does it turn?",
    "You visit the {0}, {1}, {2} and {3} in order. Which way do you turn?",
    forms=("video", "view"),
)
def route(images: ImageSet, first: int, second: int, third: int, fourth: int) -> Solution:
    items = list(map(images.named, (first, second, third, fourth)))
    for start, end in pairwise(items):
        check_apart(start.center, end.center)
    bearings = [
        Standpoint(at.center, Standpoint.facing(before.center, at.center).heading).bearing(after.center)
        for before, at, after in zip(items, items[1:], items[2:], strict=False)
    ]
    turns = [sector(bearing, ("right", "left"), 2 * images.margin) for bearing in bearings]
    because = " ".join(
        f"At the {at.name} the path bends {describe(bearing)}."
        for at, bearing in zip(items[1:], bearings, strict=False)
    )
    return Solution(", then ".join(turns), because, _TURNS)
