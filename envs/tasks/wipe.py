"""Wipe one of two like areas with the sponge."""

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.layout import Assets, Group, Rng, draw_scene
from tablehand.envs.sim.state import TableState
from tablehand.envs.tasks.base import Task

WIPED = 0.5
# The listed coordinates carry no yaw, so the sponge must be graspable at the default one.
_SPONGE = Group("sponge", max_yaw=15, color="yellow")


def _draw(rng: Rng, assets: Assets, relations: tuple[str, ...]) -> Scene:
    area = Group(rng.choice(assets.areas), relations[0])
    return draw_scene(rng, assets, "wipe", f"Wipe the {area.relation} area.", _SPONGE, area)


def _is_met(state: TableState, scene: Scene, goal: Goal) -> bool:
    others = set(scene.indexes_of("area")) - {other.to for other in scene.goals}
    return state.swept_share(goal.to) >= WIPED and all(state.swept_share(area) < WIPED for area in others)


WIPE = Task("wipe", "sponge", "area", 1, _draw, _is_met)
