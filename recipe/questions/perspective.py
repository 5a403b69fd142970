"""Perspective-taking: matching views, following the camera, and standing in another's place."""

import math

from tablehand.recipe.questions.base import Ambiguous, Finding, ImageSet, Kind, centimetres
from tablehand.recipe.questions.geometry import Standpoint, check_apart, describe, sector, turn

_MOVES = ("forward", "right", "backward", "left")
_QUADRANTS = ("front right", "back right", "back left", "front left")


def _correspondence(images: ImageSet, index: int) -> Finding | None:
    if index not in images.marks[0]:
        return None
    first, second = (marks.index(index) + 1 for marks in images.marks)
    options = tuple(f"box {number}" for number, _ in enumerate(images.marks[1], start=1))
    because = f"Box {first} of image 1 and box {second} of image 2 point to the same place on the map."
    return Finding(f"box {second}", because, options, {"box": first})


def _camera_motion(images: ImageSet) -> Finding:
    start, end = (camera.position for camera in images.cameras)
    check_apart(start, end)
    distance, bearing = math.dist(start[:2], end[:2]), Standpoint.of(images.cameras[0]).bearing(end)
    if abs(end[2] - start[2]) > distance / 2:
        raise Ambiguous
    because = f"The second camera stands {centimetres(distance)} cm from the first, {describe(bearing)}."
    return Finding(sector(bearing, _MOVES, images.margin, start=-45), because, _MOVES)


def _camera_turn(images: ImageSet) -> Finding:
    angle = turn(*(camera.heading for camera in images.cameras))
    because = f"The second camera faces {describe(angle)} of the first."
    return Finding(sector(angle, ("right", "left"), images.margin), because, ("left", "right"))


def _own_side(images: ImageSet, first: int, second: int) -> Finding | None:
    if not images.scene.objects[first].has_front:
        return None
    owner, thing = images.named(first), images.named(second)
    check_apart(owner.center, thing.center)
    bearing = Standpoint(owner.center, owner.yaw).bearing(thing.center)
    because = f"From the way that the {owner.name} faces, the {thing.name} is {describe(bearing)}."
    return Finding(sector(bearing, ("right", "left"), images.margin), because, ("left", "right"))


def _imagined_view(images: ImageSet, *trio: int) -> Finding:
    origin, target, thing = map(images.named, trio)
    check_apart(origin.center, target.center)
    check_apart(origin.center, thing.center)
    bearing = Standpoint.facing(origin.center, target.center).bearing(thing.center)
    because = f"From the {origin.name}, facing the {target.name}, the {thing.name} is {describe(bearing)}."
    return Finding(sector(bearing, _QUADRANTS, images.margin), because, _QUADRANTS)


KINDS = (
    Kind(
        "correspondence",
        "PT",
        ("marked",),
        1,
        _correspondence,
        (
            "Which box in image 2 holds the object in box {box} of image 1?",
            "Take box {box} in image 1. Where is that object in image 2?",
            "Match box {box} of the first image to a box of the second.",
        ),
    ),
    Kind(
        "camera_motion",
        "PT",
        ("pair",),
        0,
        _camera_motion,
        (
            "From image 1 to image 2, which way did the camera move?",
            "In which direction did the camera travel from the first image?",
            "Seen from the first view, which way did the camera's position shift?",
        ),
    ),
    Kind(
        "camera_turn",
        "PT",
        ("pair",),
        0,
        _camera_turn,
        (
            "From image 1 to image 2, which way did the camera turn?",
            "In which direction did the camera rotate from the first image?",
            "The second view faces which side of the first?",
        ),
    ),
    Kind(
        "own_side",
        "PT",
        ("view",),
        2,
        _own_side,
        (
            "From the {0}'s own point of view, which side is the {1} on?",
            "Is the {1} on the {0}'s own left or right?",
            "If you were the {0}, on which side would the {1} be?",
        ),
        takes_landmark=True,
    ),
    Kind(
        "imagined_view",
        "PT",
        ("view",),
        3,
        _imagined_view,
        (
            "You stand at the {0} and face the {1}. Where is the {2}?",
            "From the {0}, looking toward the {1}, where is the {2}?",
            "Imagine being the {0}, turned to the {1}. Which way is the {2}?",
        ),
    ),
)
