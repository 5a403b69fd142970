"""Votes and connected components on a grid that is never stored: only occupied cells take memory."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Ints = NDArray[np.int64]

_BITS = 21
_REACH = 2 ** (_BITS - 1) - 2


def keys_of(cells: Ints) -> Ints:
    """One number for each row of up to three whole coordinates."""
    return np.asarray((np.clip(cells, -_REACH, _REACH) + _REACH + 1) @ _strides(cells))


def _strides(cells: Ints) -> Ints:
    return np.asarray(1 << (_BITS * np.arange(cells.shape[1], dtype=np.int64)))


def majority(cells: Ints, labels: Ints) -> Ints:
    """For each point, the label that most points of its cell have."""
    _, cell = np.unique(keys_of(cells), return_inverse=True)
    base = int(labels.max(initial=0)) + 1
    pairs, votes = np.unique(cell * base + labels, return_counts=True)
    # Within a cell the winner comes last, and so is the one that stays.
    ranked = pairs[np.lexsort((votes, pairs // base))]
    is_last = np.append(np.diff(ranked // base) > 0, True)[: len(ranked)]
    return np.asarray((ranked[is_last] % base)[cell])


def components(cells: Ints, labels: Ints | None = None) -> Ints:
    """For each point, its group of cells that touch, at a corner even, and have one label. A cell has one label."""
    keys, first, cell = np.unique(keys_of(cells), return_index=True, return_inverse=True)
    own = np.zeros(len(keys), np.int64) if labels is None else labels[first]
    steps = np.array(list(product((-1, 0, 1), repeat=cells.shape[1]))) @ _strides(cells)
    starts, ends = [], []
    for step in steps[steps > 0]:
        found = np.minimum(np.searchsorted(keys, keys + step), len(keys) - 1)
        (joined,) = np.nonzero((keys[found] == keys + step) & (own[found] == own))
        starts.append(joined)
        ends.append(found[joined])
    edges = np.concatenate(starts), np.concatenate(ends)
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(len(keys), len(keys)))
    return np.asarray(connected_components(graph, directed=False)[1][cell], np.int64)


def groups(numbers: Ints, smallest: int = 1) -> list[Ints]:
    """The indexes that have each number, where there are enough."""
    order = np.argsort(numbers, kind="stable")
    _, starts, counts = np.unique(numbers[order], return_index=True, return_counts=True)
    return [order[start : start + count] for start, count in zip(starts, counts, strict=True) if count >= smallest]
