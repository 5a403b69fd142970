"""Put one of two like pieces into one of two containers."""

from functools import partial

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Assets, Group, Rng, draw_scene
from tablehand.envs.tasks.base import Task, holds_only_its_own


def _draw(rng: Rng, assets: Assets, relations: tuple[str, ...]) -> Scene:
    piece, container = Group(rng.choice(assets.pieces), relations[0]), Group("container", relations[1])
    instruction = f"Pick up the {piece.relation} object and place it into the {container.relation} container."
    return draw_scene(rng, assets, "pick", instruction, piece, container)


PICK = Task("pick", "piece", "container", 2, _draw, partial(holds_only_its_own, depth=0.0))
