"""The solid round a piece of furniture, of which the views seldom show more than one or two sides."""

from collections.abc import Sequence

import numpy as np

from tablehand.perception.gr3d.consistency import EmptySpace
from tablehand.perception.gr3d.masks import Kind
from tablehand.perception.gr3d.room.cloud import Cloud
from tablehand.perception.gr3d.room.normals import main_direction
from tablehand.perception.gr3d.room.shell import RoomShell
from tablehand.perception.gr3d.room.supports import Support
from tablehand.perception.gr3d.solids import Solid, fit_box, fit_solid
from tablehand.perception.gr3d.view import View
from tablehand.perception.gr3d.voxels import Ints
from tablehand.projection import Floats

# In metres: a foot that is out of sight, the most depth that is assumed, and the least width of a chair.
_FOOT, _DEEPEST, _LEAST_SEAT = 0.15, 0.9, 0.42
# Standing furniture that seems thinner than the first shows only its front.
_FRONT, _USUAL_DEPTH = 0.25, 0.55
# How well the upright faces must agree, from 0 to 1, to give a box its yaw.
_SQUARE = 0.4
_ALL_BUT_STRAYS = [0.02, 0.98]


class Boxes:
    """Fits solids to groups of a room's voxels."""

    def __init__(self, cloud: Cloud, room: RoomShell, views: Sequence[View], supports: Sequence[Support]) -> None:
        self._cloud, self._walls, self._supports = cloud, room.walls, supports
        self._spaces, self._foot = [EmptySpace(view, 0.03) for view in views], _FOOT + room.floor.clearance

    def round(self, voxels: Ints, kind: Kind | None) -> Solid:
        """The solid round what is in sight, down to what it stands on."""
        points = self._cloud.points[voxels]
        low, high = np.quantile(points[:, 2], [0.005, 0.995]).tolist()
        if kind in (None, "thing") and (support := self.support_of(points)):
            low = support.height
        elif low < self._foot or (kind in ("seat", "furniture") and low < 1):
            low = 0.0
        # Furniture shows two sides at most, and the smallest box round those lies along their diagonal.
        angle, agreement = main_direction(self._cloud.normals[voxels])
        facing = angle if agreement > _SQUARE else None
        local = points @ fit_box(points, low, high, facing).axes[:2].T
        near, far = np.quantile(local, _ALL_BUT_STRAYS, axis=0, method="nearest")
        return fit_solid(
            points[((local >= near) & (local <= far)).all(axis=1)], low, high, self._cloud.voxel / 4, facing
        )

    def support_of(self, points: Floats) -> Support | None:
        return next((support for support in self._supports if support.carries(points)), None)

    def completed(self, solid: Solid, voxels: Ints, kind: Kind | None, tables: Sequence[Solid]) -> Solid:
        """The solid with the depth that such furniture has out of sight."""
        if kind == "seat" and solid.lengths[0] < _DEEPEST:
            return self._with_a_seat(solid, self._cloud.points[voxels], tables)
        return solid if kind in ("thing", None) else self._with_a_back(solid, self._cloud.normals[voxels])

    def stands(self, voxels: Ints) -> bool:
        points = self._cloud.points[voxels]
        return bool(points[:, 2].min() < self._foot or self.support_of(points))

    def is_apart(self, voxels: Ints) -> bool:
        """Whether these voxels have empty space above them, and touch nothing at their sides."""
        points, around = self._cloud.points[voxels], self._cloud.points[self._cloud.neighbours(voxels)]
        low, high = points[:, 2].min(), points[:, 2].max()
        if high - low < _FOOT / 2 or (around[:, 2] > (low + high) / 2).any():
            return False
        return self._emptiness(points * [1, 1, 0] + [0, 0, high + _FOOT]) > 0.8

    def _with_a_back(self, solid: Solid, normals: Floats) -> Solid:
        """A front reaches back to the wall behind it, or else by a usual depth, unless a view looks through that."""
        centre, (length, depth, height), across = np.array(solid.center), solid.lengths, solid.axes[1]
        is_front = depth < _FRONT and centre[2] <= height / 2
        reach, side = min(length, _USUAL_DEPTH) if is_front else depth, -np.sign(normals.sum(axis=0) @ across)
        for wall in self._walls:
            facing, gap = float(across[:2] @ wall.normal), float(wall.distances(centre)) + depth / 2
            # A wall that is no farther than the front is the front itself.
            if abs(facing) > 0.9 and wall.spans(centre) and 0.75 * depth < gap < _DEEPEST:
                reach, side = gap, -np.sign(facing)
        if reach <= depth:
            return solid
        deeper, added = _deepened(solid, side, reach)
        return deeper if self._emptiness(added) < 0.3 else solid

    def _with_a_seat(self, solid: Solid, points: Floats, tables: Sequence[Solid]) -> Solid:
        """A chair is about as deep as it is wide, though its back alone shows above a table."""
        width, depth, height = solid.lengths
        width = max(width, _LEAST_SEAT)
        if depth > 0.8 * width or solid.lengths[0] < _LEAST_SEAT / 2:
            return solid
        solid = Solid("box", solid.center, (width, depth, height), solid.yaw)
        across, is_low = points @ solid.axes[1], points[:, 2] < np.median(points[:, 2])
        # A back leans away from its seat.
        lean = np.clip((across[is_low].mean() - across[~is_low].mean()) / depth, -0.5, 0.5) if is_low.any() else 0

        def likelihood(side: int) -> float:
            _, added = _deepened(solid, side, width)
            is_tucked_in = any(table.holds(added, 0).mean() > 0.2 for table in tables)
            return side * lean + 0.5 * is_tucked_in - self._emptiness(added)

        return _deepened(solid, max((-1, 1), key=likelihood), width)[0]

    def _emptiness(self, points: Floats) -> float:
        return float(np.any([space.contains(points) for space in self._spaces], axis=0).mean())


def straight_runs(cloud: Cloud, voxels: Ints) -> list[Ints]:
    """Units that go round a corner are cut there, since one box would take in the room between them."""
    points = cloud.points[voxels]
    box = fit_box(points, 0, 0, main_direction(cloud.normals[voxels])[0])
    local, best, runs = points @ box.axes[:2].T, box.lengths[0] * box.lengths[1] / 2, [voxels]
    if box.lengths[1] < _DEEPEST or np.median(cloud.normals[voxels, 2]) > 0.5:
        return runs
    for along in local.T:
        for cut in np.linspace(along.min(), along.max(), 30)[1:-1]:
            sides = along < cut, along >= cut
            area = sum(np.ptp(np.quantile(local[side], _ALL_BUT_STRAYS, axis=0), axis=0).prod() for side in sides)
            if area < best:
                best, runs = area, [voxels[side] for side in sides]
    return runs


def _deepened(solid: Solid, side: float, depth: float) -> tuple[Solid, Floats]:
    """The box with that depth, added at one end of its short side, and points at half height in what it has gained."""
    length, old_depth, height = solid.lengths
    across, along = np.meshgrid(
        side * np.linspace(old_depth, 2 * depth - old_depth, 7)[1:-1], np.linspace(-0.8, 0.8, 9) * length
    )
    added = solid.center + np.column_stack([along.ravel(), across.ravel()]) / 2 @ solid.axes[:2]
    x, y, z = (solid.center + side * (depth - old_depth) / 2 * solid.axes[1]).tolist()
    if depth <= length:
        return Solid("box", (x, y, z), (length, depth, height), solid.yaw), added
    return Solid("box", (x, y, z), (depth, length, height), solid.yaw % 180 - 90), added
