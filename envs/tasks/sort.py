"""Drop one of two like pieces into the shape sorter."""

from functools import partial

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Assets, Group, Rng, draw_scene
from tablehand.envs.tasks.base import Task, holds_only_its_own

# A piece that is wedged in the opening is not inside.
_BELOW_LID = 0.04


def _draw(rng: Rng, assets: Assets, relations: tuple[str, ...]) -> Scene:
    piece = Group(rng.choice(assets.pieces), relations[0])
    instruction = f"Put the {piece.relation} {piece.shape} into the shape sorter."
    return draw_scene(rng, assets, "sort", instruction, piece, Group("sorter"))


SORT = Task("sort", "piece", "sorter", 1, _draw, partial(holds_only_its_own, depth=_BELOW_LID))
