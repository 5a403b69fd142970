"""Stand one of two like pieces on one of two others."""

import math

from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.layout import Assets, Group, Rng, draw_scene
from tablehand.envs.sim.state import TableState
from tablehand.envs.tasks.base import Task, lies_in_hollow

STACKING_SCALE = 1.25
# The depth of a hollow, as a share of its width.
_FLATTEST_VESSEL = 0.2


def _draw(rng: Rng, assets: Assets, relations: tuple[str, ...]) -> Scene:
    lower_shape = rng.choice(assets.pieces)
    upper_shape = rng.choice([shape for shape in assets.pieces if shape != lower_shape])
    lower, upper = Group(lower_shape, relations[0], STACKING_SCALE), Group(upper_shape, relations[1], STACKING_SCALE)
    instruction = f"Stack the {lower.relation} {lower.shape} and the {upper.relation} {upper.shape} in sequence."
    return draw_scene(rng, assets, "stack", instruction, upper, lower)


def _is_met(state: TableState, scene: Scene, goal: Goal) -> bool:
    # A piece that leans on the other, with an edge on the table, has two supports.
    if state.supports(goal.move) != {goal.to} or not state.lies_free(goal.move) or not state.lies_free(goal.to):
        return False
    piece, base = scene.objects[goal.move], scene.objects[goal.to]
    return not (_is_vessel(base) and lies_in_hollow(piece, state.pose(goal.move), base, state.pose(goal.to)))


def _is_vessel(item: SceneObject) -> bool:
    """Whether things go into it, as into a glass or a bowl, and not onto it, as onto a plate or the lid of a can."""
    hollow = item.geometry.hollow
    return hollow is not None and hollow.rim - hollow.floor > _FLATTEST_VESSEL * math.sqrt(hollow.outline.area)


STACK = Task("stack", "piece", "piece", 2, _draw, _is_met)
