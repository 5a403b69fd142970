"""A user's mesh once it is ready to use, and the one file in which the cache and a run keep it."""

import io
import re
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from tablehand.envs.scene.colors import Rgb
from tablehand.envs.scene.grid import Floats
from tablehand.errors import InputError

FORMAT_VERSION = 1
MAX_ASSET_BYTES = 16 * 2**20
ASSET_FILES = "mesh-" + "[0-9a-f]" * 16 + ".npz"


class MeshError(InputError):
    """A mesh's file cannot be used, in whatever scene."""


@dataclass(frozen=True)
class Look:
    """Triangles as they are drawn. `normals` and `uvs` have a row for each corner. `rgb` is the mean colour."""

    points: Floats
    faces: NDArray[np.int64]
    normals: Floats
    rgb: Rgb
    uvs: Floats | None = None
    texture: NDArray[np.uint8] | None = None


@dataclass(frozen=True)
class MeshAsset:
    """A mesh in metres, as it rests. Its centre of mass is on the Z axis, and the origin is at half its height.

    `key` is a hash of what it was made from, `data` is its file, and the hulls of `parts` are what collides.
    `mass` is in kilograms, at any scale, and is None where neither the file nor the scene gives one.
    """

    key: str
    data: bytes = field(compare=False, repr=False)
    look: Look = field(compare=False, repr=False)
    parts: tuple[Floats, ...] = field(compare=False, repr=False)
    mass_z: float = field(compare=False, repr=False)
    mass: float | None = field(compare=False, repr=False)

    @property
    def file_name(self) -> str:
        return f"mesh-{self.key}.npz"

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        # Each turn sends its scene to a worker, which then unpacks a mesh only once.
        return read_asset, (self.data,)


def packed_asset(key: str, look: Look, parts: list[Floats], mass_z: float, mass: float | None = None) -> bytes:
    is_textured = look.uvs is not None and look.texture is not None
    np.savez_compressed(
        file := io.BytesIO(),
        format_version=FORMAT_VERSION,
        key=key,
        points=look.points.astype(np.float32),
        faces=look.faces.astype(np.uint16),
        normals=np.rint(127 * look.normals).astype(np.int8),
        rgb=np.array(look.rgb, np.uint8),
        uvs=np.array(look.uvs if is_textured else (), np.float32),
        texture=np.array(look.texture if is_textured else (), np.uint8),
        parts=np.vstack(parts).astype(np.float32),
        part_ends=np.cumsum([len(part) for part in parts[:-1]], dtype=int),
        mass_z=mass_z,
        mass=mass or 0.0,
    )
    return file.getvalue()


@lru_cache(maxsize=64)
def read_asset(data: bytes) -> MeshAsset:
    """Raises MeshError, with the end of a sentence about the file."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_ASSET_BYTES:
                raise ValueError
        with np.load(io.BytesIO(data)) as stored:
            asset = None if stored["format_version"] > FORMAT_VERSION else _unpacked(data, dict(stored))
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error):
        raise MeshError("is damaged, or is not a run's copy of a mesh.") from None
    if asset is None:
        raise MeshError("was written by a newer tablehand. Upgrade to read it.")
    return asset


def _unpacked(data: bytes, stored: dict[str, NDArray[np.generic]]) -> MeshAsset:
    points, parts = (stored[name].astype(float).reshape(-1, 3) for name in ("points", "parts"))
    faces, key = stored["faces"].astype(np.uint16).astype(np.int64).reshape(-1, 3), str(stored["key"])
    # The key becomes a file's name.
    if not re.fullmatch("[0-9a-f]{16}", key) or faces.max() >= len(points) or not np.isfinite([*points, *parts]).all():
        raise ValueError
    red, green, blue = stored["rgb"].astype(np.uint8).tolist()
    uvs = texture = None
    if stored["texture"].size:
        uvs = stored["uvs"].astype(float).reshape(faces.size, 2)
        texture = stored["texture"].astype(np.uint8).reshape(len(stored["texture"]), -1, 3)
    normals = stored["normals"].astype(float).reshape(faces.size, 3) / 127
    look = Look(points, faces, normals, (red, green, blue), uvs, texture)
    if not 0 <= (mass := float(stored.get("mass", 0))) < np.inf:
        raise ValueError
    hulls = tuple(np.split(parts, stored["part_ends"].tolist()))
    return MeshAsset(key, data, look, hulls, float(stored["mass_z"]), mass or None)
