"""The pinhole projection, for the simulator's cameras, a capture's and an annotated scene's."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def project(points: ArrayLike, pose: Floats, intrinsics: Floats, near: float) -> tuple[Floats, Floats]:
    """Each point's column and row, and its depth.

    `pose` is from the camera to the world, as in OpenCV: the camera's X is right, Y down and Z ahead. A point that is
    nearer than `near`, or behind the camera, is projected as if it were at that depth.
    """
    local = (np.asarray(points) - pose[:3, 3]) @ pose[:3, :3]
    pixels = local[..., :2] @ intrinsics[:2, :2].T / np.maximum(local[..., 2:], near) + intrinsics[:2, 2]
    return pixels, local[..., 2]
