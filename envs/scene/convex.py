"""Measuring a body that is given as convex parts, each a set of points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import ConvexHull
from shapely.geometry.base import BaseGeometry

from tablehand.envs.scene.grid import Floats

_STEP = 0.002
# The least that can hold a thing, in metres and square metres.
_MIN_DEPTH, _MIN_OPENING = 0.004, 0.025**2


class Hollow(NamedTuple):
    """The place in a body where water would stand: its outline from above, its middle, and two heights."""

    outline: BaseGeometry
    middle: Floats
    floor: float
    rim: float


def outermost(points: Floats, count: int = 128) -> Floats:
    """Corners of the convex hull, few enough to be quick: the farthest in each of `count` evenly spread directions."""
    z, turn = np.linspace(-1, 1, count), np.arange(count) * math.pi * (3 - math.sqrt(5))
    spread = np.column_stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z])
    directions = np.vstack([spread / np.ptp(points, axis=0), np.eye(3), -np.eye(3)])
    return np.asarray(points[np.unique((points @ directions.T).argmax(axis=0))])


def heights_at(parts: Sequence[Floats], places: Floats) -> tuple[Floats, Floats]:
    """The body's underside and top at each X and Y. Beside the body they are infinity and minus infinity."""
    low, high = np.full(len(places), np.inf), np.full(len(places), -np.inf)
    for part in parts:
        is_near = (places >= part[:, :2].min(axis=0)) & (places <= part[:, :2].max(axis=0))
        if not len(near := np.flatnonzero(is_near.all(axis=1))):
            continue
        planes = ConvexHull(part).equations
        slopes = np.where(np.abs(planes[:, 2]) < 1e-6, 1e-6, planes[:, 2])
        crossings = -(places[near] @ planes[:, :2].T + planes[:, 3] - 1e-7) / slopes
        bottom, top = crossings[:, slopes < 0].max(axis=1), crossings[:, slopes > 0].min(axis=1)
        hit = near[is_hit := bottom <= top]
        low[hit], high[hit] = np.minimum(low[hit], bottom[is_hit]), np.maximum(high[hit], top[is_hit])
    return low, high


def free_fall(upper: Sequence[Floats], lower: Sequence[Floats]) -> float:
    """How far one body can sink until it touches another. Negative if it must rise, and infinite if it would pass."""
    first, second = np.vstack(upper)[:, :2], np.vstack(lower)[:, :2]
    low, high = np.maximum(first.min(axis=0), second.min(axis=0)), np.minimum(first.max(axis=0), second.max(axis=0))
    if (low >= high).any():
        return math.inf
    places = np.vstack([_lattice(low, high).reshape(-1, 2), first, second])
    return float((heights_at(upper, places)[0] - heights_at(lower, places)[1]).min())


def hollow_of(parts: Sequence[Floats]) -> Hollow | None:
    corners = np.vstack(parts)[:, :2]
    places = _lattice(corners.min(axis=0), corners.max(axis=0))
    top = heights_at(parts, places.reshape(-1, 2))[1].reshape(places.shape[:2])
    walls = [np.rot90(np.maximum.accumulate(np.rot90(top, turns)), -turns) for turns in range(4)]
    level = np.min(walls, axis=0)
    is_wet = np.isfinite(top) & (level > top + _MIN_DEPTH)
    if is_wet.sum() * _STEP**2 < _MIN_OPENING:
        return None
    middle = np.average(places[is_wet], axis=0, weights=level[is_wet] - top[is_wet])
    outline = shapely.multipoints(places[is_wet]).convex_hull
    return Hollow(outline, middle, float(np.quantile(top[is_wet], 0.05)), float(np.median(level[is_wet])))


def outline_between(parts: Sequence[Floats], bottom: float, top: float) -> BaseGeometry:
    """The outline from above of what lies between two heights."""
    outlines = []
    for part in parts:
        points = [part[(part[:, 2] >= bottom) & (part[:, 2] <= top)]]
        for z in bottom, top:
            under, over = part[part[:, 2] < z][:, None], part[part[:, 2] > z]
            points.append((under + (over - under) * (z - under[..., 2:]) / (over - under)[..., 2:]).reshape(-1, 3))
        if len(inside := np.vstack(points)) > 2:
            outlines.append(shapely.LineString(inside[:, :2]).convex_hull)
    # Neighbouring parts do not quite meet.
    joined = shapely.union_all(shapely.buffer(outlines, _STEP, join_style="bevel"))
    return joined.buffer(-_STEP, join_style="bevel").simplify(_STEP / 2)


def _lattice(low: Floats, high: Floats) -> Floats:
    return np.stack(np.meshgrid(*(np.arange(low[axis], high[axis], _STEP) for axis in range(2))), axis=-1)
