"""What a task consists of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tablehand.envs.scene.placement import rotation_of

if TYPE_CHECKING:
    from tablehand.envs.scene.data import Goal, Scene, SceneObject
    from tablehand.envs.scene.grid import Floats
    from tablehand.envs.scene.layout import Rng
    from tablehand.envs.scene.shapes import Kind
    from tablehand.envs.sim.world import World


@dataclass(frozen=True)
class Task:
    """`draw` gets `num_relations` relations. `is_met` judges any goal whose destination is of the kind `to`."""

    name: str
    move: Kind
    to: Kind
    num_relations: int
    draw: Callable[[Rng, tuple[str, ...]], Scene]
    is_met: Callable[[World, Scene, Goal], bool]


def is_within(point: Floats, box: SceneObject, box_pose: Floats, depth: float = 0.0) -> bool:
    """Whether a point lies between the walls of a container or sorter, and more than `depth` below its top."""
    local = (point - box_pose[:3]) @ rotation_of(box_pose)
    half_height = box.height / 2
    between_walls = (np.abs(local[:2]) < np.array(box.geometry.footprint.bounds[2:]) * box.scale).all()
    return bool(between_walls and -half_height < local[2] < half_height - depth)


def holds_only_its_own(world: World, scene: Scene, goal: Goal, depth: float) -> bool:
    """Whether the goal's piece lies free in the box, and no piece has been put there without a goal."""
    box, box_pose = scene.objects[goal.to], world.pose(goal.to)
    wanted = {other.move for other in scene.goals if other.to == goal.to}
    if not (is_within(world.pose(goal.move)[:3], box, box_pose, depth) and world.lies_free(goal.move)):
        return False
    return not any(
        is_within(world.pose(index)[:3], box, box_pose, depth)
        and not is_within(world.starting_poses[index, :3], box, box_pose, depth)
        for index, item in enumerate(scene.objects)
        if item.geometry.kind == "piece" and index not in wanted
    )
