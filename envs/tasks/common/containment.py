"""Whether an object is inside another, or lies on it."""

import numpy as np
import shapely

from tablehand.envs.scene.convex import heights_at
from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import rotation_of, world_hull
from tablehand.envs.sim.state import TableState


def is_within(point: Floats, box: SceneObject, box_pose: Floats, depth: float = 0.0) -> bool:
    """Whether a point lies between the walls of a container or sorter, and more than `depth` below its top."""
    local = (point - box_pose[:3]) @ rotation_of(box_pose)
    half_height = box.height / 2
    between_walls = (np.abs(local[:2]) < np.array(box.geometry.footprint.bounds[2:]) * box.scale).all()
    return bool(between_walls and -half_height < local[2] < half_height - depth)


def lies_within(item: SceneObject, pose: Floats, box: SceneObject, box_pose: Floats, depth: float = 0.0) -> bool:
    """Whether an object is in a container or sorter. A mesh may be taller than its container, or a container flat."""
    if box.geometry.kind != "container" or not (item.mesh or box.mesh):
        return is_within(pose[:3], box, box_pose, depth)
    if box.geometry.hollow:
        return lies_in_hollow(item, pose, box, box_pose)
    underside = world_hull(item, pose)[:, 2].min()
    return is_within(np.array([*pose[:2], underside + box.height / 4]), box, box_pose)


def lies_in_hollow(item: SceneObject, pose: Floats, vessel: SceneObject, vessel_pose: Floats) -> bool:
    """Whether an object has sunk into the hollow of a mesh, by more than a quarter of its depth."""
    if not vessel.mesh or not (hollow := vessel.geometry.hollow):
        return False
    points = np.vstack([pose[:3], world_hull(item, pose)])
    (x, y, z), *corners = (points - vessel_pose[:3]) @ rotation_of(vessel_pose) / vessel.scale
    deep = hollow.rim - (hollow.rim - hollow.floor) / 4
    if min(corner[2] for corner in corners) >= deep or not hollow.outline.intersects(shapely.Point(x, y)):
        return False
    # Within the outline there is also what hangs over the rim, and what lies on the table under a flaring wall.
    under_centre = heights_at(vessel.mesh.parts, np.array([[x, y]]))[1][0]
    return bool(under_centre < min(z, deep))


def holds_only_its_own(state: TableState, scene: Scene, goal: Goal, depth: float = 0.0) -> bool:
    """Whether the goal's piece lies free in the box, and no piece has been put there without a goal."""

    def is_inside(index: int, pose: Floats) -> bool:
        return lies_within(scene.objects[index], pose, scene.objects[goal.to], state.pose(goal.to), depth)

    strays = [index for index in scene.indexes_of("piece") if Goal((index, goal.to)) not in scene.goals]
    has_stray = any(is_inside(n, state.pose(n)) and not is_inside(n, state.starting_poses[n]) for n in strays)
    return is_inside(goal.move, state.pose(goal.move)) and state.lies_free(goal.move) and not has_stray


def resting(state: TableState) -> list[int]:
    """The movable objects that the robot does not touch."""
    return [index for index, item in enumerate(state.objects) if item.geometry.movable and state.lies_free(index)]


def stands_on(state: TableState, index: int, base: int) -> bool:
    """Whether `base` holds an object up. What leans on it, with an edge on the table, does not stand on it."""
    return base in state.supports(index) and None not in state.supports(index)
