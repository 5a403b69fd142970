"""Votes and connected components on a grid that is never stored: only occupied cells take memory."""

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from tablehand.projection import Floats

Ints = NDArray[np.int64]

_BITS = 21
_REACH = 2 ** (_BITS - 1) - 2


def keys_of(cells: Ints) -> Ints:
    """One number for each row of up to three whole coordinates."""
    return np.asarray((np.clip(cells, -_REACH, _REACH) + _REACH + 1) @ (1 << _BITS * np.arange(cells.shape[1])))


def commonest(rows: Ints, values: Ints, count: int) -> tuple[Ints, Ints]:
    """For each of `count` rows, the value that comes with it most often, and how often."""
    base = int(values.max(initial=0)) + 1
    pairs, votes = np.unique(rows * base + values, return_counts=True)
    # A score that orders by votes, and of two with as many by value.
    best = np.zeros(count, np.int64)
    np.maximum.at(best, pairs // base, votes * base + pairs % base)
    return best % base, best // base


def majority(cells: Ints, labels: Ints) -> Ints:
    """For each point, the label that most points of its cell have."""
    _, cell = np.unique(keys_of(cells), return_inverse=True)
    return commonest(cell, labels, len(cells))[0][cell]


def components(cells: Ints, labels: Ints | None = None) -> Ints:
    """For each point, its group of cells that touch, at a corner even, and have one label. A cell has one label."""
    _, first, cell = np.unique(keys_of(cells), return_index=True, return_inverse=True)
    pairs = KDTree(cells[first]).query_pairs(1, p=np.inf, output_type="ndarray")
    if labels is not None:
        pairs = pairs[np.equal(*labels[first][pairs.T])]
    return linked(pairs, len(first))[cell]


def linked(pairs: Ints, count: int) -> Ints:
    """For each of `count` items, the number of its group of those that pairs connect."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1], np.int64)


def cell_means(points: Floats, side: float, normals: Floats) -> tuple[Floats, Floats]:
    """The mean point and the mean unit normal of each occupied cell."""
    _, cell = np.unique(keys_of(np.floor(points / side).astype(np.int64)), return_inverse=True)
    sums = np.column_stack([np.bincount(cell, column) for column in (*points.T, *normals.T)])
    lengths = np.maximum(np.linalg.norm(sums[:, 3:], axis=1, keepdims=True), 1e-9)
    return sums[:, :3] / np.bincount(cell)[:, None], sums[:, 3:] / lengths
