"""Spatial relations, as the camera sees them."""

import math
from collections.abc import Sequence

from tablehand.recipe.annotation import Thing
from tablehand.recipe.questions.base import Ambiguous, Finding, ImageSet, Kind, centimetres
from tablehand.recipe.questions.geometry import Standpoint, check_apart, clear_least, describe, sector

_CLEARLY_FARTHER_AWAY, _CLEARLY_FARTHER_APART = 1.12, 1.3


def _left_or_right(images: ImageSet, first: int, second: int) -> Finding:
    thing, other, camera = images.named(first), images.named(second), images.cameras[0]
    check_apart(thing.center, other.center)
    bearing = Standpoint(other.center, camera.heading).bearing(thing.center)
    side = sector(bearing, ("right", "left"), 2 * images.margin)
    # Perspective can put what is further right in the room further left in the picture.
    columns = camera.project([thing.center, other.center])[:, 0]
    if (columns[0] - columns[1]) * bearing <= 0:
        raise Ambiguous
    because = f"From the {other.name}, facing as the camera does, the {thing.name} is {describe(bearing)}."
    return Finding(side, because, ("left", "right"))


def _nearest(things: Sequence[Thing], distances: Sequence[float], ratio: float) -> Finding:
    because = " ".join(
        f"The {thing.name} is {centimetres(distance)} cm from it."
        for thing, distance in zip(things, distances, strict=True)
    )
    return Finding(things[clear_least(distances, ratio)].name, because, tuple(thing.name for thing in things))


def _nearer_to_camera(images: ImageSet, *pair: int) -> Finding:
    things, camera = list(map(images.named, pair)), images.cameras[0].position
    return _nearest(things, [math.dist(thing.center, camera) for thing in things], _CLEARLY_FARTHER_AWAY)


def _nearer_to_object(images: ImageSet, *trio: int) -> Finding:
    anchor, *things = map(images.named, trio)
    distances = [math.dist(thing.center, anchor.center) for thing in things]
    # A reader may go by the gaps instead of the centres.
    gaps = [far - (max(thing.size) + min(thing.size)) / 4 for thing, far in zip(things, distances, strict=True)]
    if gaps.index(min(gaps)) != distances.index(min(distances)):
        raise Ambiguous
    return _nearest(things, distances, _CLEARLY_FARTHER_APART)


def _layout(images: ImageSet) -> Finding:
    """Many facts for few tokens, where a choice gives one: a small model learns from it to see."""
    return Finding(f"{images.from_left(images.subjects)} {images.from_near(images.subjects)}", "")


KINDS = (
    Kind(
        "layout",
        "SR",
        ("view",),
        0,
        _layout,
        ("Order the objects.", "List the objects in order.", "Describe the layout."),
        is_drill=True,
    ),
    Kind(
        "left_or_right",
        "SR",
        ("view",),
        2,
        _left_or_right,
        (
            "In the image, is the {0} left or right of the {1}?",
            "As the camera sees it, the {0} is on which side of the {1}?",
            "In this view, where is the {0} relative to the {1}?",
        ),
    ),
    Kind(
        "nearer_to_camera",
        "SR",
        ("view",),
        2,
        _nearer_to_camera,
        ("Which is closer to the camera?", "Which is nearer to the viewer?", "Which one is nearest to you?"),
    ),
    Kind(
        "nearer_to_object",
        "SR",
        ("view",),
        3,
        _nearer_to_object,
        ("Which is closer to the {0}?", "Which stands nearer to the {0}?", "Which one is nearest to the {0}?"),
    ),
)
