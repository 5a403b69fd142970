"""A mesh's file, brought to metres and Z up, laid to rest and cut into parts. The result is cached on disk."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from tablehand.envs.scene.asset import MeshAsset, MeshError, packed_asset, read_asset
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.appearance import look_of
from tablehand.envs.scene.importing.collision import convex_parts_of
from tablehand.envs.scene.importing.formats import read_mesh_file
from tablehand.envs.scene.importing.reading import Sources, Surface
from tablehand.envs.scene.importing.resting import resting_turn
from tablehand.envs.scene.importing.settings import MAX_LIFTED_MASS, MIN_MASS, UPS, MeshSettings, metres_per_unit
from tablehand.envs.scene.importing.upright import choose_up
from tablehand.envs.scene.importing.urdf import read_urdf
from tablehand.storage.cache import cache_folder, keep

# Raise it with any change to how a mesh is prepared, so that the cache is not used.
_REVISION = 1
_MIN_THICKNESS = 0.001


def prepare(path: Path, settings: MeshSettings, sources: Sources) -> MeshAsset:
    body = read_urdf(path, sources) if path.suffix.lower() == ".urdf" else read_mesh_file(path, sources)
    triangles = np.vstack([surface.triangles for surface in body.surfaces])
    if mass := settings.mass or body.mass:
        mass = round(float(max(mass, MIN_MASS)), 6)
        if mass > MAX_LIFTED_MASS and not settings.mass:
            sources.notes.append(f"{path} weighs {mass:g} kg, which is too heavy to lift. To change that, set mass.")
    try:
        metres = metres_per_unit(float(np.ptp(triangles, axis=(0, 1)).max()), body.unit, settings)
        _check_solid(triangles * metres)
        up, doubt = (settings.up, None) if settings.up else choose_up(triangles * metres, body.up, path)
        sources.notes += [doubt] if doubt else []
        matrix = np.array(UPS[up]).T * metres
        surfaces = [replace(surface, triangles=surface.triangles @ matrix) for surface in body.surfaces]
        key = _key(surfaces, mass, is_up_given=bool(settings.up or body.up))
        cached = cache_folder() / "meshes" / f"{key}.npz"
        with suppress(OSError, MeshError):
            return read_asset(cached.read_bytes())
        data = _prepared(key, surfaces, mass)
    except MeshError as error:
        raise MeshError(f"{path} {error}") from None
    keep(cached, data)
    return read_asset(data)


def _check_solid(triangles: Floats) -> None:
    corners = triangles.reshape(-1, 3)
    if np.ptp(corners @ np.linalg.eigh(np.cov(corners.T))[1][:, 0]) < _MIN_THICKNESS:
        raise MeshError(f"is flat. A thing must be at least {1000 * _MIN_THICKNESS:g} mm thick.")
    if trimesh.triangles.area(triangles).sum() <= 1e-8:
        raise MeshError("has only triangles with no area. Export it again.")


def _prepared(key: str, surfaces: Sequence[Surface], mass: float | None) -> bytes:
    middle = np.vstack([surface.triangles for surface in surfaces]).reshape(-1, 3).mean(axis=0)
    look = look_of([replace(surface, triangles=surface.triangles - middle) for surface in surfaces])
    points = look.points - _centre_of_mass(trimesh.Trimesh(look.points, look.faces, process=False))
    turn = resting_turn(points)
    points = turn.apply(points)
    mass_z = -float(points[:, 2].min() + points[:, 2].max()) / 2
    points[:, 2] += mass_z
    parts = convex_parts_of(trimesh.Trimesh(points, look.faces, process=False))
    return packed_asset(key, replace(look, points=points, normals=turn.apply(look.normals)), parts, mass_z, mass)


def _centre_of_mass(mesh: trimesh.Trimesh) -> Floats:
    """That of the solid, or of the surface if it encloses none."""
    with np.errstate(all="ignore"):
        return np.array(mesh.center_mass if mesh.is_volume else mesh.centroid)


def _key(surfaces: Sequence[Surface], mass: float | None, is_up_given: bool) -> str:
    """Stored scenes name a mesh by this hash, so the same mesh must keep it."""
    digest = hashlib.sha256(f"{_REVISION} {is_up_given}{mass or ''}".encode())
    for surface in surfaces:
        for array in surface.triangles, surface.colors, surface.uvs, surface.image:
            digest.update(b"-" if array is None else (np.asarray(array, np.float32) + 0.0).tobytes())
    return digest.hexdigest()[:16]
