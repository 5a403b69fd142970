"""A room's walls: large upright planes with no more of the room just behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from tablehand.perception.gr3d.view import Mask
from tablehand.projection import Floats

# The points are one for each cell of this side, so that their number is an area.
CELL = 0.05
_MAX_PLANES, _TRIES, _SAMPLE = 60, 80, 4000
_THICKNESS, _PARALLEL, _MIN_AREA = 0.06, 0.85, 0.25
_GAP, _CORNER = 1.0, 0.1
_MIN_LENGTH, _MIN_TOP, _ABOVE_FURNITURE = 0.7, 1.0, 2.3
# How far a wardrobe's front may be from its wall, and how long a free-standing one may be.
_FURNITURE_DEPTH, _FURNITURE_LENGTH = 1.0, 1.5


@dataclass(frozen=True)
class Wall:
    """As seen from above. `normal` points into the room, and `span` is the wall's reach along itself from `origin`."""

    origin: Floats
    normal: Floats
    span: tuple[float, float] = (-np.inf, np.inf)

    def distances(self, points: NDArray[Any]) -> Floats:
        return np.asarray(points[..., :2] @ self.normal - self.origin @ self.normal)

    def along(self, points: NDArray[Any]) -> Floats:
        direction = self.normal[::-1] * [-1, 1]
        return np.asarray(points[..., :2] @ direction - self.origin @ direction)

    def holds(self, points: Floats, normals: Floats, thickness: float = _THICKNESS) -> Mask:
        """Which points lie in its plane and face its way. `normals` have only X and Y."""
        return (np.abs(self.distances(points)) < thickness) & (normals @ self.normal > _PARALLEL)

    def behind(self, depth: float) -> shapely.Polygon:
        start, end = self.origin + np.outer(self.span, self.normal[::-1] * [-1, 1])
        return shapely.Polygon([start, end, end - depth * self.normal, start - depth * self.normal])

    def spans(self, points: NDArray[Any], margin: float = _CORNER) -> Mask:
        along = self.along(points)
        return (along > self.span[0] - margin) & (along < self.span[1] + margin)


def find_walls(points: Floats, normals: Floats) -> list[Wall]:
    """The walls among points that are in the floor's axes."""
    walls = []
    for plane, on_plane in _upright_planes(points, normals):
        behind, along = -plane.distances(points), plane.along(on_plane)
        is_behind = behind > 2.5 * _THICKNESS
        if is_behind.sum() < 0.1 * len(on_plane):
            # The room ends here, however little of the wall was seen.
            if np.ptp(along) > _MIN_LENGTH:
                walls.append(Wall(plane.origin, plane.normal, (along.min() - _GAP, along.max() + _GAP)))
            continue
        is_parallel, order = is_behind & (normals[:, :2] @ plane.normal > _PARALLEL), np.argsort(along)
        for run in np.split(order, np.flatnonzero(np.diff(along[order]) > _GAP) + 1):
            low, high = np.quantile(along[run], [0.005, 0.995])
            wall, top = Wall(plane.origin, plane.normal, (low, high)), np.quantile(on_plane[run, 2], 0.99)
            # Beside a wardrobe is its wall, and a camera can see round one that stands free.
            is_backing = is_parallel & (behind < _FURNITURE_DEPTH) & wall.spans(points, 0.5)
            backing = (is_backing | (is_behind & wall.spans(points, -_CORNER) & (high - low < _FURNITURE_LENGTH))).sum()
            is_large = high - low > _MIN_LENGTH and top > _MIN_TOP and len(run) * CELL**2 > 2 * _MIN_AREA
            if is_large and (top > _ABOVE_FURNITURE or backing < 0.25 * len(run)):
                walls.append(wall)
    return walls


def _upright_planes(points: Floats, normals: Floats) -> Iterator[tuple[Wall, Floats]]:
    """Each plane and its points, the largest first, by RANSAC and then least squares."""
    is_upright, random = np.abs(normals[:, 2]) < 0.4, np.random.default_rng(0)
    points, normals = points[is_upright], normals[is_upright, :2]
    normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    for _ in range(_MAX_PLANES):
        if len(points) * CELL**2 < _MIN_AREA:
            return
        sample = random.integers(len(points), size=_SAMPLE)
        tries = [Wall(points[n, :2], normals[n]) for n in sample[:_TRIES]]
        sampled = points[sample], normals[sample]
        plane = tries[np.argmax([tried.holds(*sampled).sum() for tried in tries])]
        for _ in range(4):
            if len(held := points[plane.holds(points, normals), :2]) > 2:
                normal = np.linalg.eigh(np.cov(held.T))[1][:, 0]
                if abs(agreement := normal @ plane.normal) > _PARALLEL:
                    plane = Wall(held.mean(axis=0), normal * np.sign(agreement))
        is_held = plane.holds(points, normals, 1.5 * _THICKNESS)
        if is_held.sum() * CELL**2 >= _MIN_AREA:
            yield plane, points[is_held]
        points, normals = points[~is_held], normals[~is_held]
