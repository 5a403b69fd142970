"""How the expert grasps a piece and turns it, so that it drops through a keyed hole."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from tablehand.envs.robot.kinematics import forward
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.grid import Floats, to_cell, to_point, turned_axes
from tablehand.envs.scene.placement import rotation_of, world_hull
from tablehand.envs.sim.action import to_degrees
from tablehand.envs.sim.world import World

# Beyond these the wrist may take the other of the two equal grasps, which turns a prism round.
_YAWS, _MAX_TURN = range(30, 91), 24
# A millimetre of room is worth this many steps of turning.
_TURNS_PER_METRE = 100_000


class Fit(NamedTuple):
    """The Yaw to grasp a piece at, and the Yaw and the cell to release it at."""

    grasp_yaw: int
    yaw: int
    x: int
    y: int


def fit(world: World, goal: Goal) -> Fit:
    """The pose over the hole that leaves the most room round the piece."""
    sorter = world.objects[goal.to]
    hole = shapely.Polygon(sorter.placed(sorter.geometry.prisms[-1].outline).interiors[0])
    ring = shapely.get_coordinates(shapely.orient_polygons(hole))
    edges = np.diff(ring, axis=0)
    inward = edges[:, ::-1] * [-1, 1] / np.linalg.norm(edges, axis=1, keepdims=True)
    x, y, _ = to_cell([*sorter.xy, 0])
    scored = []
    for grasp_yaw, corners in _grips(world, goal.move):
        yaws = [yaw for yaw in _YAWS if abs(yaw - grasp_yaw) <= _MAX_TURN]
        for yaw, cell in product(yaws, product((x - 1, x, x + 1), (y - 1, y, y + 1))):
            placed = corners @ turned_axes(to_degrees(yaw)) + to_point(cell)
            room = ((placed[:, None] - ring[:-1]) * inward).sum(axis=2).min()
            scored.append((room * _TURNS_PER_METRE - abs(yaw - 60) - abs(grasp_yaw - 60), Fit(grasp_yaw, yaw, *cell)))
    return max(scored)[1]


def _grips(world: World, index: int) -> list[tuple[int, Floats]]:
    """Each way to hold the piece: the Yaw, and its corners in the gripper's axes as seen from above."""
    corners = world_hull(world.objects[index], world.pose(index))[:, :2]
    if world.held() == index:
        position, rotation = forward(world.frames[-1].joints[:7])
        heading = (math.degrees(math.atan2(rotation[1, 0], rotation[0, 0])) + 90) % 180 - 90
        return [(60 + round(heading / 3), (corners - position[:2]) @ turned_axes(-heading))]
    outline = shapely.get_coordinates(world.objects[index].geometry.footprint) * world.objects[index].scale
    sides = np.diff(outline, axis=0) @ rotation_of(world.pose(index))[:2, :2].T
    grips = []
    for along_x, along_y in sides[np.linalg.norm(sides, axis=1) > 0.01]:
        heading = (math.degrees(math.atan2(along_y, along_x)) + 90) % 180 - 90
        # The fingers square the piece up, and push it to the middle between them.
        held = (corners - world.pose(index)[:2]) @ turned_axes(-heading)
        grips.append((60 + round(heading / 3), held - [0, (held[:, 1].min() + held[:, 1].max()) / 2]))
    return grips
