"""Stand one of two like pieces on one of two others."""

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.layout import Assets, Group, Rng, draw_scene
from tablehand.envs.sim.world import World
from tablehand.envs.tasks.base import Task

STACKING_SCALE = 1.25


def _draw(rng: Rng, assets: Assets, relations: tuple[str, ...]) -> Scene:
    lower_shape = rng.choice(assets.pieces)
    upper_shape = rng.choice([shape for shape in assets.pieces if shape != lower_shape])
    lower, upper = Group(lower_shape, relations[0], STACKING_SCALE), Group(upper_shape, relations[1], STACKING_SCALE)
    instruction = f"Stack the {lower.relation} {lower.shape} and the {upper.relation} {upper.shape} in sequence."
    return draw_scene(rng, assets, "stack", instruction, upper, lower)


def _is_met(world: World, scene: Scene, goal: Goal) -> bool:
    # A piece that leans on the other, with an edge on the table, has two supports.
    return world.supports(goal.move) == {goal.to} and world.lies_free(goal.move) and world.lies_free(goal.to)


STACK = Task("stack", "piece", "piece", 2, _draw, _is_met)
