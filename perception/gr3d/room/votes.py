"""Parting what touches in a room, where the views' own labels agree that it is several things."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tablehand.perception.gr3d.room.cloud import Cloud
from tablehand.perception.gr3d.view import View
from tablehand.perception.gr3d.voxels import Ints, commonest, linked

_SAME_SEGMENT = 0.4
# A view has a say on a part if it labels this many of its voxels, and this share of them alike.
_MIN_VOXELS, _ALIKE = 8, 0.6
_MAX_ROUNDS = 20


def parted_by_labels(cloud: Cloud, groups: Ints, views: Sequence[View], are_masks: bool) -> Ints:
    """Each voxel's part, from 1, within its group. If the labels `are_masks`, a voxel without one has the part 0."""
    seen = [_labelled(view, pixels) for view, pixels in zip(views, cloud.pixels, strict=True)]
    segments = _segments(seen, len(groups))
    parts = cloud.parts(groups * (segments.max() + 1) + segments)
    is_kept = (segments > 0) | (not are_masks)
    pairs = cloud.pairs[np.equal(*groups[cloud.pairs.T]) & is_kept[cloud.pairs].all(axis=1)]
    for _ in range(_MAX_ROUNDS):
        pairs = pairs[np.not_equal(*parts[pairs.T])]
        if not len(joins := _joins(parts, pairs, seen)):
            break
        parts = linked(joins, parts.max() + 1)[parts]
    return (parts + 1) * is_kept


def _labelled(view: View, pixels: NDArray[np.int32]) -> tuple[Ints, Ints]:
    """The voxels to which a view gives a label, and those labels, numbered from 0."""
    assert view.labels is not None
    is_labelled = (pixels >= 0) & (view.labels != 0)
    voxels, voxel_of_pixel = np.unique(pixels[is_labelled], return_inverse=True)
    labels = np.unique(view.labels[is_labelled], return_inverse=True)[1]
    return voxels, commonest(voxel_of_pixel, labels, len(voxels))[0]


def _segments(seen: Sequence[tuple[Ints, Ints]], count: int) -> Ints:
    """Each voxel's segment, numbered alike in all views, by a running majority vote. 0 is none."""
    segments, leads, known = np.zeros(count, np.int64), np.zeros(count, np.int64), 1
    for voxels, labels in seen:
        before, total = segments[voxels], labels.max(initial=-1) + 1
        is_known = before > 0
        match, shared = commonest(labels[is_known], before[is_known], total)
        either = np.bincount(labels[is_known], minlength=total) + np.bincount(before, minlength=known)[match] - shared
        votes = np.where(shared > _SAME_SEGMENT * either, match, known + np.arange(total))[labels]
        segments[voxels] = np.where(leads[voxels] == 0, votes, before)
        leads[voxels] += np.where(segments[voxels] == votes, 1, -1)
        known += total
    return segments


def _joins(parts: Ints, pairs: Ints, seen: Sequence[tuple[Ints, Ints]]) -> Ints:
    """For each part, the larger neighbour that it belongs to, unless most views that see both tell them apart."""
    sizes = np.bincount(parts)
    ends = parts[pairs]
    ends = np.take_along_axis(ends, np.argsort(sizes[ends] * len(sizes) + ends, axis=1), axis=1)
    keys, contact = np.unique(ends[:, 0] * len(sizes) + ends[:, 1], return_counts=True)
    small, large, balance = keys // len(sizes), keys % len(sizes), np.zeros(len(keys))
    for voxels, labels in seen:
        label, votes = commonest(parts[voxels], labels, len(sizes))
        has_say = (votes >= _MIN_VOXELS) & (votes >= _ALIKE * np.bincount(parts[voxels], minlength=len(sizes)))
        balance += (has_say[small] & has_say[large]) * np.where(label[small] == label[large], 1, -1)
    order = np.lexsort((-contact, -balance, small))
    order = order[balance[order] >= 0]
    best = order[np.unique(small[order], return_index=True)[1]]
    return np.column_stack([small[best], large[best]])
