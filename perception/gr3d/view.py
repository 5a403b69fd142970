"""One RGB-D image and its camera."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from shapely.geometry.base import BaseGeometry

from tablehand.projection import Floats, project

Mask = NDArray[np.bool_]
Labels = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Photo:
    """A colour image whose camera stands where the depth's does, with other intrinsics."""

    image: Image.Image
    intrinsics: Floats

    def seen_by(self, intrinsics: Floats, size: tuple[int, int]) -> tuple[Image.Image, Mask]:
        """The image through another camera, and which of its pixels it covers."""
        # Pillow counts from a pixel's corner.
        corner = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        mapping = (corner @ self.intrinsics @ np.linalg.inv(corner @ intrinsics))[:2]
        factor = max(1, min(round(mapping[0, 0]), *self.image.size))
        terms = (mapping / factor).ravel().tolist()
        image = self.image.reduce(factor).transform(size, Image.Transform.AFFINE, terms, Image.Resampling.BILINEAR)
        return image, resampled(np.ones(self.image.size[::-1], bool), self.intrinsics, intrinsics, size, False)


@dataclass(frozen=True, eq=False)
class View:
    """An RGB-D image, with a camera as in OpenCV: X is right, Y down, Z ahead, and the first pixel's centre (0, 0).

    `depth` is along Z, and NaN where it is missing. `pose` takes the camera to the world. `labels` are 0 for no object.
    `ignored` pixels can hide an object, and are never part of one. `photo` is what `image` was resampled from.
    """

    name: str
    image: Image.Image
    depth: NDArray[np.float32]
    intrinsics: Floats
    pose: Floats
    labels: Labels | None = None
    ignored: Mask | None = None
    photo: Photo | None = None

    @cached_property
    def points(self) -> NDArray[np.float32]:
        """The world's X, Y and Z at each pixel."""
        rows, columns = (np.arange(size, dtype=np.float32) for size in self.depth.shape)
        across, down, ahead = (self.pose[:3, :3] @ np.linalg.inv(self.intrinsics)).T.astype(np.float32)
        position, points = self.position.astype(np.float32), np.empty((*self.depth.shape, 3), np.float32)
        # An axis at a time, since numpy is slow along a dimension of three.
        for axis in range(3):
            rays = columns * across[axis] + (rows[:, None] * down[axis] + ahead[axis])
            points[..., axis] = rays * self.depth + position[axis]
        return points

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
        (columns, rows), (width, height) = pixels.T, self.image.size
        return pixels, depths, (depths > 0) & (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)

    def moved(self, transform: Floats) -> "View":
        return replace(self, pose=transform @ self.pose)

    def scaled(self, factor: float) -> "View":
        pose = self.pose.copy()
        pose[:3, 3] *= factor
        return replace(self, depth=self.depth * np.float32(factor), pose=pose)

    def as_photographed(self) -> "View":
        """The view in the pixels of its colour camera."""
        if self.photo is None:
            return self
        cameras = self.intrinsics, self.photo.intrinsics, self.photo.image.size
        labels = None if self.labels is None else resampled(self.labels, *cameras, 0)
        ignored = None if self.ignored is None else resampled(self.ignored, *cameras, False)
        depth = resampled(self.depth, *cameras, np.nan)
        return View(self.name, self.photo.image, depth, self.photo.intrinsics, self.pose, labels, ignored)


def resampled(array: NDArray[Any], source: Floats, target: Floats, size: tuple[int, int], fill: float) -> NDArray[Any]:
    """An array of pixels through other intrinsics, by the nearest pixel."""
    mapping = source @ np.linalg.inv(target)
    columns, rows = (np.rint(mapping[n, n] * np.arange(size[n]) + mapping[n, 2]).astype(int) for n in (0, 1))
    padded = np.pad(array, 1, constant_values=fill)
    return np.asarray(padded.take(rows + 1, axis=0, mode="clip").take(columns + 1, axis=1, mode="clip"))


def outline_of(points: NDArray[Any]) -> BaseGeometry:
    """The convex hull of points as seen from above."""
    return shapely.LineString(np.vstack([points[:1, :2], points[:, :2]])).convex_hull


def transformed(points: NDArray[Any], transform: NDArray[Any]) -> Floats:
    return np.asarray(points @ transform[:3, :3].T + transform[:3, 3])
