"""From each view's 2D labels to the points of each object."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
import shapely
from numpy.typing import NDArray
from scipy.ndimage import value_indices
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from tablehand.perception.gr3d.surface import Surface
from tablehand.perception.gr3d.view import Labels, Mask, View, outline_of
from tablehand.perception.gr3d.voxels import Ints, components, keys_of, majority
from tablehand.projection import Floats

_FINEST_VOXEL, _PIXELS_PER_VOXEL = 0.006, 2.0
_MIN_POINTS, _MIN_LENGTH, _MIN_SIDE_IN_CLEARANCES = 12, 0.015, 2.5
# A label with this share of the surface's pixels is the surface's own.
_SURFACE_SHARE = 0.4
_SAME_OBJECT = 0.1
_FRAGMENT_GAP, _SLIVER = 0.03, 2.5
_OVERHANG = 0.01
_MOSTLY = 0.7


@dataclass(frozen=True, eq=False)
class Cluster:
    """An object's points. One that `stands` reaches down to the surface, though that part of it is hidden."""

    points: Floats
    colours: NDArray[np.uint8]
    stands: bool = False

    @cached_property
    def footprint(self) -> BaseGeometry:
        return outline_of(self.points)

    @cached_property
    def heights(self) -> tuple[float, float]:
        """The heights of its lowest and highest points, but for a few strays."""
        low, high = np.quantile(self.points[:, 2], [0.003, 0.997])
        return float(low), float(high)

    def share_over(self, region: BaseGeometry) -> float:
        return float(shapely.contains_xy(region, self.points[:, :2]).mean())


def joined(clusters: Sequence[Cluster]) -> Cluster:
    return Cluster(np.vstack([part.points for part in clusters]), np.vstack([part.colours for part in clusters]))


@dataclass(frozen=True)
class Resolution:
    """How fine a capture is: the side of a voxel, and the fewest points that are an object and not noise."""

    voxel: float
    min_points: int

    @classmethod
    def of(cls, views: Sequence[View], surface: Surface) -> "Resolution":
        pixel = float(np.median([np.linalg.norm(view.position) / view.intrinsics[0, 0] for view in views]))
        # In voxels that are finer than its pixels, an object would fall apart.
        voxel = max(_FINEST_VOXEL, _PIXELS_PER_VOXEL * pixel, 3 * surface.roughness)
        return cls(voxel, max(_MIN_POINTS, round((_MIN_SIDE_IN_CLEARANCES * surface.clearance / pixel) ** 2)))


def voted_clusters(views: Sequence[View], labels: Sequence[Labels], resolution: Resolution) -> list[Cluster]:
    """Clusters of voxels that touch and have one label. A voxel takes the label of most of its points."""
    points = np.vstack([view.points[view.usable] for view in views])
    point_labels = np.concatenate([view_labels[view.usable] for view, view_labels in zip(views, labels, strict=True)])
    cells = _cells(points, resolution.voxel)
    keys = keys_of(cells)
    (voters,) = np.nonzero(np.isin(keys, np.unique(keys[point_labels > 0])))
    won = majority(cells[voters], point_labels[voters])
    kept = voters[(won > 0) & (won == point_labels[voters])]
    colours = np.vstack([np.asarray(view.image)[view.usable] for view in views])[kept]
    return split(Cluster(points[kept].astype(float), colours), resolution, point_labels[kept])


def split(cloud: Cluster, resolution: Resolution, labels: Ints | None = None) -> list[Cluster]:
    if not len(cloud.points):
        return []
    parts = value_indices(components(_cells(cloud.points, resolution.voxel), labels)).values()
    clusters = (Cluster(cloud.points[n], cloud.colours[n]) for (n,) in parts if len(n) >= resolution.min_points)
    return [cluster for cluster in clusters if np.sort(np.ptp(cluster.points, axis=0))[1] >= _MIN_LENGTH]


def _cells(points: Floats | NDArray[np.float32], voxel: float) -> Ints:
    """Each point's voxel. The surface runs through the middle of a layer."""
    return np.rint(points / voxel).astype(np.int64)


def given_labels(views: Sequence[View], surface: Surface, resolution: Resolution) -> list[Labels]:
    """The views' own labels, less the surface's, and numbered alike wherever they show the same thing."""
    known_keys, known_labels, renumbered = np.empty(0, np.int64), np.empty(0, np.int64), []
    numbers: dict[int, int] = {}
    for view in views:
        assert view.labels is not None
        values, labels = np.unique(np.append(view.labels, 0), return_inverse=True)
        labels = labels[:-1].reshape(view.depth.shape)
        is_object = (values != 0) & ~_is_surfaces(view, labels, len(values), surface)
        chosen = view.usable & is_object[labels]
        keys, first = np.unique(keys_of(_cells(view.points[chosen], 2 * resolution.voxel)), return_index=True)
        cell_labels = labels[chosen][first]
        new = np.array([numbers.setdefault(int(value), len(numbers) + 1) for value in values]) * is_object
        _, here, there = np.intersect1d(keys, known_keys, return_indices=True)
        shared = np.zeros((len(values), int(known_labels.max(initial=0)) + 1))
        np.add.at(shared, (cell_labels[here], known_labels[there]), 1)
        sizes = np.bincount(cell_labels, minlength=len(values))
        pairs = np.transpose(scipy.optimize.linear_sum_assignment(shared, maximize=True)).tolist()
        matched = {label: known for label, known in pairs if shared[label, known] > _SAME_OBJECT * sizes[label]}
        for label in range(len(values)):
            if label not in matched and new[label] in matched.values():
                new[label] = numbers.setdefault(-len(numbers) - 2**40, len(numbers) + 1)
        new[list(matched)] = list(matched.values())
        renumbered.append(new[labels])
        known_keys, known_labels = np.append(known_keys, keys), np.append(known_labels, new[cell_labels])
    return renumbered


def _is_surfaces(view: View, labels: Labels, count: int, surface: Surface) -> Mask:
    level = labels[view.usable & (np.abs(view.points[..., 2]) <= surface.clearance)]
    return np.bincount(level, minlength=count) > _SURFACE_SHARE * len(level)


def one_object_each(view: View, labels: Labels, surface: Surface) -> Labels:
    """Labels that may stand for classes, less the surface's, with a number for each part that is apart in space."""
    chosen = view.usable & (labels > 0) & ~_is_surfaces(view, labels, int(labels.max()) + 1, surface)[labels]
    numbered, resolution = np.zeros_like(labels), Resolution.of([view], surface)
    if chosen.any():
        cells = _cells(view.points[chosen], resolution.voxel)
        parts = components(cells, majority(cells, labels[chosen]))
        is_large = np.bincount(parts) >= resolution.min_points
        numbered[chosen] = (np.cumsum(is_large) * is_large)[parts]
    return numbered


def on_surface(clusters: Sequence[Cluster], surface: Surface) -> list[Cluster]:
    """The clusters that are over the surface. The chair behind a table, and the floor below it, are not."""
    reach = surface.outline.buffer(_OVERHANG)
    return [
        cluster for cluster in clusters if cluster.heights[1] > -surface.clearance and cluster.share_over(reach) > 0.5
    ]


def merge_fragments(clusters: Sequence[Cluster], surface: Surface) -> list[Cluster]:
    """Joins what the built-in labels split: a part in mid-air, a sliver of a low rim, and the inside of a container."""
    flats = [cluster for cluster in clusters if is_flat(cluster, surface)]
    raised = sorted((cluster for cluster in clusters if cluster not in flats), key=lambda cluster: -len(cluster.points))
    parts = [
        cluster
        for n, cluster in enumerate(raised)
        if floats(cluster, surface)
        or cluster.heights[1] < _SLIVER * surface.clearance
        or any(_is_under(cluster, larger) for larger in raised[:n])
    ]
    solids = [cluster for cluster in raised if cluster not in parts]
    for cluster in parts:
        near = [n for n, other in enumerate(solids) if other.footprint.distance(cluster.footprint) < _FRAGMENT_GAP]
        gaps = {n: float(np.min(KDTree(solids[n].points).query(cluster.points)[0])) for n in near}
        if gaps and min(gaps.values()) < _FRAGMENT_GAP:
            nearest = min(gaps, key=gaps.__getitem__)
            solids[nearest] = joined([solids[nearest], cluster])
        else:
            solids.append(cluster)
    covered = shapely.union_all([solid.footprint for solid in solids]).buffer(surface.clearance)
    return solids + [flat for flat in flats if flat.share_over(covered) < _MOSTLY]


def _is_under(cluster: Cluster, other: Cluster) -> bool:
    if not other.footprint.buffer(_OVERHANG).contains(cluster.footprint):
        return False
    roof = KDTree(other.points[other.points[:, 2] > cluster.heights[1], :2])
    return bool(np.isfinite(roof.query(cluster.points[:, :2], distance_upper_bound=_OVERHANG)[0]).mean() > _MOSTLY)


def is_flat(cluster: Cluster, surface: Surface) -> bool:
    return float(np.median(cluster.points[:, 2])) <= surface.clearance


def floats(cluster: Cluster, surface: Surface) -> bool:
    return not cluster.stands and cluster.heights[0] > surface.clearance + _MIN_LENGTH
