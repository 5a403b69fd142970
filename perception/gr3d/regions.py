"""From overlapping masks of parts, objects and heaps to one label for each object.

The masks cut the picture into pieces. The two that most likely belong together are joined, until no two likely do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tablehand.envs.scene.grid import Floats
from tablehand.perception.gr3d.outlines import outline
from tablehand.perception.gr3d.proposals import Proposal
from tablehand.perception.gr3d.view import Labels, Mask, View
from tablehand.perception.gr3d.voxels import Ints

_MIN_PIECE, _SLIVER = 25, 4
_TOUCHING, _SHORT_BORDER, _HOLDS = 6, 10, 0.6
_HUES = 8


class Evidence(NamedTuple):
    """On whether two regions are one object, each from 0 to 1."""

    # Of the masks that hold the smaller, the share that hold the larger too, and the other way round.
    smaller_joins: Floats
    larger_joins: Floats
    # The confidence of the best mask that holds one and not the other.
    smaller_alone: Floats
    larger_alone: Floats
    same_hues: Floats
    # Shares of their border.
    seamless: Floats
    parted_in_depth_and_colour: Floats


# Log odds, from a logistic regression on the development scenes of benchmarks/clutter.py.
_WEIGHTS, _PRIOR = np.array([3.0, 1.5, -1.4, -1.9, 3.8, 5.1, -3.6]), -3.0


class Regions:
    """Sums over the pixels of each region, so that joining two is an addition."""

    def __init__(self, pieces: Labels, proposals: Sequence[Proposal], view: View) -> None:
        count = int(pieces.max()) + 1
        self.members = np.arange(count)
        overlaps = [np.bincount(pieces[each.mask], minlength=count) for each in proposals]
        self._overlaps = np.reshape(overlaps, (-1, count)).T.astype(float)
        self._confidence = np.array([each.confidence for each in proposals])
        self._votes = self._confidence * [each.agreement for each in proposals] * self._overlaps.sum(axis=0)
        colours = np.asarray(view.image) + 8.0
        red, green = np.minimum(10 * colours[..., :2] / colours.sum(2, keepdims=True), _HUES - 1).astype(int).T
        cells = (pieces * _HUES + red.T) * _HUES + green.T
        self._hues = np.bincount(cells.ravel(), minlength=count * _HUES**2).reshape(count, -1)
        borders = np.zeros((count, count, 3))
        for number in range(1, count):
            edge = outline(pieces == number, view)
            shares = np.ones(len(edge.contrast)), edge.is_seamless, edge.is_parted * edge.contrast
            np.add.at(borders[number], pieces[edge.beyond], np.column_stack(shares))
        self._borders = borders + borders.transpose(1, 0, 2)

    def pairs(self) -> tuple[Ints, Ints, Evidence]:
        """The smaller and the larger of each two regions that touch or share a mask."""
        sizes, alive = self._hues.sum(axis=1), np.unique(self.members)[1:]
        alive, held = alive[np.argsort(sizes[alive])], self._overlaps / np.maximum(sizes, 1)[:, None]
        holds = (held[alive] > _HOLDS).astype(np.float32)
        is_pair = (self._borders[np.ix_(alive, alive)][..., 0] > _TOUCHING) | (holds @ holds.T > 0)
        small, large = (alive[each] for each in np.nonzero(np.triu(is_pair, 1)))
        both = np.minimum(held[small], held[large]) @ self._votes
        length, seamless, parted = self._borders[small, large].T
        evidence = Evidence(
            both / (held[small] @ self._votes + 1e-6),
            both / (held[large] @ self._votes + 1e-6),
            (self._confidence * held[small] * (1 - held[large])).max(axis=1, initial=0),
            (self._confidence * held[large] * (1 - held[small])).max(axis=1, initial=0),
            np.sqrt(self._hues[small] * self._hues[large] / (sizes[small] * sizes[large])[:, None]).sum(axis=1),
            seamless / (length + _SHORT_BORDER),
            parted / (length + _SHORT_BORDER),
        )
        return small, large, evidence

    def join(self, small: int, large: int) -> None:
        self.members[self.members == small] = large
        for sums in self._overlaps, self._hues, self._borders, self._borders.transpose(1, 0, 2):
            sums[large] += sums[small]


def pieces_of(masks: Sequence[Mask], shape: tuple[int, ...]) -> Labels:
    """Numbers from 1 for the patches that are left in sight when smaller masks lie on larger ones."""
    top = np.zeros(shape, np.int64)
    for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), start=1):
        top[mask] = number
    cores, _ = ndimage.label((top > 0) & (ndimage.morphological_gradient(top, size=(3, 3)) == 0))
    is_kept = np.bincount(cores[cores > 0], minlength=1) >= _MIN_PIECE
    cores = (np.cumsum(is_kept) * is_kept)[cores]
    # Two masks of one thing never quite agree. The slivers between them go to the nearest patch.
    distances, nearest = ndimage.distance_transform_edt(cores == 0, return_indices=True)
    return np.asarray(cores[tuple(nearest)] * ((top > 0) & (distances <= _SLIVER)))


def joined(pieces: Labels, proposals: Sequence[Proposal], view: View) -> Labels:
    """The pieces, with one number for those of one object."""
    regions = Regions(pieces, proposals, view)
    while True:
        small, large, evidence = regions.pairs()
        odds = _WEIGHTS @ np.array(evidence) + _PRIOR
        if odds.max(initial=0) <= 0:
            return regions.members[pieces]
        regions.join(small[odds.argmax()], large[odds.argmax()])
