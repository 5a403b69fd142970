"""Soft shadows on the table top: the outlines of convex bodies, filled and blurred."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tablehand.envs.scene.camera import Camera, Light, snapped
from tablehand.envs.scene.grid import TABLE_MIDDLE, TABLE_Z, Floats
from tablehand.runtime.compiling import compiled

# For what is near the table and for what is high above it: darkness (0..255) and blur in metres.
_NEAR_SHADOW, _HIGH_SHADOW = (88, 0.003), (52, 0.012)
_HIGH_ABOVE = TABLE_Z + 0.1
_PASSES = 3


def cast_shadows(camera: Camera, light: Light, hulls: Iterable[Floats]) -> NDArray[np.uint8]:
    """How much a table with no edges is darkened at each pixel by convex bodies, given by their corners."""
    groups: dict[tuple[int, float], list[Floats]] = {}
    for corners in hulls:
        if corners[:, 2].max() > TABLE_Z:
            groups.setdefault(_HIGH_SHADOW if corners[:, 2].min() > _HIGH_ABOVE else _NEAR_SHADOW, []).append(corners)
    shadows = np.zeros((camera.height, camera.width), np.uint8)
    pixels_per_metre = camera.focal / math.dist(camera.position, TABLE_MIDDLE)
    for (darkness, blur_metres), bodies in groups.items():
        blur = float(snapped(blur_metres * pixels_per_metre))
        pixels = np.floor(camera.project(_on_table(np.vstack(bodies), light)))
        # Only the box round the shadows is blurred, which is a small part of the image.
        reach = [pixels.min(axis=0) - 3 * blur - 2, pixels.max(axis=0) + 3 * blur + 3]
        (left, top), (right, bottom) = np.clip(reach, 0, (camera.width, camera.height)).astype(int)
        if left < right and top < bottom:
            part = shadows[top:bottom, left:right]
            layer, ends = np.zeros(part.shape, np.float32), np.cumsum([len(corners) for corners in bodies])
            for outline in np.split(pixels - (left, top), ends[:-1]):
                _fill_hull(outline, layer)
            np.maximum(part, (_blurred(layer, blur) * round(darkness * light.shadow) + 0.5).astype(np.uint8), out=part)
    return shadows


def _on_table(corners: Floats, light: Light) -> Floats:
    """Where each corner's shadow falls."""
    heights = np.maximum(corners[:, 2:] - TABLE_Z, 0)
    points = corners - heights * np.divide(light.direction, light.direction[2])
    points[:, 2] = TABLE_Z
    return np.asarray(points)


def _blurred(layer: NDArray[np.float32], sigma: float) -> NDArray[np.float32]:
    """Running means, which together come close to a Gaussian at a cost that does not grow with its width."""
    variance = sigma * sigma / _PASSES
    radius = int((math.sqrt(12 * variance + 1) - 1) / 2)
    # The weight of the next row out, which makes up the rest of the variance.
    outer = (2 * radius + 1) * (radius * (radius + 1) - 3 * variance) / (6 * (variance - (radius + 1) ** 2))
    for _ in range(2):
        layer = layer.T.copy()
        for _ in range(_PASSES):
            source, layer = layer, np.empty_like(layer)
            _running_mean(source, radius, outer, np.zeros(layer.shape[1], np.float32), layer)
    return layer


@compiled
def _running_mean(
    source: NDArray[np.float32], radius: int, outer: float, sums: NDArray[np.float32], means: NDArray[np.float32]
) -> None:
    """Down the columns. The first and last rows go on beyond the edges."""
    last, width = len(source) - 1, len(sums)
    edge, scale = np.float32(outer), np.float32(1 / (2 * (radius + outer) + 1))
    for row in range(-radius - 1, radius):
        for column in range(width):
            sums[column] += source[min(max(row, 0), last), column]
    for row in range(last + 1):
        leaving, entering, ahead = max(row - radius - 1, 0), min(row + radius, last), min(row + radius + 1, last)
        for column in range(width):
            sums[column] += source[entering, column] - source[leaving, column]
            means[row, column] = (sums[column] + edge * (source[leaving, column] + source[ahead, column])) * scale


@compiled
def _fill_hull(points: Floats, layer: NDArray[np.float32]) -> None:
    """Set to 1 the convex hull of points with whole coordinates. Each row first notes where the outline crosses it."""
    height, width = layer.shape
    spans = np.empty((height, 2))
    for row in range(height):
        spans[row, 0], spans[row, 1] = width, -1
    first = 0
    for p in range(len(points)):
        if points[p, 0] < points[first, 0] or (points[p, 0] == points[first, 0] and points[p, 1] < points[first, 1]):
            first = p
    x, y = points[first, 0], points[first, 1]
    for _ in range(len(points)):
        # The next corner is the furthest of those that have all the other points on one side.
        dx = dy = 0.0
        for p in range(len(points)):
            px, py = points[p, 0] - x, points[p, 1] - y
            if dx * py < dy * px or (dx * py == dy * px and px * px + py * py > dx * dx + dy * dy):
                dx, dy = px, py
        for row in range(int(max(min(y, y + dy), 0.0)), int(min(max(y, y + dy) + 1, height))):
            crossing = x + (dx * (row - y) / dy if dy else 0.0)
            spans[row, 0], spans[row, 1] = min(spans[row, 0], crossing), max(spans[row, 1], crossing)
        x, y = x + dx, y + dy
        if x == points[first, 0] and y == points[first, 1]:
            break
    for row in range(height):
        for column in range(int(max(spans[row, 0] + 0.5, 0.0)), int(min(spans[row, 1] + 1.5, width))):
            layer[row, column] = 1
