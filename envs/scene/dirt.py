"""The dirt on flat areas, and how a sponge sweeps it."""

import math
import random
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np
import shapely
from numpy.typing import NDArray

from tablehand.envs.scene.data import Scene, SceneObject
from tablehand.envs.scene.grid import TABLE_Z, Floats, at_heights
from tablehand.envs.scene.placement import pose_on, rotation_of
from tablehand.envs.scene.shapes import Shape

POINTS_PER_AREA = 50
SWEEP_HEIGHT = 0.015
_LINE_HALF_LENGTH = 0.125
_LINE_SPREAD = NormalDist(0.0, 0.005)
_PATCH_RADIUS = 0.04


def scatter(objects: Sequence[SceneObject]) -> tuple[Floats, NDArray[np.int64]]:
    """The X and Y of every dirt point in a scene, and the index of the area that each lies on."""
    areas = [index for index, item in enumerate(objects) if item.geometry.kind == "area"]
    points = [np.empty((0, 2))]
    for item in (objects[index] for index in areas):
        points.append(_pattern(item.geometry) * item.scale @ rotation_of(pose_on(item))[:2, :2].T + item.xy)
    return np.vstack(points), np.repeat(np.array(areas, dtype=np.int64), POINTS_PER_AREA)


def swept_shares(scene: Scene, remaining: NDArray[np.bool_]) -> tuple[float, float] | None:
    """The least that was swept of a named area, and the most of another. None if no goal names an area."""
    areas, named = scatter(scene.objects)[1], {goal.to for goal in scene.goals}
    shares = {area: 1 - float(remaining[areas == area].mean()) for area in set(areas.tolist())}
    if not named & shares.keys():
        return None
    others = (share for area, share in shares.items() if area not in named)
    return min(shares[area] for area in named & shares.keys()), max(others, default=0.0)


def after_sweep(points: Floats, remaining: NDArray[np.bool_], sponge: SceneObject, pose: Floats) -> NDArray[np.bool_]:
    """Which points remain: not those with some of the sponge within the sweeping height, however it is tilted."""
    half = np.array([*sponge.geometry.footprint.bounds[2:], sponge.geometry.height / 2]) * sponge.scale
    # A quick test first, since the sponge is mostly far from the dirt.
    reach = math.hypot(*half)
    if pose[2] - reach > TABLE_Z + SWEEP_HEIGHT or np.hypot(*(points[remaining] - pose[:2]).T).min() > reach:
        return remaining
    rotation = rotation_of(pose)
    origins = (at_heights(points, TABLE_Z) - pose[:3]) @ rotation
    up = np.where(np.abs(rotation[2]) < 1e-9, 1e-9, rotation[2])
    # The heights at which a vertical ray from each point crosses the sponge's three pairs of faces.
    first, second = (-half - origins) / up, (half - origins) / up
    enters, leaves = np.minimum(first, second).max(axis=1), np.maximum(first, second).min(axis=1)
    return np.asarray(remaining & ~((enters <= leaves) & (enters <= SWEEP_HEIGHT) & (leaves >= 0)))


def is_long(shape: Shape) -> bool:
    """Whether an area's dirt lies along its centre line, not round its centre."""
    return shape.name in ("rectangle area", "triangle area")


@cache
def _pattern(shape: Shape) -> Floats:
    draw = random.Random(shape.name).random
    points: list[tuple[float, float]] = []
    while len(points) < POINTS_PER_AREA:
        # One point in each equal share of the length or the disc, so that half the dirt is half the area.
        share = (len(points) + draw()) / POINTS_PER_AREA
        if is_long(shape):
            x, y = (2 * share - 1) * _LINE_HALF_LENGTH, _LINE_SPREAD.inv_cdf(0.001 + 0.998 * draw())
        else:
            radius, angle = _PATCH_RADIUS * math.sqrt(share), 2 * math.pi * draw()
            x, y = radius * math.cos(angle), radius * math.sin(angle)
        if shapely.contains_xy(shape.footprint, x, y):
            points.append((x, y))
    return np.array(points)
