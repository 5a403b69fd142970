"""Wipe one of two like areas with the sponge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.layout import Group, Rng, draw_scene
from tablehand.envs.scene.shapes import AREAS
from tablehand.envs.tasks.base import Task

if TYPE_CHECKING:
    from tablehand.envs.sim.world import World

WIPED = 0.5
# The listed coordinates carry no yaw, so the sponge must be graspable at the default one.
_SPONGE = Group("sponge", max_yaw=15, color="yellow")


def _draw(rng: Rng, relations: tuple[str, ...]) -> Scene:
    (relation,) = relations
    return draw_scene(rng, "wipe", f"Wipe the {relation} area.", _SPONGE, Group(rng.choice(AREAS), relation))


def _is_met(world: World, scene: Scene, goal: Goal) -> bool:
    wanted = {other.to for other in scene.goals}
    others = [i for i, item in enumerate(scene.objects) if item.geometry.kind == "area" and i not in wanted]
    return world.swept_share(goal.to) >= WIPED and all(world.swept_share(area) < WIPED for area in others)


WIPE = Task("wipe", "sponge", "area", 1, _draw, _is_met)
