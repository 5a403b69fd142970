"""Whether posed views can be of one scene."""

from collections.abc import Sequence

import numpy as np

from tablehand.perception.gr3d.view import View

# With more, the time would grow with the square of the views.
_WITNESSES = 16
_NEARER, _MIN_POINTS, _CONTRADICTED = 0.85, 200, 0.25


def contradicted(views: Sequence[View]) -> list[View]:
    """The views that show much where the others look through empty space."""
    strays, witnesses = [], views[:: 1 + (len(views) - 1) // _WITNESSES]
    for view in views:
        stride = max(1, max(view.depth.shape) // 60)
        rows, columns = stride * np.array(np.nonzero(np.isfinite(view.depth[::stride, ::stride])))
        rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(view.intrinsics).T
        points = rays * view.depth[rows, columns, None] @ view.pose[:3, :3].T + view.position
        met = through = 0
        for other in (each for each in witnesses if each is not view):
            pixels, depths, is_framed = other.project(points)
            ratios = depths[is_framed] / other.depth[pixels[is_framed, 1], pixels[is_framed, 0]]
            met, through = met + int((ratios < 1 / _NEARER).sum()), through + int((ratios < _NEARER).sum())
        if through > max(_MIN_POINTS, _CONTRADICTED * met):
            strays.append(view)
    return strays
