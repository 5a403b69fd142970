"""Whether posed views can be of one scene: what one shows, another must show too, hide or leave out of its picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tablehand.perception.gr3d.view import Mask, View
from tablehand.projection import Floats

# With more, the time would grow with the square of the views.
_WITNESSES = 16
_POINTS_ACROSS = 60
# As shares of the depth: how far apart two views may put one surface, and how much nearer is plainly another.
_SAME_SURFACE, _NEARER = 0.03, 0.15
# Of 255. Exposure changes from view to view.
_SAME_COLOUR = 60
_MIN_POINTS, _CONTRADICTED = 200, 0.25


@dataclass(frozen=True)
class Overlap:
    """How many of a view's `points` the others show too, or look through, summed over those others.

    `met` counts all that they neither hide nor leave out. `misplaced` are looked through by however little.
    """

    points: int
    confirmed: int
    misplaced: int
    looked_through: int
    met: int

    @property
    def is_contradicted(self) -> bool:
        return self.looked_through > max(_MIN_POINTS, _CONTRADICTED * self.met)


def some_of(views: Sequence[View], most: int) -> Sequence[View]:
    return views[:: 1 + (len(views) - 1) // most]


def overlaps(views: Sequence[View]) -> list[Overlap]:
    """Each view's overlap with the others."""
    pictures, found = {view: np.asarray(view.image) for view in some_of(views, _WITNESSES)}, []
    for view in views:
        points, colours = sampled(view, _POINTS_ACROSS)
        confirmed = misplaced = looked_through = met = 0
        for other, picture in pictures.items():
            if other is view:
                continue
            pixels, depths, is_framed = other.project(points)
            columns, rows = pixels[is_framed].T
            ratios = depths[is_framed] / other.depth[rows, columns]
            is_alike = np.abs(picture[rows, columns] - colours[is_framed]).max(axis=1, initial=0) < _SAME_COLOUR
            confirmed += int((is_alike & (np.abs(ratios - 1) < _SAME_SURFACE)).sum())
            misplaced += int((ratios < 1 - _SAME_SURFACE).sum())
            looked_through += int((ratios < 1 - _NEARER).sum())
            met += int((ratios < 1 / (1 - _NEARER)).sum())
        found.append(Overlap(len(points), confirmed, misplaced, looked_through, met))
    return found


def sampled(view: View, across: int) -> tuple[Floats, Floats]:
    """The points and colours of a grid of pixels, with about this many along the longer side."""
    stride = max(1, max(view.depth.shape) // across)
    rows, columns = stride * np.array(np.nonzero(view.usable[::stride, ::stride]))
    rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(view.intrinsics).T
    points = rays * view.depth[rows, columns, None] @ view.pose[:3, :3].T + view.position
    return points, np.asarray(view.image)[rows, columns].astype(float)


class EmptySpace:
    """Where a view shows that there is nothing, even if its pose is wrong by `margin` metres."""

    def __init__(self, view: View, margin: float) -> None:
        self._view, self._margin = view, margin
        reach = round(margin * view.intrinsics[0, 0] / float(np.nanmedian(view.depth)))
        self._nearest = ndimage.minimum_filter(np.nan_to_num(view.depth, nan=np.inf), 2 * reach + 1)

    def contains(self, points: Floats) -> Mask:
        pixels, depths, is_empty = self._view.project(points)
        columns, rows = pixels[is_empty].T
        is_beyond = self._nearest[rows, columns] > depths[is_empty] + self._margin
        is_empty[is_empty] = is_beyond & np.isfinite(self._view.depth[rows, columns])
        return is_empty
