"""Stand one of two like pieces on one of two others."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.layout import Group, Rng, draw_scene
from tablehand.envs.scene.shapes import PIECES
from tablehand.envs.tasks.base import Task

if TYPE_CHECKING:
    from tablehand.envs.sim.world import World

_SCALE = 1.25


def _draw(rng: Rng, relations: tuple[str, ...]) -> Scene:
    lower_shape = rng.choice(PIECES)
    upper_shape = rng.choice([shape for shape in PIECES if shape != lower_shape])
    lower, upper = Group(lower_shape, relations[0], _SCALE), Group(upper_shape, relations[1], _SCALE)
    instruction = f"Stack the {lower.relation} {lower.shape} and the {upper.relation} {upper.shape} in sequence."
    return draw_scene(rng, "stack", instruction, upper, lower)


def _is_met(world: World, scene: Scene, goal: Goal) -> bool:
    # A piece that leans on the other, with an edge on the table, has two supports.
    return world.supports(goal.move) == {goal.to} and world.lies_free(goal.move) and world.lies_free(goal.to)


STACK = Task("stack", "piece", "piece", 2, _draw, _is_met)
