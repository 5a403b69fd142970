"""A few well-spread views of a long sequence, chosen by their poses alone."""

import warnings
from collections.abc import Sequence

import numpy as np
import scipy
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from tablehand.projection import Floats

# A step of this many metres changes a picture about as much as a turn of one radian.
_STEP = 2.0
_CANDIDATES = 8


def well_spread(poses: Sequence[Floats], count: int) -> list[int]:
    """The indices, in order, of `count` poses that stand for all the places and directions in the sequence."""
    if len(poses) <= count:
        return list(range(len(poses)))
    places = np.array([[*pose[:3, 3] / _STEP, *pose[:3, 2]] for pose in poses])
    # The farthest first, so that a camera at rest counts only once.
    chosen, gaps = [], np.full(len(places), np.inf)
    for _ in range(min(_CANDIDATES * count, len(places))):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(places - places[chosen[-1]], axis=1))
        gaps[chosen[-1]] = -1
    chosen.sort()
    # The farthest alone would be the oddest: a glance at the ceiling, or a wrong pose.
    candidates, starts = places[chosen], (2 * np.arange(count) + 1) * len(chosen) // (2 * count)
    with warnings.catch_warnings(action="ignore"):  # Of an empty cluster, which keeps its centre.
        centres, _ = kmeans2(candidates, candidates[starts], minit="matrix")
    return sorted(chosen[n] for n in scipy.optimize.linear_sum_assignment(cdist(centres, candidates))[1])
