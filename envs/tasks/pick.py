"""Put one of two like pieces into one of two containers."""

from functools import partial

from tablehand.envs.layout import Dice, Group, draw_scene
from tablehand.envs.scene import Scene
from tablehand.envs.shapes import PIECES
from tablehand.envs.tasks.base import Task, holds_only_its_own


def _draw(dice: Dice, relations: tuple[str, ...]) -> Scene:
    piece, container = relations
    instruction = f"Pick up the {piece} object and place it into the {container} container."
    return draw_scene(dice, "pick", instruction, Group(dice.choice(PIECES), piece), Group("container", container))


PICK = Task("pick", "piece", "container", 2, _draw, partial(holds_only_its_own, depth=0.0))
