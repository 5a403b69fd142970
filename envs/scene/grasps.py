"""Grasps from above, found from an object's surface: round the whole of it, or on a rim or a handle."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import CELL_SIZE, TABLE_Z, Cell, Floats, to_cell, to_point, turned_axes
from tablehand.envs.scene.meshes import visual_meshes
from tablehand.envs.scene.placement import pose_on, rotation_of
from tablehand.envs.scene.shapes import Shape

# The open gripper in metres, about the point between its fingertips. The fingers close along Y.
OPENING = 0.08
_PAD_WIDTH, _FINGER_THICKNESS, _TIP_BELOW = 0.02, 0.024, 0.008
_HAND, _HAND_ABOVE = (0.07, 0.22), 0.034
# The arm does not descend exactly where it is sent.
_MARGIN = 0.003
_PIXEL, _POINT_SPACING, _MAX_POINTS = 0.002, 0.0025, 20_000
_MIN_DEPTH, _GOOD_DEPTH = 0.005, 0.02
_MIN_SQUARENESS, _MAX_SKEW = 0.5, 0.45
_HEADINGS = range(-90, 90, 6)
_MOST_TRIED = 600


class Grasp(NamedTuple):
    """Where the fingers close, the hand's turn about Z in degrees, and how far closing will shift the object."""

    cell: Cell
    heading: int
    shift: Floats


def surface_of(item: SceneObject, pose: Floats) -> tuple[Floats, Floats]:
    """Points all over an object, and the normal at each."""
    points, normals = _samples(item.geometry, item.scale)
    return points @ rotation_of(pose).T + pose[:3], normals @ rotation_of(pose).T


def can_be_gripped(item: SceneObject) -> bool:
    return _can_be_gripped(SceneObject(item.shape, "white", (50, 50), scale=item.scale, mesh=item.mesh))


def best_grasp(item: SceneObject, pose: Floats, obstacles: Floats) -> Grasp | None:
    """The firmest grasp that the open gripper reaches without touching the object or the points of `obstacles`."""
    points, normals = surface_of(item, pose)
    first, last = to_cell(points.min(axis=0)), to_cell(points.max(axis=0))
    cells = np.mgrid[first[0] : last[0] + 1, first[1] : last[1] + 1].reshape(2, -1).T
    places, everything = cells * CELL_SIZE + to_point((0, 0)), np.vstack([points, obstacles])
    levers, options = np.linalg.norm(places - pose[:2], axis=1), []
    for heading in _HEADINGS:
        lowest = lowest_reach(everything, places, heading)
        tops = _tops(points, places, heading, (_PAD_WIDTH / 2, OPENING), [0.0])
        z = np.maximum(cell_above(lowest), to_cell(pose[:3])[2])
        depths = tops - (to_point((0, 0, 0))[2] + z * CELL_SIZE - _TIP_BELOW)
        # The weight turns an object that is held far from its middle, and one that is held by its very top slips.
        costs = 6 * levers + 20 * np.maximum(_GOOD_DEPTH - depths, 0) + abs(heading) / 1500
        for n in np.flatnonzero(depths > _MIN_DEPTH):
            options.append((costs[n], (int(cells[n, 0]), int(cells[n, 1]), int(z[n])), heading))
    best, least = None, math.inf
    for tried, (cost, cell, heading) in enumerate(sorted(options)):
        if cost >= least or (best and tried > _MOST_TRIED):
            break
        squareness, offset = _contact(points, normals, cell, heading)
        if squareness > _MIN_SQUARENESS and (total := cost + 1.5 * (1 - squareness) + 20 * abs(offset)) < least:
            best, least = Grasp(cell, heading, -offset * turned_axes(heading)[1]), total
    return best


def lowest_reach(points: Floats, places: Floats, heading: float) -> Floats:
    """How low the open gripper can come at each X and Y, before it touches the table or one of the points."""
    finger, side = (_PAD_WIDTH + 2 * _MARGIN, _FINGER_THICKNESS + 2 * _MARGIN), (OPENING + _FINGER_THICKNESS) / 2
    under_fingers = _tops(points, places, heading, finger, [-side, side])
    return np.asarray(np.maximum(under_fingers + _TIP_BELOW, _tops(points, places, heading, _HAND, [0]) - _HAND_ABOVE))


def cell_above(heights: Floats) -> Floats:
    """The lowest Z on the grid that is not below each height."""
    return np.asarray(np.ceil((heights - to_point((0, 0, 0))[2]) / CELL_SIZE))


@lru_cache(maxsize=64)
def _can_be_gripped(item: SceneObject) -> bool:
    return best_grasp(item, pose_on(item), np.empty((0, 3))) is not None


def _tops(points: Floats, places: Floats, heading: float, size: tuple[float, float], shifts: list[float]) -> Floats:
    """For each place, the highest point under rectangles that are turned with the hand and shifted along its Y."""
    axes = turned_axes(heading).T
    centres = (places @ axes)[:, None] + [(0, shift) for shift in shifts]
    low, high = centres.min(axis=(0, 1)) - np.divide(size, 2), centres.max(axis=(0, 1)) + np.divide(size, 2)
    heights = np.full(np.ceil((high - low) / _PIXEL).astype(int) + 1, TABLE_Z)
    pixels = np.rint((points[:, :2] @ axes - low) / _PIXEL).astype(int)
    x, y = pixels.T
    is_near = (x >= 0) & (y >= 0) & (x < heights.shape[0]) & (y < heights.shape[1])
    np.maximum.at(heights.reshape(-1), (x * heights.shape[1] + y)[is_near], points[is_near, 2])
    spread = maximum_filter(heights, [2 * int(side / 2 / _PIXEL) + 1 for side in size])
    at = np.rint((centres - low) / _PIXEL).astype(int)
    return np.asarray(spread[at[..., 0], at[..., 1]].max(axis=1))


def _contact(points: Floats, normals: Floats, cell: Cell, heading: int) -> tuple[float, float]:
    """How squarely the worse finger meets the surface, from 0 to 1, and how far off centre the two meet it."""
    axes, offsets = turned_axes(heading), points - to_point(cell)
    across, along = axes @ offsets[:, :2].T
    is_between = (np.abs(across) < _PAD_WIDTH / 2) & (np.abs(along) < OPENING / 2) & (offsets[:, 2] > -_TIP_BELOW)
    if not is_between.any():
        return 0.0, 0.0
    along, facing = along[is_between], np.abs(normals[is_between, :2] @ axes.T)
    ends = along.min(), along.max()
    skews, squareness = np.transpose([facing[np.abs(along - end) < _PIXEL].mean(axis=0) for end in ends])
    # A wall that leans can be held, but a corner slips out sideways.
    return float(squareness.min() * (skews.max() < _MAX_SKEW)), float(sum(ends)) / 2


@lru_cache(maxsize=64)
def _samples(shape: Shape, scale: float) -> tuple[Floats, Floats]:
    triangles = np.vstack([mesh.vertices for mesh in visual_meshes(shape)]).reshape(-1, 3, 3) * scale
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    # The legacy generator, because its stream is frozen across NumPy versions.
    random, count = np.random.RandomState(0), int(np.clip(areas.sum() / _POINT_SPACING**2, 500, _MAX_POINTS))
    chosen, weights = random.choice(len(areas), count, p=areas / areas.sum()), random.dirichlet([1, 1, 1], count)
    return (triangles[chosen] * weights[..., None]).sum(axis=1), normals[chosen] / (2 * areas[chosen, None])
