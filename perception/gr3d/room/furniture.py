"""The objects in a room: furniture, and what stands on the floor or on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt, value_indices
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from tablehand.perception.gr3d.clusters import Cluster
from tablehand.perception.gr3d.room.cloud import Cloud, fused
from tablehand.perception.gr3d.room.normals import main_direction
from tablehand.perception.gr3d.room.shell import RoomShell
from tablehand.perception.gr3d.room.supports import Support, find_supports, resting
from tablehand.perception.gr3d.room.votes import parted_by_labels
from tablehand.perception.gr3d.solids import Solid, fit_solid
from tablehand.perception.gr3d.view import Labels, View, outline_of
from tablehand.perception.gr3d.voxels import Ints
from tablehand.projection import Floats

_MIN_VOXELS, _MIN_SIDE, _MIN_LOOSE_SIDE, _LARGEST_LOOSE = 12, 0.04, 0.1, 0.6
_ROUNDS = 3
# What comes this near the floor stands on it.
_FOOT = 0.12
_LEG, _GAP, _MARGIN = 0.15, 0.1, 0.06
_SQUARE = 0.4
# In radians.
_SPECK = 0.01


@dataclass(frozen=True, eq=False)
class _Part:
    """`base` is the height of the floor or the support that it stands on, if any."""

    voxels: Ints
    points: Floats
    base: float | None

    @cached_property
    def footprint(self) -> BaseGeometry:
        return outline_of(self.points)

    @cached_property
    def sides(self) -> Floats:
        """Its width, its length and its height."""
        corners = shapely.get_coordinates(shapely.oriented_envelope(self.footprint.buffer(1e-3, quad_segs=1)))
        return np.append(np.sort(np.linalg.norm(np.diff(corners[:3], axis=0), axis=1)), np.ptp(self.points[:, 2]))

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)


def room_objects(
    views: Sequence[View], room: RoomShell, are_masks: bool
) -> tuple[list[tuple[Solid, Cluster]], list[Labels]]:
    """The objects along X, and each view's pixels by their IDs.

    The views' labels part things that touch. If they `are_masks`, they also say what is an object at all.
    """
    cloud = fused(views, room)
    supports = find_supports(cloud)
    groups = cloud.parts(resting(cloud, [] if are_masks else supports)) + 1
    if views[0].labels is not None and len(groups):
        groups = parted_by_labels(cloud, groups, views, are_masks)
    found = value_indices(groups, ignore_value=0).values() if len(groups) else ()
    parts = [
        _standing(members, cloud, supports, room.floor.clearance)
        for (members,) in found
        if len(members) >= _MIN_VOXELS // 2
    ]
    inside = room.floor.outline.buffer(_GAP)
    parts = [part for part in _whole(parts, cloud.voxel * are_masks) if _is_object(part, inside)]
    fitted = sorted(((_solid(part, cloud), part) for part in parts), key=lambda pair: pair[0].center)
    ids = np.zeros(len(cloud.points) + 1, np.int64)
    for number, (_, part) in enumerate(fitted, start=1):
        ids[part.voxels] = number
    objects = [(solid, Cluster(part.points, cloud.colours[part.voxels])) for solid, part in fitted]
    return objects, [_filled(ids[pixels], view) for view, pixels in zip(views, cloud.pixels, strict=True)]


def _filled(ids: Labels, view: View) -> Labels:
    """Without the specks that dropped voxels leave on an object."""
    gaps, (rows, columns) = distance_transform_edt(ids == 0, return_indices=True)
    is_near = (gaps < _SPECK * view.intrinsics[0, 0]) & (np.abs(view.depth - view.depth[rows, columns]) < _MARGIN)
    return np.asarray(ids[rows, columns] * is_near)


def _standing(voxels: Ints, cloud: Cloud, supports: Sequence[Support], clearance: float) -> _Part:
    points = cloud.points[voxels]
    base = next((support.height for support in supports if support.carries(points)), None)
    return _Part(voxels, points, 0.0 if base is None and points[:, 2].min() < clearance + _FOOT else base)


def _whole(parts: Sequence[_Part], touching: float) -> list[_Part]:
    """Joins legs, and parts in mid-air, to their furniture. Something hid the joints, or a model drew them apart.

    Parts that are nearer than `touching` stay apart.
    """
    for _ in range(_ROUNDS if parts else 0):
        parts = sorted(parts, key=lambda part: -part.footprint.area)
        tree, owners = shapely.STRtree([part.footprint for part in parts]), np.arange(len(parts))
        for number, part in enumerate(parts):
            near = ((n, _gap(part, parts[n])) for n in tree.query(part.footprint, "dwithin", _GAP) if n < number)
            if gaps := {n: gap for n, gap in near if gap is not None and gap >= touching}:
                owners[number] = owners[min(gaps, key=gaps.__getitem__)]
        parts = [_joined([parts[n] for n in members]) for (members,) in value_indices(owners).values()]
    return list(parts)


def _joined(parts: Sequence[_Part]) -> _Part:
    if len(parts) == 1:
        return parts[0]
    base = min((part.base for part in parts if part.base is not None), default=None)
    return _Part(np.concatenate([part.voxels for part in parts]), np.vstack([part.points for part in parts]), base)


def _gap(part: _Part, whole: _Part) -> float | None:
    """The distance between two parts, if the one with the smaller footprint can belong to the other."""
    gap = float(np.min(whole.tree.query(part.points[:: 1 + len(part.points) // 500])[0]))
    is_lower = part.points[:, 2].max() < whole.points[:, 2].max() + _MARGIN
    is_within = is_lower and whole.footprint.buffer(_MARGIN).contains(part.footprint)
    if part.base is None:
        if _sits_on(part, whole):
            return None
        return gap if gap < _GAP or (is_within and gap < 4 * _GAP) else None
    if whole.base is None:
        return gap if gap < _GAP and not part.base else None
    if abs(part.base - whole.base) > _MARGIN:
        is_post = part.sides[0] < _MARGIN and whole.tree.query(part.points[part.points[:, 2].argmax()])[0] < _MARGIN
        return gap if is_within and is_post else None
    if part.base > 0:
        return gap if is_within else None
    is_beside = is_lower and gap < _GAP and part.sides[2] > _LEG
    return gap if part.sides[0] < _LEG and (is_within or is_beside) else None


def _sits_on(part: _Part, whole: _Part) -> bool:
    """Whether it is a thing on a shelf that no view saw from above: small, held from below, and free at the top."""
    if part.sides[2] < _MARGIN or not _MIN_LOOSE_SIDE < part.sides[1] < min(_LARGEST_LOOSE, whole.sides[1] / 2):
        return False
    rises = (part.points[:, 2] - part.points[:, 2].min()) / part.sides[2]
    foot = whole.tree.query(part.points[rises < 0.2] - [0, 0, _MARGIN])[0]
    top = whole.tree.query(part.points[rises > 0.7])[0]
    return bool(np.mean(foot < _GAP) > 0.6 and np.mean(top < _MARGIN) < 0.4)


def _is_object(part: _Part, inside: BaseGeometry) -> bool:
    side = _MIN_SIDE if part.base is not None else _MIN_LOOSE_SIDE
    is_large = len(part.points) >= _MIN_VOXELS and np.sort(part.sides)[1] >= side
    return bool(is_large and shapely.contains_xy(inside, part.points[:, :2]).mean() > 0.5)


def _solid(part: _Part, cloud: Cloud) -> Solid:
    low, high = np.quantile(part.points[:, 2], [0.005, 0.995]).tolist()
    # Furniture shows two sides at most, and the smallest box round those lies along their diagonal.
    angle, agreement = main_direction(cloud.normals[part.voxels])
    bottom = low if part.base is None else part.base
    return fit_solid(part.points, bottom, high, cloud.voxel / 4, angle if agreement > _SQUARE else None)
