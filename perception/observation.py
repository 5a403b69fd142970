"""What the agent perceives of the table on one turn."""

from dataclasses import dataclass, replace

from PIL import Image

from tablehand.envs.camera import FRONT
from tablehand.envs.renderer import render
from tablehand.envs.suite import EpisodeSpec
from tablehand.envs.tabletop import ListedObject, Tabletop
from tablehand.perception.marks import Box, box_round, mark

CLOSE_UP_SIZE = 256
_CLOSE_UP_MARGIN = 1.1
_BLANK = (128, 128, 128)


@dataclass(frozen=True)
class Observation:
    """The number n on the image belongs to the n-th of `objects` and of `boxes`. A box is None out of the view."""

    image: Image.Image
    objects: tuple[ListedObject, ...]
    unmarked: Image.Image
    boxes: tuple[Box | None, ...]

    def close_ups(self) -> list[Image.Image | None]:
        """A square round each box, cut from this very picture and enlarged."""
        return [box and _close_up(self.unmarked, box) for box in self.boxes]

    def blanked(self) -> "Observation":
        blank = Image.new("RGB", self.image.size, _BLANK)
        return replace(self, image=blank, unmarked=blank)


def observe(table: Tabletop) -> Observation:
    objects, unmarked = table.listed_objects(), render(table.scene.objects, table.snapshot)
    boxes = tuple(box_round(FRONT, entry.hull) for entry in objects)
    return Observation(mark(unmarked, FRONT, boxes), objects, unmarked, boxes)


def observe_episode(table: Tabletop, spec: EpisodeSpec) -> Observation:
    if spec.pictured is None:
        return observe(table)
    with Tabletop(spec.pictured, spec.listing) as other:
        return replace(observe(other), objects=table.listed_objects())


def _close_up(image: Image.Image, box: Box) -> Image.Image:
    side = min(round(_CLOSE_UP_MARGIN * max(box.right - box.left, box.bottom - box.top)), *image.size)
    # At the picture's edge the square moves inward.
    left = min(max((box.left + box.right - side) // 2, 0), image.width - side)
    top = min(max((box.top + box.bottom - side) // 2, 0), image.height - side)
    return image.crop((left, top, left + side, top + side)).resize((CLOSE_UP_SIZE,) * 2, Image.Resampling.BICUBIC)
