"""Depth without a sensor's noise, and without the points that it invents between an edge and what lies behind."""

from dataclasses import replace

import numpy as np

from tablehand.perception.gr3d.view import View

# As shares of the depth. A step this large between neighbours is no surface, or one seen edge on.
_STEP_PER_FOCAL, _SAME_SURFACE = 6.0, 0.01


def cleaned(view: View) -> View:
    """The view smoothed: each depth is averaged with the opposite pairs of neighbours that lie on its surface."""
    depth, padded = view.depth, np.pad(view.depth, 1, constant_values=np.nan)
    height, width = depth.shape
    total, count, is_flying = depth.copy(), np.ones_like(depth), np.zeros(depth.shape, bool)
    step = depth * np.float32(max(_STEP_PER_FOCAL / view.intrinsics[0, 0], _SAME_SURFACE))
    for down, across in (0, 1), (1, 0), (1, 1), (1, -1):
        before = padded[1 - down : 1 - down + height, 1 - across : 1 - across + width] - depth
        after = padded[1 + down : 1 + down + height, 1 + across : 1 + across + width] - depth
        # A pair leaves a slope as it is, where one neighbour would shift it.
        is_even = np.abs(before + after) < _SAME_SURFACE * depth
        total += np.where(is_even, 2 * depth + before + after, 0)
        count += 2 * is_even
        if not (down and across):
            is_flying |= (np.abs(before) > step) & (np.abs(after) > step) & (before * after < 0)
    return replace(view, depth=total / count, ignored=is_flying if view.ignored is None else is_flying | view.ignored)
