"""Which way the surfaces in a view face."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tablehand.perception.gr3d.view import Mask, View
from tablehand.projection import Floats

# In radians, how far to each side a slope is measured. Nearer pixels would give a sensor's steps.
_REACH = 0.007
# Of the depth. A larger bend is an edge between two surfaces.
_BEND = 0.02


def normals_of(view: View, wanted: Mask, scale: float = 1) -> NDArray[np.float32]:
    """A unit vector toward the camera's side at each wanted pixel, in the world's axes. Edges and holes get zero."""
    reach = max(1, round(scale * _REACH * view.intrinsics[0, 0]))
    size, is_known = reach // 2 * 2 + 1, view.usable
    share = ndimage.uniform_filter(is_known.astype(np.float32), size)
    # The inverse of depth is linear on a plane, so smoothing leaves one as it is.
    inverse = ndimage.uniform_filter(np.where(is_known, 1 / view.depth, 0), size)
    inverse = np.where(share > 0.8, inverse / np.maximum(share, 0.8), np.nan)
    padded, (height, width) = np.pad(inverse, reach, constant_values=np.nan), inverse.shape
    left, right = (padded[reach:-reach, start : start + width][wanted] for start in (0, 2 * reach))
    above, below = (padded[start : start + height, reach:-reach][wanted] for start in (0, 2 * reach))
    middle, across, down = inverse[wanted], (right - left) / (2 * reach), (below - above) / (2 * reach)
    rows, columns = np.array(np.nonzero(wanted), np.float32)
    plane = np.array([across, down, middle - across * columns - down * rows])
    normals = (-view.pose[:3, :3] @ view.intrinsics.T).astype(np.float32) @ plane
    normals /= np.linalg.norm(normals, axis=0)
    bend = np.maximum(np.abs(left + right - 2 * middle), np.abs(above + below - 2 * middle))
    return np.where(bend < _BEND * middle, normals, np.float32(0)).T


def facing_points(views: Sequence[View], per_view: int) -> tuple[Floats, Floats]:
    """About this many points of every view, and their normals."""
    points, normals = [], []
    for view in views:
        stride = max(1, round((view.depth.size / per_view) ** 0.5))
        is_sampled = np.zeros(view.depth.shape, bool)
        is_sampled[::stride, ::stride] = view.usable[::stride, ::stride]
        sampled_normals = normals_of(view, is_sampled)
        has_normal = sampled_normals.any(axis=1)
        points.append(view.points[is_sampled][has_normal])
        normals.append(sampled_normals[has_normal])
    return np.vstack(points).astype(float), np.vstack(normals).astype(float)


def main_direction(normals: Floats) -> tuple[float, float]:
    """The angle, up to a quarter turn, that upright faces share, and how well they do, from 0 to 1."""
    upright = normals[(np.abs(normals[:, 2]) < 0.5) & normals.any(axis=1)]
    mean = np.exp(4j * np.arctan2(upright[:, 1], upright[:, 0])).sum() / max(1, len(upright))
    return float(np.angle(mean)) / 4, float(np.abs(mean))
