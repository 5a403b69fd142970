"""Where the expert grasps and releases, when the object or its destination is a mesh."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from tablehand.envs.robot.kinematics import forward
from tablehand.envs.scene.convex import free_fall
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.grasps import Grasp, best_grasp, cell_above, lowest_reach, surface_of
from tablehand.envs.scene.grid import TABLE_Z, Cell, Floats, to_cell, to_point
from tablehand.envs.scene.placement import rotation_of, world_hull, world_parts
from tablehand.envs.sim.world import World

_RELEASE_GAP, _TRAVEL_GAP = 0.002, 0.03
_TOP_LAYER = 0.006


class Transfer(NamedTuple):
    """The cells to grasp and to release at, the Yaw of both, and the Z at which the object clears all the others."""

    grasp: Cell
    release: Cell
    yaw: int
    travel_z: int


def transfer(world: World, goal: Goal) -> Transfer:
    item, pose = world.objects[goal.move], world.pose(goal.move)
    solids = [(each, world.pose(n)) for n, each in enumerate(world.objects) if n != goal.move]
    solids = [(each, at) for each, at in solids if each.geometry.kind != "area"]
    obstacles = np.vstack([surface_of(*each)[0] for each in solids])
    grasp = _grasp(world, goal.move, obstacles)
    hand = world.panda.position() if world.held() == goal.move else to_point(grasp.cell)
    pose[:2] += grasp.push
    x, y, _ = to_cell([*_target(world, goal.to) + hand[:2] - pose[:2], 0])
    above_underside = hand[2] - world_hull(item, pose)[:, 2].min()
    pose[:2] += to_point((x, y)) - hand[:2]
    carried = world_parts(item, pose)
    touching = hand[2] - min(free_fall(carried, world_parts(*each)) for each in solids)
    # The fingers need room to open, too.
    opening = lowest_reach(obstacles, to_point((x, y))[None], grasp.heading)[0]
    release = max(touching + _RELEASE_GAP, TABLE_Z + above_underside, opening)
    travel = obstacles[:, 2].max() + above_underside + _TRAVEL_GAP
    release_z, travel_z = cell_above(np.array([release, travel])).astype(int).tolist()
    return Transfer(grasp.cell, (x, y, release_z), 60 + grasp.heading // 3, max(travel_z, release_z + 2))


def _grasp(world: World, index: int, obstacles: Floats) -> Grasp:
    item, pose = world.objects[index], world.pose(index)
    if world.held() == index:
        position, rotation = forward(world.frames[-1].joints[:7])
        heading = (math.degrees(math.atan2(rotation[1, 0], rotation[0, 0])) + 90) % 180 - 90
        return Grasp(to_cell(position), 3 * round(heading / 3), np.zeros(2))
    # Where no grasp is free, trying one may push things apart.
    found = best_grasp(item, pose, obstacles) or best_grasp(item, pose, obstacles[:0])
    return found or Grasp(to_cell(pose[:3]), 0, np.zeros(2))


def _target(world: World, index: int) -> Floats:
    """The X and Y of the middle of a container's hollow, or of any other object's top."""
    item, pose = world.objects[index], world.pose(index)
    if item.is_container and (hollow := item.geometry.hollow):
        return np.asarray(pose[:2] + rotation_of(pose)[:2, :2] @ hollow.middle * item.scale)
    corners = world_hull(item, pose)
    top = shapely.MultiPoint(corners[corners[:, 2] > corners[:, 2].max() - _TOP_LAYER, :2]).convex_hull
    return np.asarray(shapely.get_coordinates(top.centroid)[0])
