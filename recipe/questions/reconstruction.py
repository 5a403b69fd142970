"""Mental reconstruction: an object's form and bearing in 3D, from one view of it."""

from tablehand.recipe.annotation import OUTLINES
from tablehand.recipe.questions.base import Ambiguous, Finding, ImageSet, Kind, NotUnique
from tablehand.recipe.questions.geometry import Standpoint, describe, sector, turn

_SIDES = ("front", "right", "back", "left")
_LINES = ("near to far", "near left to far right", "left to right", "near right to far left")
_CLEARLY_LONG = 1.35


def _outline_from_above(images: ImageSet, index: int) -> Finding | None:
    thing = images.scene.objects[index]
    if not (thing.outline and thing.color):
        return None
    # It goes by its colour, since its label would give the outline away.
    if sum(each.color in (thing.color, None) for each in images.glimpsed.values() if not each.is_landmark) > 1:
        raise NotUnique
    # A square is a rectangle too, so the two are never offered together.
    left_out = "rectangle" if thing.outline == "square" else "square"
    if thing.outline not in ("square", "rectangle") and index % 2:
        left_out = "rectangle"
    because = f"It is a {thing.label}, and from above that is a {thing.outline}."
    return Finding(thing.outline, because, tuple(each for each in OUTLINES if each != left_out), {"color": thing.color})


def _long_side(images: ImageSet, index: int) -> Finding | None:
    length, width, _ = images.scene.objects[index].size
    if max(length, width) < _CLEARLY_LONG * min(length, width):
        return None
    thing, camera = images.named(index), images.cameras[0]
    along = thing.yaw + (0 if length > width else 90)
    # "Far" may be the way that the camera faces, or the line of sight to the object. Both must give one answer.
    bearings = [turn(way, along) for way in (camera.heading, Standpoint.facing(camera.position, thing.center).heading)]
    line = sector(bearings[0], _LINES * 2, images.margin / 2, start=-22.5)
    if line != sector(bearings[1], _LINES * 2, 0, start=-22.5):
        raise Ambiguous
    return Finding(line, f"Its long side points {describe((bearings[0] + 90) % 180 - 90)} of straight ahead.", _LINES)


def _side_in_view(images: ImageSet, index: int) -> Finding | None:
    if not images.scene.objects[index].has_front:
        return None
    thing = images.named(index)
    bearing = Standpoint(thing.center, thing.yaw).bearing(images.cameras[0].position)
    because = f"From the way that the {thing.name} faces, the camera is {describe(bearing)}."
    return Finding(sector(bearing, _SIDES, images.margin, start=-45), because, _SIDES)


KINDS = (
    Kind(
        "outline_from_above",
        "MR",
        ("view",),
        1,
        _outline_from_above,
        (
            "Seen from straight above, what outline has the {color} object?",
            "What shape would the {color} object be in a top view?",
            "Which footprint does the {color} object have?",
        ),
    ),
    Kind(
        "long_side",
        "MR",
        ("view",),
        1,
        _long_side,
        (
            "Seen from above, which way does the {0}'s long side run?",
            "In a top view, how does the {0} lie lengthwise?",
            "Along which line does the length of the {0} lie?",
        ),
    ),
    Kind(
        "side_in_view",
        "MR",
        ("view",),
        1,
        _side_in_view,
        (
            "Which of its own sides does the {0} show the camera?",
            "Which of the {0}'s own sides do you see most of?",
            "The camera looks at which of the {0}'s own sides?",
        ),
        takes_landmark=True,
    ),
)
