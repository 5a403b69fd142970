"""Triangle meshes and convex parts, generated from the prisms of a shape."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from tablehand.envs.scene.grid import Floats, at_heights
from tablehand.envs.scene.shapes import Prism, Shape

# Neighbouring walls that meet at less than about 25 degrees are shaded as one curved surface.
_SMOOTH_COSINE = 0.9
# In metres, how far a convex part may reach beyond the shape that is drawn.
_HULL_SLACK = 0.001
# Without a gap, the inner walls of two like pieces that are stacked square press on each other, and the pieces stick.
_PART_GAP = 0.0002


@dataclass(frozen=True)
class Mesh:
    """A triangle mesh. Every three rows are one triangle, anticlockwise as seen from outside."""

    vertices: Floats
    normals: Floats
    uvs: Floats | None = None


def _triangles(outline: Polygon) -> list[Floats]:
    triangles = shapely.orient_polygons(shapely.get_parts(shapely.constrained_delaunay_triangles(outline)))
    return [shapely.get_coordinates(triangle)[:3] for triangle in triangles]


def cap(outline: Polygon, z: float, facing_up: bool = True) -> Mesh:
    vertices = at_heights(np.vstack(_triangles(outline)), z)
    side = 1 if facing_up else -1
    return Mesh(vertices[::side], np.tile([0.0, 0.0, side], (len(vertices), 1)))


def walls(outline: Polygon, bottom: float, top: float) -> Mesh:
    vertices, normals = [], []
    for ring in shapely.get_rings(shapely.orient_polygons(outline)):
        corners = shapely.get_coordinates(ring)
        edges = np.diff(corners, axis=0)
        outward = edges[:, ::-1] * [1, -1] / np.linalg.norm(edges, axis=1, keepdims=True)
        for i, normal in enumerate(outward):
            neighbours = outward[i - 1], outward[(i + 1) % len(outward)]
            ends = [(normal + other) / 2 if normal @ other > _SMOOTH_COSINE else normal for other in neighbours]
            for end, z in ((0, bottom), (1, bottom), (1, top), (0, bottom), (1, top), (0, top)):
                vertices.append([*corners[i + end], z])
                normals.append([*ends[end], 0.0])
    return Mesh(np.array(vertices), np.array(normals))


@cache
def visual_meshes(shape: Shape) -> tuple[Mesh, ...]:
    """The top face and all the rest, about the shape's centre. The top is tinted apart, to show the outline."""
    if shape.mesh:
        look = shape.mesh.look
        return (Mesh(look.points[look.faces.ravel()], look.normals, look.uvs),)
    half = shape.height / 2
    *lower, highest = shape.prisms
    rest = [cap(shape.footprint, -half, facing_up=False)]
    rest += [walls(prism.outline, prism.bottom - half, prism.top - half) for prism in shape.prisms]
    rest += [cap(prism.outline, prism.top - half) for prism in lower[:1]]
    vertices, normals = np.vstack([mesh.vertices for mesh in rest]), np.vstack([mesh.normals for mesh in rest])
    return cap(highest.outline, half), Mesh(vertices, normals)


@cache
def convex_parts(shape: Shape, interlocks: bool) -> tuple[Floats, ...]:
    """Point sets, about the shape's centre, whose hulls together fill it, and its notches too unless it interlocks."""
    if shape.mesh:
        return shape.mesh.parts
    half = shape.height / 2
    return tuple(
        at_heights(outline, prism.bottom - half, prism.top - half)
        for prism in shape.prisms
        for outline in _convex_outlines(prism, interlocks)
    )


def _convex_outlines(prism: Prism, interlocks: bool) -> list[Floats]:
    if prism.outline.interiors:
        return _triangles(prism.outline)
    parts = _nearly_convex(prism.outline) if interlocks else [prism.outline]
    return [shapely.get_coordinates(part.convex_hull)[:-1] for part in parts]


def _nearly_convex(outline: Polygon) -> list[BaseGeometry]:
    """Triangles, joined while their hull stays close to the outline: each part costs time in every physics step."""
    allowed = outline.buffer(_HULL_SLACK)
    if allowed.covers(outline.convex_hull):
        return [outline]
    parts: list[BaseGeometry] = list(map(Polygon, _triangles(outline)))
    while True:
        joins = [(a, b) for a, b in combinations(parts, 2) if a.intersection(b).length]
        joins = [(a, b) for a, b in joins if allowed.covers(a.union(b).convex_hull)]
        if not joins:
            return [part.convex_hull.buffer(-_PART_GAP, join_style="mitre") for part in parts]
        first, second = min(joins, key=lambda pair: pair[0].area + pair[1].area)
        parts = [*(part for part in parts if part not in (first, second)), first.union(second)]
