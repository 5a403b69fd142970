"""Perspective-taking: matching views, following the camera, and standing in another's place."""

import math

from tablehand.recipe.questions.base import Ambiguous, Capability, ImageSet, Solution, centimetres
from tablehand.recipe.questions.geometry import Standpoint, check_apart, describe, sector, turn

PT = Capability("PT")
_MOVES = ("forward", "right", "backward", "left")
_QUADRANTS = ("front right", "back right", "back left", "front left")


@PT.kind(
    "Which box in image 2 holds the object in box {box} of image 1?",
    "Take box {box} in image 1. Where is that object in image 2?",
    "Match box {box} of the first image to a box of the second.",
    forms=("marked",),
)
def correspondence(images: ImageSet, index: int) -> Solution | None:
    if index not in images.marks[0]:
        return None
    first, second = (marks.index(index) + 1 for marks in images.marks)
    options = tuple(f"box {number}" for number, _ in enumerate(images.marks[1], start=1))
    because = f"Box {first} of image 1 and box {second} of image 2 point to the same place on the map."
    return Solution(f"box {second}", because, options, {"box": first})


@PT.kind(
    "From image 1 to image 2, which way did the camera move?",
    "In which direction did the camera travel from the first image?",
    "Seen from the first view, which way did the camera's position shift?",
    forms=("pair",),
)
def camera_motion(images: ImageSet) -> Solution:
    start, end = (camera.position for camera in images.cameras)
    check_apart(start, end)
    distance, bearing = math.dist(start[:2], end[:2]), Standpoint.of(images.cameras[0]).bearing(end)
    if abs(end[2] - start[2]) > distance / 2:
        raise Ambiguous
    because = f"The second camera stands {centimetres(distance)} cm from the first, {describe(bearing)}."
    return Solution(sector(bearing, _MOVES, images.margin, start=-45), because, _MOVES)


@PT.kind(
    "From image 1 to image 2, which way did the camera turn?",
    "In which direction did the camera rotate from the first image?",
    "The second view faces which side of the first?",
    forms=("pair",),
)
def camera_turn(images: ImageSet) -> Solution:
    angle = turn(*(camera.heading for camera in images.cameras))
    because = f"The second camera faces {describe(angle)} of the first."
    return Solution(sector(angle, ("right", "left"), images.margin), because, ("left", "right"))


@PT.kind(
    "From the {0}'s own point of view, which side is the {1} on?",
    "Is the {1} on the {0}'s own left or right?",
    "If you were the {0}, on which side would the {1} be?",
    takes_landmark=True,
)
def own_side(images: ImageSet, first: int, second: int) -> Solution | None:
    if not images.scene.objects[first].has_front:
        return None
    owner, item = images.named(first), images.named(second)
    check_apart(owner.center, item.center)
    bearing = Standpoint(owner.center, owner.yaw).bearing(item.center)
    because = f"From the way that the {owner.name} faces, the {item.name} is {describe(bearing)}."
    return Solution(sector(bearing, ("right", "left"), images.margin), because, ("left", "right"))


@PT.kind(
    "You stand at the {0} and face the {1}. Where is the {2}?",
    "From the {0}, looking toward the {1}, where is the {2}?",
    "Imagine being the {0}, turned to the {1}. Which way is the {2}?",
)
def imagined_view(images: ImageSet, first: int, second: int, third: int) -> Solution:
    origin, target, item = map(images.named, (first, second, third))
    check_apart(origin.center, target.center)
    check_apart(origin.center, item.center)
    bearing = Standpoint.facing(origin.center, target.center).bearing(item.center)
    because = f"From the {origin.name}, facing the {target.name}, the {item.name} is {describe(bearing)}."
    return Solution(sector(bearing, _QUADRANTS, images.margin), because, _QUADRANTS)
