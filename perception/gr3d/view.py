"""One RGB-D image and its camera."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from shapely.geometry.base import BaseGeometry

from tablehand.envs.scene.grid import Floats
from tablehand.projection import project

Mask = NDArray[np.bool_]
Labels = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class View:
    """An RGB-D image, with a camera as in OpenCV: X is right, Y down, Z ahead, and the first pixel's centre (0, 0).

    `depth` is along Z, and NaN where it is missing. `pose` takes the camera to the world. `labels` are 0 for no object.
    `ignored` pixels can hide an object, and are never part of one.
    """

    name: str
    image: Image.Image
    depth: NDArray[np.float32]
    intrinsics: Floats
    pose: Floats
    labels: Labels | None = None
    ignored: Mask | None = None

    @cached_property
    def points(self) -> NDArray[np.float32]:
        """The world's X, Y and Z at each pixel."""
        rows, columns = (np.arange(size, dtype=np.float32) for size in self.depth.shape)
        across, down, ahead = (self.pose[:3, :3] @ np.linalg.inv(self.intrinsics)).T.astype(np.float32)
        rays = columns[None, :, None] * across + (rows[:, None, None] * down + ahead)
        return np.asarray(rays * self.depth[..., None] + self.position.astype(np.float32))

    @property
    def position(self) -> Floats:
        return self.pose[:3, 3]

    @property
    def usable(self) -> Mask:
        return np.isfinite(self.depth) if self.ignored is None else np.isfinite(self.depth) & ~self.ignored

    def project(self, points: ArrayLike) -> tuple[NDArray[np.int64], Floats, Mask]:
        """Each point's column and row, its depth, and whether it is in the picture."""
        exact, depths = project(np.atleast_2d(points), self.pose, self.intrinsics, near=1e-6)
        pixels = np.rint(exact).astype(np.int64)
        return pixels, depths, (depths > 0) & ((pixels >= 0) & (pixels < self.image.size)).all(axis=1)

    def moved(self, transform: Floats) -> "View":
        return replace(self, pose=transform @ self.pose)

    def scaled(self, factor: float) -> "View":
        pose = self.pose.copy()
        pose[:3, 3] *= factor
        return replace(self, depth=self.depth * np.float32(factor), pose=pose)


def outline_of(points: NDArray[Any]) -> BaseGeometry:
    """The convex hull of points as seen from above."""
    return shapely.LineString(np.vstack([points[:1, :2], points[:, :2]])).convex_hull


def transformed(points: NDArray[Any], transform: NDArray[Any]) -> Floats:
    return np.asarray(points @ transform[:3, :3].T + transform[:3, 3])
