"""What a task consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.layout import Assets, Rng
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.scene.shapes import Kind
from tablehand.envs.sim.world import World


@dataclass(frozen=True)
class Task:
    """A way to `draw` scenes with `num_relations` relations, and the rule for goals of the kinds `move` and `to`."""

    name: str
    move: Kind
    to: Kind
    num_relations: int
    draw: Callable[[Rng, Assets, tuple[str, ...]], Scene]
    is_met: Callable[[World, Scene, Goal], bool]


def is_within(point: Floats, box: SceneObject, box_pose: Floats, depth: float = 0.0) -> bool:
    """Whether a point lies between the walls of a container or sorter, and more than `depth` below its top."""
    local = (point - box_pose[:3]) @ rotation_of(box_pose)
    half_height = box.height / 2
    between_walls = (np.abs(local[:2]) < np.array(box.geometry.footprint.bounds[2:]) * box.scale).all()
    return bool(between_walls and -half_height < local[2] < half_height - depth)


def holds_only_its_own(world: World, scene: Scene, goal: Goal, depth: float) -> bool:
    """Whether the goal's piece lies free in the box, and no piece has been put there without a goal."""
    strays = set(scene.indexes_of("piece")) - {other.move for other in scene.goals if other.to == goal.to}
    is_inside = partial(is_within, box=scene.objects[goal.to], box_pose=world.pose(goal.to), depth=depth)
    has_stray = any(is_inside(world.pose(n)[:3]) and not is_inside(world.starting_poses[n, :3]) for n in strays)
    return is_inside(world.pose(goal.move)[:3]) and world.lies_free(goal.move) and not has_stray
