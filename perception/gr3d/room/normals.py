"""Which way the surfaces in a view face."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tablehand.perception.gr3d.view import View
from tablehand.projection import Floats

# In radians, how far to each side a slope is measured. Nearer pixels would give a sensor's steps.
_REACH = 0.007
# Of the depth. A larger bend is an edge between two surfaces.
_BEND = 0.02


def normals_of(view: View, scale: float = 1) -> NDArray[np.float32]:
    """A unit vector toward the camera's side at each pixel, in the world's axes. It is zero at edges and holes."""
    reach = max(1, round(scale * _REACH * view.intrinsics[0, 0]))
    size, is_known = reach // 2 * 2 + 1, view.usable
    share = ndimage.uniform_filter(is_known.astype(np.float32), size)
    # The inverse of depth is linear on a plane, so smoothing leaves one as it is.
    inverse = ndimage.uniform_filter(np.where(is_known, 1 / view.depth, 0), size)
    inverse = np.where(share > 0.8, inverse / np.maximum(share, 0.8), np.nan)
    padded, (height, width) = np.pad(inverse, reach, constant_values=np.nan), inverse.shape
    left, right = (padded[reach:-reach, start : start + width] for start in (0, 2 * reach))
    above, below = (padded[start : start + height, reach:-reach] for start in (0, 2 * reach))
    across, down = (right - left) / (2 * reach), (below - above) / (2 * reach)
    rows, columns = (np.arange(length, dtype=np.float32) for length in inverse.shape)
    plane = np.dstack([across, down, inverse - across * columns - down * rows[:, None]])
    normals = plane @ (-view.intrinsics @ view.pose[:3, :3].T).astype(np.float32)
    normals /= np.sqrt(np.einsum("ijk,ijk->ij", normals, normals))[..., None]
    bend = np.maximum(np.abs(left + right - 2 * inverse), np.abs(above + below - 2 * inverse))
    return np.where((bend < _BEND * inverse)[..., None], normals, np.float32(0))


def facing_points(views: Sequence[View], each: int) -> tuple[Floats, Floats]:
    """About `each` points of every view, and their normals."""
    points, normals = [], []
    for view in views:
        stride = max(1, round((view.depth.size / each) ** 0.5))
        own = normals_of(view)[::stride, ::stride]
        is_kept = own.any(axis=2) & view.usable[::stride, ::stride]
        points.append(view.points[::stride, ::stride][is_kept])
        normals.append(own[is_kept])
    return np.vstack(points).astype(float), np.vstack(normals).astype(float)


def main_direction(normals: Floats) -> tuple[float, float]:
    """The angle, up to a quarter turn, that upright faces share, and how well they do, from 0 to 1."""
    upright = normals[(np.abs(normals[:, 2]) < 0.5) & normals.any(axis=1)]
    mean = np.exp(4j * np.arctan2(upright[:, 1], upright[:, 0])).sum() / max(1, len(upright))
    return float(np.angle(mean)) / 4, float(np.abs(mean))
