"""From overlapping masks of parts, objects and heaps to one label for each object.

The masks cut the picture into pieces. The two that most likely belong together are joined, until no two likely do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tablehand.perception.gr3d.masks import layered
from tablehand.perception.gr3d.table.outlines import outline
from tablehand.perception.gr3d.table.proposals import Proposal
from tablehand.perception.gr3d.view import Labels, Mask, View
from tablehand.perception.gr3d.voxels import Ints
from tablehand.projection import Floats

# In pixels. Little is known of a border that is short, or of the curve of a region that is small.
_MIN_PIECE, _SLIVER, _TOUCHING, _SHORT_BORDER, _SMALL = 25, 4, 6, 10, 300
_HOLDS = 0.6
# Bins for the shares of red and of green, and the levels that part dark, middling and bright.
_HUES, _LEVELS = 8, (70, 160)
# In metres.
_SAME_HEIGHT, _LOWEST_RIM = 0.012, 0.02


class Evidence(NamedTuple):
    """On whether two regions are one object, each from 0 to 1."""

    # Of the masks that hold the smaller, the share that hold the larger too, and the other way round.
    smaller_joins: Floats
    larger_joins: Floats
    # How sure the model is of a mask for each that leaves out the other.
    each_alone: Floats
    same_colours: Floats
    # Shares of their border.
    seamless: Floats
    parted_in_depth_and_colour: Floats
    # One is hollow and one bulges, up to the same rim: the inside and the outside of a cup.
    vessel: Floats


# Log odds, from benchmarks/clutter_weights.py. The model seldom splits a simulated cup, so the last is not fitted.
WEIGHTS, _PRIOR = np.array([2.3, 3.3, -1.7, 1.6, 6.7, -3.8, 4.0]), -3.2


class Regions:
    """Sums over the pixels of each region, so that joining two is an addition. `members` has each piece's region."""

    def __init__(self, pieces: Labels, proposals: Sequence[Proposal], view: View) -> None:
        count = int(pieces.max()) + 1
        self.members = np.arange(count)
        overlaps = [np.bincount(pieces[proposal.mask], minlength=count) for proposal in proposals]
        self._overlaps = np.reshape(overlaps, (-1, count)).T.astype(float)
        self._confidence = np.array([proposal.confidence for proposal in proposals])
        self._votes = self._confidence * [proposal.agreement for proposal in proposals] * self._overlaps[1:].sum(axis=0)
        self._colours = _histograms(pieces, view)
        borders, self._moments, self._tops = np.zeros((count, count, 3)), np.zeros((count, 7, 7)), np.zeros(count)
        is_inner = view.usable & (ndimage.morphological_gradient(pieces, size=(5, 5)) == 0)
        for number in range(1, count):
            edge = outline(mask := pieces == number, view)
            shares = np.ones(len(edge.contrast)), edge.is_seamless, edge.is_parted * edge.contrast
            np.add.at(borders[number], pieces[edge.beyond], np.column_stack(shares))
            self._moments[number] = _moments(mask & is_inner, view)
            self._tops[number] = np.quantile(np.append(view.points[mask & view.usable][:, 2], 0), 0.97)
        self._borders = borders + borders.transpose(1, 0, 2)

    def pairs(self) -> tuple[Ints, Ints, Evidence]:
        """The smaller and the larger of each two regions that touch or share a mask."""
        sizes, alive = np.maximum(self._colours.sum(axis=1), 1), np.unique(self.members)[1:]
        alive, held = alive[np.argsort(sizes[alive], kind="stable")], self._overlaps / sizes[:, None]
        holds = (held[alive] > _HOLDS).astype(np.float32)
        is_pair = (self._borders[np.ix_(alive, alive)][..., 0] > _TOUCHING) | (holds @ holds.T > 0)
        small, large = (alive[indexes] for indexes in np.nonzero(np.triu(is_pair, 1)))
        first, second, colours = held[small], held[large], np.sqrt(self._colours / sizes[:, None])
        both, hollows, tops = np.minimum(first, second), _hollowness(self._moments, sizes), self._tops
        length, seamless, parted = self._borders[small, large].T
        rim = np.exp(-np.abs(tops[small] - tops[large]) / _SAME_HEIGHT) * (tops[small] > _LOWEST_RIM)
        evidence = Evidence(
            both @ self._votes / (first @ self._votes + 1e-6),
            both @ self._votes / (second @ self._votes + 1e-6),
            self._best(first * (1 - second)) * self._best(second * (1 - first)),
            (colours @ colours.T)[small, large] ** 2,
            seamless / (length + _SHORT_BORDER),
            parted / (length + _SHORT_BORDER),
            np.sqrt(np.maximum(-hollows[small] * hollows[large], 0)) * rim * self._best(both),
        )
        return small, large, evidence

    def _best(self, fits: Floats) -> Floats:
        return np.asarray((self._confidence * fits).max(axis=1, initial=0))

    def join(self, small: int, large: int) -> None:
        self.members[self.members == small] = large
        self._tops[large] = self._tops[[small, large]].max()
        for sums in self._overlaps, self._colours, self._moments, self._borders, self._borders.transpose(1, 0, 2):
            sums[large] += sums[small]


def _histograms(pieces: Labels, view: View) -> Ints:
    colours = np.asarray(view.image)
    # The hue of what is nearly black is noise, and adding a little light makes it grey.
    shares = (colours + 8.0) / (colours + 8.0).sum(axis=2, keepdims=True)
    red, green = np.minimum(10 * shares[..., :2], _HUES - 1).astype(int).transpose(2, 0, 1)
    shape = pieces.max() + 1, _HUES, _HUES, len(_LEVELS) + 1
    cells = np.ravel_multi_index((pieces, red, green, np.digitize(colours.max(axis=2), _LEVELS)), shape)
    return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape[0], -1)


def _moments(mask: Mask, view: View) -> Floats:
    """What it takes to fit a quadric to the depth, with all three axes in hundreds of pixels."""
    down, across = np.array(np.nonzero(mask)) / 100
    depth = np.log(view.depth[mask]) * view.intrinsics[0, 0] / 100
    terms = np.array([across**2, down**2, across * down, across, down, np.ones_like(down), depth])
    return np.asarray(terms @ terms.T)


def _hollowness(moments: Floats, sizes: Ints) -> Floats:
    """From -1 for what bulges from left to right, like a can, to 1 for the inside of one."""
    curves = np.linalg.solve(moments[:, :6, :6] + 1e-4 * np.eye(6), moments[:, :6, 6:])[:, 0, 0]
    return np.asarray(np.tanh(-2 * curves * np.sqrt(sizes) / 100) * sizes / (sizes + _SMALL))


def pieces_of(masks: Sequence[Mask], shape: tuple[int, ...]) -> Labels:
    """Numbers from 1 for the patches that are left in sight when smaller masks lie on larger ones."""
    top = layered(masks, shape)
    cores, _ = ndimage.label((top > 0) & (ndimage.morphological_gradient(top, size=(3, 3)) == 0))
    is_kept = np.bincount(cores[cores > 0], minlength=1) >= _MIN_PIECE
    kept = (np.cumsum(is_kept) * is_kept)[cores]
    # Two masks of one thing never quite agree. The slivers between them go to the nearest patch.
    distances, nearest = ndimage.distance_transform_edt(kept == 0, return_indices=True)
    return np.asarray(kept[tuple(nearest)] * ((top > 0) & (distances <= _SLIVER)))


def joined(pieces: Labels, proposals: Sequence[Proposal], view: View) -> Labels:
    """The pieces, with one number for those of one object."""
    regions = Regions(pieces, proposals, view)
    while True:
        small, large, evidence = regions.pairs()
        odds = WEIGHTS @ np.array(evidence) + _PRIOR
        if odds.max(initial=0) <= 0:
            return regions.members[pieces]
        regions.join(small[odds.argmax()], large[odds.argmax()])
