"""Put one of two like pieces into one of two containers."""

from functools import partial

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Group, Rng, draw_scene
from tablehand.envs.scene.shapes import PIECES
from tablehand.envs.tasks.base import Task, holds_only_its_own


def _draw(rng: Rng, relations: tuple[str, ...]) -> Scene:
    piece, container = relations
    instruction = f"Pick up the {piece} object and place it into the {container} container."
    return draw_scene(rng, "pick", instruction, Group(rng.choice(PIECES), piece), Group("container", container))


PICK = Task("pick", "piece", "container", 2, _draw, partial(holds_only_its_own, depth=0.0))
