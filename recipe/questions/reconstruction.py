"""Mental reconstruction: an object's form and bearing in 3D, from one view of it."""

from tablehand.recipe.annotation import OUTLINES
from tablehand.recipe.questions.base import Ambiguous, Capability, ImageSet, NotUnique, Solution
from tablehand.recipe.questions.geometry import Standpoint, describe, sector, turn

MR = Capability("MR")
_SIDES = ("front", "right", "back", "left")
_LINES = ("near to far", "near left to far right", "left to right", "near right to far left")
_CLEARLY_LONG = 1.35


@MR.kind(
    "Seen from straight above, what outline has the {color} object?",
    "What shape would the {color} object be in a top view?",
    "Which footprint does the {color} object have?",
)
def outline_from_above(images: ImageSet, index: int) -> Solution | None:
    item = images.scene.objects[index]
    if not (item.outline and item.color):
        return None
    # It goes by its colour, since its label would give the outline away.
    if sum(other.color in (item.color, "") for other in images.visible.values() if not other.is_landmark) > 1:
        raise NotUnique
    # A square is a rectangle too, so the two are never offered together.
    offers_square = item.outline == "square" or (item.outline != "rectangle" and index % 2)
    left_out = "rectangle" if offers_square else "square"
    because = f"It is a {item.label}, and from above that is a {item.outline}."
    return Solution(
        item.outline, because, tuple(outline for outline in OUTLINES if outline != left_out), {"color": item.color}
    )


@MR.kind(
    "Seen from above, which way does the {0}'s long side run?",
    "In a top view, how does the {0} lie lengthwise?",
    "Along which line does the length of the {0} lie?",
)
def long_side(images: ImageSet, index: int) -> Solution | None:
    length, width, _ = images.scene.objects[index].size
    if max(length, width) < _CLEARLY_LONG * min(length, width):
        return None
    item, camera = images.named(index), images.cameras[0]
    along = item.yaw + (0 if length > width else 90)
    # "Far" may be the way that the camera faces, or the line of sight to the object. Both must give one answer.
    bearings = [turn(way, along) for way in (camera.heading, Standpoint.facing(camera.position, item.center).heading)]
    line = sector(bearings[0], _LINES * 2, images.margin / 2, start=-22.5)
    if line != sector(bearings[1], _LINES * 2, 0, start=-22.5):
        raise Ambiguous
    return Solution(line, f"Its long side points {describe((bearings[0] + 90) % 180 - 90)} of straight ahead.", _LINES)


@MR.kind(
    "Which of its own sides does the {0} show the camera?",
    "Which of the {0}'s own sides do you see most of?",
    "The camera looks at which of the {0}'s own sides?",
    takes_landmark=True,
)
def side_in_view(images: ImageSet, index: int) -> Solution | None:
    if not images.scene.objects[index].has_front:
        return None
    item = images.named(index)
    bearing = Standpoint(item.center, item.yaw).bearing(images.cameras[0].position)
    because = f"From the way that the {item.name} faces, the camera is {describe(bearing)}."
    return Solution(sector(bearing, _SIDES, images.margin, start=-45), because, _SIDES)
