"""Cutting a mesh into convex parts, which are all that the physics engine can move."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, KDTree, QhullError

from tablehand.envs.scene.convex import outermost
from tablehand.envs.scene.grid import Floats

_VHACD = {"maxConvexHulls": 32, "resolution": 200_000, "maxNumVerticesPerCH": 32, "maxRecursionDepth": 7}
# As shares of the mesh's size: the dent that one hull may cover, and the bumps that are levelled at the foot and top.
_DENT, _BUMP = 0.04, 0.012
_COMPASS = np.array([turn(np.arange(16) * np.pi / 8) for turn in (np.cos, np.sin)])


def convex_parts_of(mesh: trimesh.Trimesh) -> list[Floats]:
    """The corners of each part of a mesh that rests as it is."""
    points, size = np.array(mesh.vertices), mesh.extents.max()
    (_, _, bottom), (_, _, top) = mesh.bounds
    parts = [outermost(points)] if _is_nearly_convex(mesh) else _decomposed(mesh)
    # The parts follow the surface only roughly, and would rock where the thing itself stands firm.
    bump = min(_BUMP * size, (top - bottom) / 5)
    foot = points[points[:, 2] < bottom + bump]
    foot = foot[np.unique((foot[:, :2] @ _COMPASS).argmax(axis=0))]
    owners = np.array([KDTree(part).query(foot)[0] for part in parts]).argmin(axis=0)
    parts = [np.vstack([part, foot[owners == n]]) for n, part in enumerate(parts)]
    for z in (part[:, 2] for part in parts):
        z[z < bottom + bump], z[z > top - bump] = bottom, top
    return [corners for part in parts if len(corners := _solid_corners(part))]


def _is_nearly_convex(mesh: trimesh.Trimesh) -> bool:
    surface, hull = mesh.sample(30_000, seed=0), mesh.convex_hull.sample(2_000, seed=0)
    return bool(np.quantile(KDTree(surface).query(hull)[0], 0.99) < _DENT * mesh.extents.max())


def _decomposed(mesh: trimesh.Trimesh) -> list[Floats]:
    # On one thread, so that the same mesh always gives the same parts.
    parts = trimesh.decomposition.convex_decomposition(mesh, asyncACD=False, **_VHACD)
    return [np.array(part["vertices"], float) for part in parts]


def _solid_corners(points: Floats) -> Floats:
    """The corners of a part's hull, as they are stored. A part that has been levelled flat has none."""
    points = points.astype(np.float32).astype(float)
    try:
        hull = ConvexHull(points)
    except QhullError:
        return points[:0]
    return np.asarray(points[hull.vertices] if hull.volume > 1e-11 else points[:0])
