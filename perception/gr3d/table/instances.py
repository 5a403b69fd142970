"""From each view's objects to the scene's: which of them are the same thing, seen from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from tablehand.perception.gr3d.clusters import Cluster, Resolution, joined
from tablehand.perception.gr3d.masks import distances_inward
from tablehand.perception.gr3d.view import Labels, Mask, View
from tablehand.perception.gr3d.voxels import Ints, components, keys_of
from tablehand.projection import Floats

# Each view is compared with this many others, so that the time grows linearly.
_NEIGHBOURS = 16
_RIM = 3
# Of the depth: how far apart two views may put one point.
_SLACK = 0.015
_SAME, _MIN_SHARED = 0.5, 12
_STRAY, _SCRAP = 0.1, 0.15
# From this many views on, an object is in doubt if only one has it, or only one in so many.
_ENOUGH_VIEWS, _FEW_VIEWS = 3, 4
# In metres: what is this near to an object's lowest points may be holding it up.
_SUPPORT = 0.03


@dataclass(frozen=True)
class _Sightings:
    """One view's points on objects. `labels` count on from those of the views before it."""

    view: View
    labels: Labels
    kept: Mask

    @property
    def kept_labels(self) -> Ints:
        return self.labels[self.kept]

    def labels_at(self, points: Floats) -> Ints:
        """The label with which this view sees each point, and 0 if it does not see it as part of an object."""
        pixels, depths, is_framed = self.view.project(points)
        place = tuple(np.where(is_framed[:, None], pixels, 0).T[::-1])
        is_seen = is_framed & (np.abs(self.view.depth[place] - depths) < _SLACK * depths)
        return np.asarray(self.labels[place] * is_seen)


def instance_clusters(views: Sequence[View], resolution: Resolution) -> list[Cluster]:
    """The objects, from views whose labels each stand for one object of that view."""
    sightings, homes = [], [-1]
    for number, view in enumerate(views):
        assert view.labels is not None
        values = np.unique(view.labels[view.labels > 0])
        labels = np.where(view.labels > 0, np.searchsorted(values, view.labels) + len(homes), 0)
        sightings.append(_Sightings(view, labels, _trusted(view, labels, resolution)))
        homes += [number] * len(values)
    # For each view's points: its own label, and then those that its neighbours give them.
    ballots = [_ballots(seen, sightings) for seen in sightings]
    groups = _grouped(ballots, np.array(homes))
    parts: list[list[Cluster]] = [[] for _ in homes]
    for seen, ballot in zip(sightings, ballots, strict=True):
        winners, colours = _winners(groups[ballot]), np.asarray(seen.view.image)[seen.kept]
        points = seen.view.points[seen.kept].astype(float)
        for group, (chosen,) in ndimage.value_indices(winners).items():
            parts[group].append(Cluster(points[chosen], colours[chosen]))
    claimed = np.bincount(groups[np.concatenate([seen.kept_labels for seen in sightings])], minlength=len(homes))
    backing = np.bincount(np.unique([groups, homes], axis=1)[0], minlength=len(homes))
    in_doubt = (backing <= max(1, len(views) // _FEW_VIEWS)) & (len(views) >= _ENOUGH_VIEWS)
    found: dict[Cluster, bool] = {}
    for pieces, size, is_in_doubt in zip(parts, claimed, in_doubt, strict=True):
        # A part that one view took for an object has lost its points to the whole.
        if sum(len(piece.points) for piece in pieces) >= max(resolution.min_points, size / 2):
            whole = joined(pieces)
            is_kept = _in_main_parts(whole.points, resolution)
            found[Cluster(whole.points[is_kept], whole.colours[is_kept])] = is_in_doubt
    clusters = [cluster for cluster in found if not (found[cluster] and _is_scrap(cluster, list(found), resolution))]
    return [replace(cluster, stands=not may_rest_on(cluster, clusters)) for cluster in clusters]


def with_owners(views: Sequence[View], clusters: Sequence[Cluster], resolution: Resolution) -> list[View]:
    """The views, with their labels replaced by the number of the cluster at each labelled pixel, from 1."""
    points = np.vstack([np.empty((0, 3)), *(cluster.points for cluster in clusters)])
    numbers = np.repeat(np.arange(1, len(clusters) + 1), [len(cluster.points) for cluster in clusters])
    _, few = np.unique(keys_of(np.rint(3 * points / resolution.voxel).astype(np.int64)), return_index=True)
    tree, numbers, owned = KDTree(points[few]), np.append(numbers[few], 0), []
    for view in views:
        assert view.labels is not None
        owners, asked = np.zeros_like(view.labels), view.usable & (view.labels > 0)
        owners[asked] = numbers[tree.query(view.points[asked], distance_upper_bound=resolution.voxel)[1]]
        # A hole in the depth belongs to the object round it.
        nearest = tuple(ndimage.distance_transform_edt(~asked, return_distances=False, return_indices=True))
        owned.append(replace(view, labels=owners[nearest] * (view.labels == view.labels[nearest])))
    return owned


def _is_scrap(cluster: Cluster, clusters: Sequence[Cluster], resolution: Resolution) -> bool:
    """Whether it touches something far larger. Each view adds such scraps, where it alone sees into a gap."""
    reach = 2 * resolution.voxel
    larger = (other for other in clusters if _SCRAP * len(other.points) > len(cluster.points))
    near = (other for other in larger if other.footprint.distance(cluster.footprint) < reach)
    gaps = (KDTree(cluster.points).query(other.points, distance_upper_bound=reach)[0] for other in near)
    return any(np.isfinite(gap).any() for gap in gaps)


def may_rest_on(cluster: Cluster, clusters: Sequence[Cluster]) -> bool:
    """Whether another object is under this one, or round its foot. If none is, its foot is only hidden."""
    low, reach = cluster.heights[0], cluster.footprint.buffer(_SUPPORT / 3)
    under = (other for other in clusters if other is not cluster and other.footprint.intersects(reach))
    return any(other.heights[0] < low - _SUPPORT / 3 and other.heights[1] > low - _SUPPORT for other in under)


def _trusted(view: View, labels: Labels, resolution: Resolution) -> Mask:
    """The labelled pixels, less those at a rim whose depth is that of something before or behind."""
    kept = np.zeros(labels.shape, bool)
    for number, box in enumerate(ndimage.find_objects(labels), start=1):
        if box is None or not (mask := (labels[box] == number) & view.usable[box]).any():
            continue
        inward = distances_inward(labels[box] == number)
        core = mask & (inward >= min(_RIM + 1, np.median(inward[mask])))
        distances, nearest = ndimage.distance_transform_edt(~core, return_indices=True)
        depth = view.depth[box]
        mask &= np.abs(depth - depth[tuple(nearest)]) <= (2 * distances + 2) * depth / view.intrinsics[0, 0]
        mask[mask] = _in_main_parts(view.points[box][mask].astype(float), resolution)
        kept[box] |= mask
    return kept


def _in_main_parts(points: Floats, resolution: Resolution) -> Mask:
    """An object that another hides may be in several parts, but none of them is tiny."""
    parts = components(np.rint(points / resolution.voxel).astype(np.int64))
    sizes = np.bincount(parts)
    return np.asarray(sizes[parts] >= _STRAY * sizes.max())


def _ballots(voter: _Sightings, sightings: Sequence[_Sightings]) -> Ints:
    others = [other for other in sightings if other is not voter]
    others.sort(key=lambda other: float(np.linalg.norm(other.view.position - voter.view.position)))
    points = voter.view.points[voter.kept].astype(float)
    return np.array([voter.kept_labels, *(other.labels_at(points) for other in others[:_NEIGHBOURS])], np.int32)


def _grouped(ballots: Sequence[Ints], homes: Ints) -> Ints:
    """For each label, the lowest of those that show the same object. Label 0 stays 0."""
    count = len(homes)
    landed = np.zeros((count, count))
    for first_labels, *others in ballots:
        for other in others:
            np.add.at(landed, (first_labels[other > 0], other[other > 0]), 1)
    views = (homes[:, None] == np.arange(homes.max() + 1)).astype(float)
    # Sums over each group: the points that it shares with another, and those that each view sees on any object.
    shared, chances, groups = landed + landed.T, landed @ views, np.arange(count)

    def agreement_of(group: int) -> Floats:
        could = views @ chances[group] + chances @ views[group]
        # One view that takes two objects for one must not outweigh several that tell them apart.
        may_join = (shared[group] >= _MIN_SHARED) & (groups != group) & (views @ views[group] <= 1)
        return np.where(may_join, shared[group] / np.maximum(could, 1), 0)

    agreement = np.array([agreement_of(group) for group in range(count)])
    while agreement.flat[best := agreement.argmax()] >= _SAME:
        first, second = sorted(divmod(int(best), count))
        groups[groups == second] = first
        for sums in shared, shared.T, chances, views, agreement, agreement.T:
            sums[first] += sums[second]
            sums[second] = 0
        views[first] = np.minimum(views[first], 1)
        agreement[first] = agreement[:, first] = agreement_of(first)
    return groups


def _winners(votes: Ints) -> Ints:
    """For each column, its commonest value above 0. A tie goes to the first row."""
    counts = np.array([(votes == row).sum(axis=0) * (row > 0) for row in votes])
    return np.asarray(np.take_along_axis(votes, counts.argmax(axis=0)[None], axis=0)[0])
