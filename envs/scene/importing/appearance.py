"""Making surfaces into one mesh with one texture, light enough to draw in every frame."""

import math
from collections.abc import Sequence

import fast_simplification
import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from tablehand.envs.scene.asset import Look, MeshError
from tablehand.envs.scene.colors import COLORS
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.materials import TEXTURE_SIDE
from tablehand.envs.scene.importing.reading import Surface

Pixels = NDArray[np.uint8]

# With both of their sides, the most that the live window takes as one mesh is a little more.
_MAX_FACES = 17_000
_MAX_PLAIN_FACES = 4_000
_MAX_REPEATS = 16
# Neighbouring faces that meet at less than about 35 degrees are shaded as one curved surface.
_SMOOTH_COSINE = 0.82


def look_of(surfaces: Sequence[Surface]) -> Look:
    """Raises MeshError, with the end of a sentence about the file."""
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(np.vstack([surface.triangles for surface in surfaces])))
    colors = np.vstack([_face_colors(surface) for surface in surfaces])
    red, green, blue = np.rint(np.average(colors, axis=0, weights=mesh.area_faces)).astype(int).tolist()
    is_plain = not any(surface.image for surface in surfaces) and bool((colors == colors[0]).all())
    uvs = texture = None
    if len(colors) > (most := _MAX_PLAIN_FACES if is_plain else _MAX_FACES):
        # Decimation would tear a texture at its seams. A face is now about a pixel, so one colour for each will do.
        centres, mesh = KDTree(mesh.triangles_center), _decimated(mesh, most)
        surfaces = [Surface(mesh.triangles, colors[centres.query(mesh.triangles_center)[1]])]
    if not is_plain:
        uvs, texture = _atlas(surfaces)
    faces, is_kept = np.array(mesh.faces), mesh.area_faces > 1e-14
    normals = _corner_normals(mesh)
    # The rasteriser draws only the front of a face, and only a closed mesh tells which side that is.
    is_closed = mesh.is_watertight and mesh.is_winding_consistent
    sides = [1 if mesh.volume > 0 else -1] if is_closed else [1, -1]
    return Look(
        np.array(mesh.vertices),
        np.vstack([faces[is_kept, ::side] for side in sides]),
        np.vstack([side * normals[is_kept, ::side] for side in sides]).reshape(-1, 3),
        (red, green, blue),
        None if uvs is None else np.vstack([uvs[is_kept, ::side] for side in sides]).reshape(-1, 2),
        texture,
    )


def _face_colors(surface: Surface) -> Pixels:
    if surface.image and surface.uvs is not None:
        (width, height), (u, v) = surface.image.size, (surface.uvs.mean(axis=1) % 1).T
        rows, columns = ((1 - v) * (height - 1)).astype(int), (u * (width - 1)).astype(int)
        return np.asarray(np.asarray(surface.image)[rows, columns], np.uint8)
    plain = np.full((len(surface.triangles), 3), COLORS["silver"], np.uint8)
    return plain if surface.colors is None else surface.colors


def _decimated(mesh: trimesh.Trimesh, most: int) -> trimesh.Trimesh:
    # The library's thresholds suit a mesh of about unit size.
    points, faces = fast_simplification.simplify(mesh.vertices / mesh.scale, mesh.faces, target_count=most)
    if not 0 < len(faces) <= _MAX_FACES:
        raise MeshError(f"has too many loose pieces to be reduced to {_MAX_FACES:,} triangles. Join or decimate them.")
    return trimesh.Trimesh(points * mesh.scale, faces)


def _atlas(surfaces: Sequence[Surface]) -> tuple[Floats, Pixels]:
    """All the surfaces' images side by side, and each corner's place in that."""
    side = max(TEXTURE_SIDE // math.isqrt(sum(bool(surface.image) for surface in surfaces) or 1), 8)
    tiles = [_tile(surface, side) for surface in surfaces]
    width, height = sum(image.width for image, _ in tiles), max(image.height for image, _ in tiles)
    atlas, places, left = Image.new("RGB", (width, height)), [], 0
    for image, uvs in tiles:
        atlas.paste(image, (left, height - image.height))
        places.append((np.clip(uvs * image.size, 0.5, np.subtract(image.size, 0.5)) + np.array([left, 0])) / atlas.size)
        left += image.width
    return np.vstack(places), np.asarray(atlas)


def _tile(surface: Surface, side: int) -> tuple[Image.Image, Floats]:
    if surface.image and surface.uvs is not None:
        # A texture repeats beyond its edges, which the rasteriser does not do by itself.
        uvs = surface.uvs - np.floor(surface.uvs.min(axis=1, keepdims=True) + 1e-3)
        across, up = np.clip(np.ceil(uvs.max(axis=(0, 1)) - 1e-3), 1, _MAX_REPEATS).astype(int).tolist()
        image = Image.fromarray(np.tile(np.asarray(surface.image), (up, across, 1)))
        image.thumbnail((side, side))
        return image, uvs / (across, up)
    palette, index = np.unique(_face_colors(surface), axis=0, return_inverse=True)
    width = math.isqrt(len(palette)) + 1
    places = (np.column_stack(np.divmod(index.ravel(), width)[::-1]) + 0.5) / width
    return Image.fromarray(np.resize(palette, (width, width, 3))[::-1]), np.repeat(places[:, None], 3, axis=1)


def _corner_normals(mesh: trimesh.Trimesh) -> Floats:
    """At each corner of each face, the mean normal of the faces that meet it there smoothly."""
    count, flat = mesh.faces.size, np.repeat(mesh.face_normals, 3, axis=0)
    at_point = csr_array((np.ones(count), (np.arange(count), mesh.faces.ravel())))
    # The middle of a fan has too many faces to compare in pairs, and keeps each face's own normal.
    at_point = at_point[:, np.flatnonzero(at_point.sum(axis=0) <= 64)]
    corner, other = (at_point @ at_point.T).nonzero()
    is_smooth = (flat[corner] * flat[other]).sum(axis=1) > _SMOOTH_COSINE
    sums = 1e-3 * flat
    np.add.at(sums, corner[is_smooth], (flat * mesh.face_angles.reshape(-1, 1))[other[is_smooth]])
    sums[~sums.any(axis=1)] = 0, 0, 1
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True)).reshape(-1, 3, 3)
