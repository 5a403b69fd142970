"""What the readers of all formats share: the surfaces that they give, and the files that they read, within limits."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.grid import Floats
from tablehand.storage.documents import read_bytes

MAX_FILE_BYTES = 64 * 2**20
MAX_TOTAL_BYTES = 512 * 2**20
MAX_TRIANGLES = 1_000_000


@dataclass(frozen=True)
class Surface:
    """Triangles with an image and each corner's place in it, or with a colour for each, or with neither."""

    triangles: Floats
    colors: NDArray[np.uint8] | None = None
    uvs: Floats | None = None
    image: Image.Image | None = None

    def placed(self, matrix: Floats) -> "Surface":
        """The surface after a 4 by 4 transform."""
        return replace(self, triangles=self.triangles @ matrix[:3, :3].T + matrix[:3, 3])


@dataclass(frozen=True)
class Body:
    """A file's surfaces, and what it says of them: the axis that points up, the metres in a unit, the mass in kg."""

    surfaces: list[Surface]
    up: str | None = None
    unit: float = 1.0
    mass: float | None = None


@dataclass
class Sources:
    """What reading one object has met.

    `lacking` names the materials and textures that could not be used, and `notes` are sentences for the user.
    """

    files: dict[Path, bytes] = field(default_factory=dict)
    lacking: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    triangles: int = 0

    def read(self, path: Path) -> bytes:
        if path not in self.files:
            self.files[path] = read_bytes(path, "file", MAX_FILE_BYTES)
            if sum(map(len, self.files.values())) > MAX_TOTAL_BYTES:
                raise MeshError(f"{path} brings one object's files over the limit of {MAX_TOTAL_BYTES // 2**20} MB.")
        return self.files[path]

    def count(self, triangles: int, path: Path) -> None:
        self.triangles += triangles
        if self.triangles > MAX_TRIANGLES:
            raise MeshError(f"{path} has more than the limit of {MAX_TRIANGLES:,} triangles. Decimate it.")


def find_file(name: str, near: Sequence[Path], roots: Sequence[Path] = ()) -> Path | None:
    """A file that another names. Such names are often from another computer, with its folders and letter case.

    The longest end of the name that is in one of the folders wins. A bare file name is looked for only in `near`.
    """
    bare = re.sub(r"^\w+://", "", name.strip().strip('"'))
    for spelling in dict.fromkeys([bare, unquote(bare), name]):
        if os.path.isfile(exact := near[0] / spelling):  # noqa: PTH113  Path.is_file raises on a name that is too long.
            return exact
        parts = PureWindowsPath(spelling.lstrip("\\/")).parts[-32:]
        for start in range(len(parts)):
            for folder in [*near, *roots] if start < len(parts) - 1 else near:
                if path := _in_any_case(folder, parts[start:]):
                    return path
    return None


def _in_any_case(folder: Path, parts: Sequence[str]) -> Path | None:
    path = folder
    try:
        for part in parts:
            if (path / part.strip("\\/")).exists():
                path /= part.strip("\\/")
            else:
                path = min(entry for entry in path.iterdir() if entry.name.lower() == part.lower())
        return path if path.is_file() else None
    except (OSError, ValueError):
        return None
