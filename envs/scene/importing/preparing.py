"""A mesh's file, brought to metres and Z up, laid to rest and cut into parts. The result is cached on disk."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import numpy as np
import trimesh

from tablehand.envs.scene.asset import MeshAsset, MeshError, packed_asset, read_asset
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.appearance import look_of
from tablehand.envs.scene.importing.collision import convex_parts_of
from tablehand.envs.scene.importing.reading import Sources, Surface, read_surfaces
from tablehand.envs.scene.importing.resting import resting_turn, steadiness
from tablehand.envs.scene.importing.settings import MAX_SIZE, MIN_SIZE, UNITS, UPS, MeshSettings
from tablehand.envs.scene.importing.urdf import read_urdf

# Raise it with any change to how a mesh is prepared, so that the cache is not used.
_REVISION = 1
_MIN_THICKNESS = 0.001
# Degrees of tipping.
_UNSTEADY, _STEADY = 10, 15


def prepare(path: Path, settings: MeshSettings, sources: Sources) -> MeshAsset:
    suffix = path.suffix.lower()
    surfaces = read_urdf(path, sources) if suffix == ".urdf" else read_surfaces(path, sources)
    # These two formats say which way is up.
    up = settings.up or {".glb": "y", ".urdf": "z"}.get(suffix)
    try:
        longest = float(np.ptp(np.vstack([each.triangles for each in surfaces]), axis=(0, 1)).max())
        matrix = np.array(UPS[up or "z"]).T * _metres_per_unit(longest, settings)
        surfaces = [replace(each, triangles=each.triangles @ matrix) for each in surfaces]
        key = _key(surfaces, is_up_known=bool(up))
        cached = _cache_folder() / f"{key}.npz"
        with suppress(OSError, MeshError):
            return read_asset(cached.read_bytes())
        data = _prepared(key, surfaces, is_up_known=bool(up))
    except MeshError as error:
        raise MeshError(f"{path} {error}") from None
    _keep(cached, data)
    return read_asset(data)


def _metres_per_unit(longest: float, settings: MeshSettings) -> float:
    if not longest:
        raise MeshError("has all its points in one place. Export it again.")
    if settings.size:
        return settings.size / 100 / longest
    # Between these two, a number could as well be centimetres or inches.
    guess = "m" if longest <= MAX_SIZE / 100 else "mm" if longest > MAX_SIZE else None
    if (unit := settings.units or guess) and MIN_SIZE <= round(100 * longest * UNITS[unit], 3) <= MAX_SIZE:
        return UNITS[unit]
    fitting = [name for name, metres in UNITS.items() if MIN_SIZE <= 100 * longest * metres <= MAX_SIZE]
    choices = "".join(f"units: {name} (for {100 * longest * UNITS[name]:.3g} cm), or " for name in fitting)
    raise MeshError(
        f"is {longest:.4g} {settings.units or 'units'} long, and a thing on the table must be {MIN_SIZE} to {MAX_SIZE} "
        f"cm. Set {choices}size: its longest side in cm."
    )


def _prepared(key: str, surfaces: Sequence[Surface], is_up_known: bool) -> bytes:
    corners = np.vstack([each.triangles for each in surfaces]).reshape(-1, 3)
    middle = corners.mean(axis=0)
    if np.ptp(corners @ np.linalg.eigh(np.cov(corners.T))[1][:, 0]) < _MIN_THICKNESS:
        raise MeshError(f"is flat. A thing must be at least {1000 * _MIN_THICKNESS:g} mm thick.")
    surfaces = [replace(each, triangles=each.triangles - middle) for each in surfaces]
    if not any(trimesh.triangles.area(each.triangles).sum() > 1e-8 for each in surfaces):
        raise MeshError("has only triangles with no area. Export it again.")
    look = look_of(surfaces)
    points = look.points - _centre_of_mass(trimesh.Trimesh(look.points, look.faces, process=False))
    if not is_up_known and steadiness(points) < _UNSTEADY and steadiness(points @ np.array(UPS["y"]).T) > _STEADY:
        raise MeshError("stands firmly with Y up, and not with Z up. Set up: y, or up: z to let it lie.")
    turn = resting_turn(points)
    points = turn.apply(points)
    mass_z = -float(points[:, 2].min() + points[:, 2].max()) / 2
    points[:, 2] += mass_z
    parts = convex_parts_of(trimesh.Trimesh(points, look.faces, process=False))
    return packed_asset(key, replace(look, points=points, normals=turn.apply(look.normals)), parts, mass_z)


def _centre_of_mass(mesh: trimesh.Trimesh) -> Floats:
    """That of the solid, or of the surface if it encloses none."""
    with np.errstate(all="ignore"):
        return np.array(mesh.center_mass if mesh.is_volume else mesh.centroid)


def _key(surfaces: Sequence[Surface], is_up_known: bool) -> str:
    digest = hashlib.sha256(f"{_REVISION} {is_up_known}".encode())
    for each in surfaces:
        for array in each.triangles, each.colors, each.uvs, each.image:
            digest.update(b"-" if array is None else (np.asarray(array, np.float32) + 0.0).tobytes())
    return digest.hexdigest()[:16]


def _cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tablehand"
    return Path(os.environ.get("TABLEHAND_CACHE") or usual) / "meshes"


def _keep(path: Path, data: bytes) -> None:
    """Write to the cache, if it can be written. Other processes may be writing the same file."""
    partial = path.with_name(f".partial-{uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
