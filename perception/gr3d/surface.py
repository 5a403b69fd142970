"""The supporting surface, and the axes that stand on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from tablehand.errors import InputError
from tablehand.perception.gr3d.view import View, outline_of, transformed
from tablehand.perception.gr3d.voxels import components
from tablehand.projection import Floats

_SAMPLE, _TRIES, _MIN_POINTS = 6000, 300, 200
# Of the median depth.
_TOLERANCE = 0.005
_MIN_SHARE = 0.15
_OUTLINE_CELL, _OUTLINE_POINTS = 0.02, 200_000
_RECTANGULAR = 0.93
# In square metres, and in metres from the cameras.
_LARGEST_TABLE, _FARTHEST_TABLE = 4.0, 2.0
_ON_TABLE = 0.5


class NoSurface(InputError):
    """The views show no plane that could be a table, or a floor."""


@dataclass(frozen=True)
class Surface:
    """A table's plane, or a room's floor. `roughness` is the scatter of its points about it.

    `from_world` takes the cameras' world to axes with the surface at Z = 0, in which `outline` is given.
    """

    from_world: Floats
    outline: shapely.Polygon
    roughness: float
    is_floor: bool = False

    @property
    def kind(self) -> str:
        return "floor" if self.is_floor else "table"

    @property
    def clearance(self) -> float:
        """The height above which a point is not the surface."""
        return max(0.025 if self.is_floor else 0.006, 4 * self.roughness)


def find_surface(views: Sequence[View]) -> Surface:
    """The plane that fills most of the middle of the pictures."""
    points, centrality, depths = _sampled(views, _OUTLINE_POINTS)
    if len(points) < _MIN_POINTS:
        raise NoSurface(f"only {len(points)} pixels have a depth, which is too few to find a supporting plane")
    random, tolerance = np.random.default_rng(0), _TOLERANCE * float(np.median(depths))
    sample = points[random.choice(len(points), _SAMPLE, p=centrality / centrality.sum())]
    centre, normal = _plane(sample, tolerance, random)
    heights = (sample - centre) @ normal
    if (np.abs(heights) < tolerance).mean() < _MIN_SHARE:
        raise NoSurface(f"there is no supporting plane: none holds {_MIN_SHARE:.0%} of the points")
    roughness = 1.48 * float(np.median(np.abs(heights[np.abs(heights) < 2 * tolerance])))
    normal *= np.sign(np.median([(view.position - centre) @ normal for view in views])) or 1
    level = axes_on(centre, normal, views[0].pose[:3, 0])
    local = transformed(points, level)
    is_on = np.abs(local[:, 2]) < max(tolerance, 2.5 * roughness)
    outline = _outline(local[is_on, :2], centrality[is_on])
    turn = _squared_up(outline)
    corners = transformed(shapely.get_coordinates(shapely.force_3d(outline), include_z=True), turn)
    return Surface(turn @ level, shapely.Polygon(corners[:, :2]), roughness)


def is_table(surface: Surface, views: Sequence[View]) -> bool:
    """Whether the views are of this surface and what is on it, rather than of a room that has it."""
    # A wall faces the bottom of a picture, if anything, and a table mostly does not.
    faces_up = np.mean([-view.pose[:3, 1] @ surface.from_world[2, :3] for view in views]) > -0.2
    return bool(faces_up) and fills_the_views(surface, views)


def fills_the_views(surface: Surface, views: Sequence[View]) -> bool:
    """Whether the surface is as small and near as a table, and fills the pictures together with what is on it."""
    points, centrality, depths = _sampled(views, _SAMPLE)
    local, distance = transformed(points, surface.from_world), float(np.median(depths))
    is_on = (local[:, 2] > -2 * surface.clearance) & (local[:, 2] < 0.4 * distance)
    is_on &= shapely.contains_xy(surface.outline.buffer(surface.clearance), local[:, :2])
    is_main = np.average(is_on, weights=centrality) > _ON_TABLE
    return bool(is_main and surface.outline.area < _LARGEST_TABLE and np.median(depths[is_on]) < _FARTHEST_TABLE)


def _sampled(views: Sequence[View], most: int) -> tuple[Floats, Floats, Floats]:
    stride = max(1, round((sum(view.depth.size for view in views) / most) ** 0.5))
    points, centrality, depths = [], [], []
    for view in views:
        usable = view.usable[::stride, ::stride]
        down, across = np.meshgrid(*(np.linspace(-1, 1, size) for size in usable.shape), indexing="ij")
        points.append(view.points[::stride, ::stride][usable])
        centrality.append(np.exp(-2 * (down**2 + across**2))[usable])
        depths.append(view.depth[::stride, ::stride][usable])
    return np.vstack(points).astype(float), np.concatenate(centrality), np.concatenate(depths)


def _plane(points: Floats, tolerance: float, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A point and the normal of the best plane, by RANSAC and then least squares."""
    first, second, third = points[random.integers(len(points), size=(3, _TRIES))]
    normals = np.cross(second - first, third - first)
    sizes = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(sizes, 1e-12)[:, None]
    support = (np.abs(points @ normals.T - (first * normals).sum(axis=1)) < tolerance).sum(axis=0) * (sizes > 1e-12)
    centre, normal = first[support.argmax()], normals[support.argmax()]
    for _ in range(3):
        near = points[np.abs((points - centre) @ normal) <= tolerance]
        centre = near.mean(axis=0)
        normal = np.linalg.eigh((near - centre).T @ (near - centre))[1][:, 0]
    return centre, normal


def axes_on(origin: Floats, up: Floats, right: Floats) -> Floats:
    across = right - (right @ up) * up
    if np.linalg.norm(across) < 0.1:  # The camera lies on its side.
        across = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    across /= np.linalg.norm(across)
    transform = np.eye(4)
    transform[:3, :3] = across, np.cross(up, across), up
    transform[:3, 3] = -transform[:3, :3] @ origin
    return transform


def _outline(points: Floats, weights: Floats) -> shapely.Polygon:
    """The surface's outline: convex, since objects hide its edge, and without other furniture in the same plane."""
    parts = components(np.floor(points / _OUTLINE_CELL).astype(np.int64))
    largest = points[parts == np.bincount(parts, weights).argmax()]
    hull = outline_of(largest).simplify(0.004)
    if not isinstance(hull, shapely.Polygon):
        raise NoSurface("there is no supporting plane: the points lie along a line")
    return hull


def _squared_up(outline: shapely.Polygon) -> Floats:
    """Puts the origin in the middle and, if the outline is a rectangle, turns the axes to its nearest edges."""
    rectangle = shapely.oriented_envelope(outline)
    side = np.diff(shapely.get_coordinates(rectangle)[:2], axis=0)[0]
    angle = (np.arctan2(side[1], side[0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    angle *= outline.area > _RECTANGULAR * rectangle.area
    middle = np.append(shapely.get_coordinates(outline.centroid), 0)
    return axes_on(middle, np.array([0.0, 0.0, 1.0]), np.array([np.cos(angle), np.sin(angle), 0.0]))
