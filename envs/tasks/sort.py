"""Drop one of two like pieces into the shape sorter."""

from functools import partial

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Group, Rng, draw_scene
from tablehand.envs.scene.shapes import PIECES
from tablehand.envs.tasks.base import Task, holds_only_its_own

# A piece that is wedged in the opening is not inside.
_BELOW_LID = 0.04


def _draw(rng: Rng, relations: tuple[str, ...]) -> Scene:
    (relation,) = relations
    shape = rng.choice(PIECES)
    instruction = f"Put the {relation} {shape} into the shape sorter."
    return draw_scene(rng, "sort", instruction, Group(shape, relation), Group("sorter"))


SORT = Task("sort", "piece", "sorter", 1, _draw, partial(holds_only_its_own, depth=_BELOW_LID))
