"""What the agent perceives of the table on one turn."""

from dataclasses import dataclass

from PIL import Image

from tablehand.envs.camera import FRONT
from tablehand.envs.renderer import render
from tablehand.envs.tabletop import ListedObject, Tabletop
from tablehand.perception.marks import box_round, mark


@dataclass(frozen=True)
class Observation:
    """The number n on the image belongs to the n-th of `objects`."""

    image: Image.Image
    objects: tuple[ListedObject, ...]


def observe(table: Tabletop) -> Observation:
    objects = table.listed_objects()
    boxes = [box_round(FRONT, entry.hull) for entry in objects]
    return Observation(mark(render(table.scene.objects, table.snapshot), FRONT, boxes), objects)
