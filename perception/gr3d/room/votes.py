"""Which of the views' detections show the same object, and which voxels are its own."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tablehand.perception.gr3d.masks import Detection, Kind
from tablehand.perception.gr3d.room.cloud import MIN_VOXELS, Cloud
from tablehand.perception.gr3d.room.shell import RoomShell
from tablehand.perception.gr3d.view import Mask, View
from tablehand.perception.gr3d.voxels import Ints, components
from tablehand.projection import Floats

# Of the voxels that both of two views see, the share that two detections of one object have in common.
_SAME_OBJECT = 0.35
# An object's scores, summed over its views: the least in all, and the least for each view that could have seen it.
_LEAST_TOTAL, _LEAST_MEAN = 0.2, 0.06
# A patch of a mask that is apart from the rest, and has less than this share of the largest, lies on something else.
_SPILL = 0.2
HIGHEST_SEAT, _WALL_WEIGHT = 0.65, 4


class Claim(NamedTuple):
    """Voxels, and the score with which each is given to one object."""

    voxels: Ints
    votes: Floats
    kind: Kind | None


class Owners(NamedTuple):
    """Each voxel's object, from 1 or else 0, and for each of those numbers a kind and the sum of its views' scores."""

    numbers: Ints
    kinds: list[Kind | None]
    scores: list[float]


def voted_objects(
    cloud: Cloud, room: RoomShell, views: Sequence[View], detections: Sequence[Sequence[Detection]]
) -> Owners:
    """The voxels' objects, by the views' votes."""
    in_sight = np.zeros((len(views), len(cloud.points)), bool)
    # A view that takes a voxel for the wall's speaks against an object there more than one that says nothing.
    chances = np.zeros(len(cloud.points))
    is_table_top = (cloud.normals[:, 2] > 0.8) & (cloud.points[:, 2] > HIGHEST_SEAT)
    claims, homes = [], []
    for number, view in enumerate(views):
        pixels, depths, is_seen = view.project(cloud.points)
        columns, rows = pixels[is_seen].T
        slack = room.slack(view)[rows, columns] + cloud.voxel
        is_seen[is_seen] = np.abs(view.depth[rows, columns] - depths[is_seen]) < slack
        in_sight[number] = is_seen
        chances[is_seen] += np.where(view.usable[pixels[is_seen, 1], pixels[is_seen, 0]], 1, _WALL_WEIGHT)
        for mask, score, kind in detections[number]:
            voxels: Ints = np.flatnonzero(is_seen)[mask[pixels[is_seen, 1], pixels[is_seen, 0]]]
            if kind == "seat":
                voxels = voxels[~is_table_top[voxels]]
            if len(voxels) >= MIN_VOXELS:
                # By the area in the picture, since what shows through a chair's back has many voxels.
                voxels = _main_parts(voxels, 1 / depths[voxels] ** 2, kind, cloud)
                claims.append(Claim(voxels, np.full(len(voxels), score), kind))
                homes.append(number)
    if not claims:
        return _settled([], cloud)
    groups: dict[int, list[tuple[int, Claim]]] = defaultdict(list)
    for group, home, claim in zip(_grouped(claims, in_sight, homes), homes, claims, strict=True):
        groups[group].append((home, claim))
    return _settled([pooled for group in groups.values() if (pooled := _pooled(group, in_sight, chances))], cloud)


def _main_parts(voxels: Ints, weights: Floats, kind: Kind | None, cloud: Cloud) -> Ints:
    """Without the patches that a mask has spilled on. Only what is large can be in sight at two places far apart."""
    points = cloud.points[voxels]
    parts = components(np.floor(points / (2 * cloud.voxel)).astype(np.int64))
    sizes = np.bincount(parts, weights)
    is_kept = sizes[parts] >= _SPILL * sizes.max()
    if kind in ("seat", "thing"):
        main = points[parts == sizes.argmax()]
        is_kept &= np.linalg.norm(points - main.mean(axis=0), axis=1) <= np.linalg.norm(np.ptp(main, axis=0))
    return np.asarray(voxels[is_kept])


def _grouped(claims: Sequence[Claim], in_sight: Mask, homes: Sequence[int]) -> Ints:
    """For each claim, the first of those that show its object."""
    starts = np.cumsum([0, *(len(claim.voxels) for claim in claims)])
    voxels = np.concatenate([claim.voxels for claim in claims])
    covers = csr_array((np.ones(len(voxels), np.float32), voxels, starts), (len(claims), in_sight.shape[1]))
    shared, visible = (covers @ covers.T).toarray(), (covers @ in_sight.T)[:, homes]
    either, groups = visible + visible.T - shared, np.arange(len(claims))
    while True:
        agreement = np.triu(shared / (either + MIN_VOXELS), 1)
        first, second = divmod(int(agreement.argmax()), len(claims))
        if agreement[first, second] < _SAME_OBJECT:
            return groups
        groups[groups == second] = first
        for sums in shared, shared.T, either, either.T:
            sums[first] += sums[second]
            sums[second] = 0


def _pooled(group: Sequence[tuple[int, Claim]], in_sight: Mask, chances: Floats) -> Claim | None:
    """One claim from those of several views, unless too few of the views that see the place have made one."""
    votes, kinds = np.zeros(in_sight.shape, np.float32), defaultdict[Kind | None, float](float)
    for home, claim in group:
        votes[home, claim.voxels] = np.maximum(votes[home, claim.voxels], claim.votes)
        kinds[claim.kind] += claim.votes[0] ** 2 * (0.3 if claim.kind == "fitting" else 1)
    scores, totals = votes.max(axis=1), votes.sum(axis=0)
    # Of the views that have the object and see a voxel, half must count it in.
    (voxels,) = np.nonzero((totals > 0) & (totals >= scores @ in_sight / 2))
    if len(voxels) < MIN_VOXELS:
        return None
    kind = max(kinds, key=kinds.__getitem__)
    # A detector finds parts of small things as readily as whole ones.
    needed = max(_LEAST_TOTAL, _LEAST_MEAN * chances[voxels].mean()) * (1.35 if kind == "thing" else 1)
    return Claim(voxels, totals[voxels].astype(float), kind) if scores.sum() >= needed else None


def _settled(claims: Sequence[Claim], cloud: Cloud) -> Owners:
    """The surest objects choose first. One that finds most of its voxels taken is a part of another, or several."""
    owners, is_thing = np.zeros(len(cloud.points), np.int64), np.zeros(len(cloud.points), bool)
    claims = sorted(claims, key=lambda claim: -claim.votes.max())
    for number, (voxels, votes, kind) in enumerate(claims, start=1):
        is_free = owners[voxels] == 0
        if kind == "thing":
            # A table's mask often takes in what lies on it, and gives that up.
            is_free |= ~is_thing[voxels] & (len(voxels) < _SPILL * np.bincount(owners)[owners[voxels]])
        if is_free.mean() > 0.5:
            voxels = _main_parts(voxels[is_free], votes[is_free], kind, cloud)
            owners[voxels], is_thing[voxels] = number, kind == "thing"
    return Owners(owners, [None, *(claim.kind for claim in claims)], [0, *(claim.votes.max() for claim in claims)])
