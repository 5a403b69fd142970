"""Reading the triangles, colours and textures of an OBJ, STL or GLB file."""

import io
import json
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray
from PIL import Image

from tablehand.documents import read_bytes
from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.grid import Floats
from tablehand.errors import InputError

MAX_FILE_BYTES = 64 * 2**20
MAX_TRIANGLES = 1_000_000
MAX_TEXTURE_SIDE = 8192
FORMATS = (".obj", ".stl", ".glb")
# A thing on the table is seldom 200 pixels wide.
TEXTURE_SIDE = 512
_BAD_POINT = re.compile(r"^v(?: |$)(?!(?:[-+.\deE]+ ){2}[-+.\deE]+(?: |$)).*", re.MULTILINE)
_BAD_FACE = re.compile(r"^f(?: |$)(?!(?:-?[1-9][-\d/]* ){2,}-?[1-9][-\d/]*$).*", re.MULTILINE)


@dataclass(frozen=True)
class Surface:
    """Triangles with an image and each corner's place in it, or with a colour for each, or with neither."""

    triangles: Floats
    colors: NDArray[np.uint8] | None = None
    uvs: Floats | None = None
    image: Image.Image | None = None


@dataclass
class Sources:
    """What reading one object has met: its files, the materials and textures that it could not use, its triangles."""

    files: list[Path] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)
    triangles: int = 0

    def read(self, path: Path) -> bytes:
        self.files.append(path)
        return read_bytes(path, "file", MAX_FILE_BYTES)

    def count(self, triangles: int, path: Path) -> None:
        self.triangles += triangles
        if self.triangles > MAX_TRIANGLES:
            raise MeshError(f"{path} has more than the limit of {MAX_TRIANGLES:,} triangles. Decimate it.")


def find_file(name: str, folder: Path) -> Path | None:
    """A file that another names. Such names are often from another computer, with its folders and letter case."""
    parts = PureWindowsPath(name.strip().strip('"')).parts
    if (exact := folder / name).is_file():
        return exact
    for start in range(len(parts)):
        path = folder
        for part in parts[start:]:
            entries = sorted(path.iterdir()) if path.is_dir() else []
            path = next((each for each in entries if each.name.lower() == part.lower()), path / part.strip("\\/"))
        if path.is_file():
            return path
    return None


def read_texture(name: str, folder: Path, sources: Sources) -> bytes | None:
    # In a material, options may stand before the name.
    path = find_file(name, folder) or find_file(re.sub(r"^(-\w+( ([-.\d]+|on|off))+ )+", "", name), folder)
    if path:
        with suppress(OSError, SyntaxError, InputError, Image.DecompressionBombError):
            shrunk(Image.open(io.BytesIO(sources.read(path))), path).save(file := io.BytesIO(), "BMP")
            return file.getvalue()
    sources.lacking.append(name)
    return None


def shrunk(image: Image.Image, path: Path) -> Image.Image:
    if max(image.size) > MAX_TEXTURE_SIDE:
        raise MeshError(f"{path} has a texture larger than the limit of {MAX_TEXTURE_SIDE} pixels a side. Shrink it.")
    image = image.convert("RGB")
    image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
    return image


def read_surfaces(path: Path, sources: Sources) -> list[Surface]:
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise MeshError(f"{path} is not an OBJ, STL, GLB or URDF file. Export it as one of those.")
    data = sources.read(path)
    if not data.strip():
        raise MeshError(f"{path} is empty. Export it again.")
    if data.startswith(b"version https://git-lfs"):
        raise MeshError(f"{path} is a Git LFS pointer, and not the mesh. Fetch it with: git lfs pull")
    try:
        with warnings.catch_warnings(action="ignore"):
            surfaces = _parse(data, suffix, path, sources)
    except MeshError:
        raise
    except Exception:  # A damaged file makes the parsers raise anything.
        raise MeshError(f"{path} is damaged, or is no {suffix[1:].upper()} file. Export it again.") from None
    if not surfaces:
        raise MeshError(f"{path} has no triangles: it is damaged, or has only points or lines. Export it as a surface.")
    if not all(np.isfinite(each.triangles).all() for each in surfaces):
        raise MeshError(f"{path} is damaged: some of its coordinates are not numbers. Export it again.")
    return surfaces


def _parse(data: bytes, suffix: str, path: Path, sources: Sources) -> list[Surface]:
    if suffix == ".glb" and re.search(rb'"extensionsRequired"\s*:[^\]]*(draco|meshopt)', data):
        raise MeshError(f"{path} is compressed with Draco or meshopt. Export it without compression.")
    is_binary_stl = len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
    if suffix == ".obj" or (suffix == ".stl" and not is_binary_stl):
        data = (text := _tidy(data)).encode()
        if suffix == ".obj" and (bad := _BAD_POINT.search(text) or _BAD_FACE.search(text)):
            line = text.count("\n", 0, bad.start()) + 1
            raise MeshError(f"{path} is damaged: line {line} is no whole point or face. Export it again.")
    resolver: Any = _Materials(path.parent, sources)
    scene = trimesh.load_scene(io.BytesIO(data), suffix[1:], resolver, process=False)
    surfaces = []
    for node in sorted(scene.graph.nodes_geometry, key=str):
        placement, name = scene.graph[node]
        if isinstance(mesh := scene.geometry[name], trimesh.Trimesh) and len(mesh.faces):
            sources.count(len(mesh.faces), path)
            surfaces.append(_surface(mesh, placement, path))
    return surfaces


def _tidy(data: bytes) -> str:
    """Text with plain line ends and spaces, and no comments, which is all that trimesh reads rightly."""
    text = data.decode(json.detect_encoding(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"(?m)(?:^|[ \t])#.*", "", text.replace("\\\n", " "))
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


class _Materials:
    """Gives trimesh the files that an OBJ names, and notes those that are lacking, of which trimesh says nothing."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        self._folder, self._sources = folder, sources

    def __getitem__(self, name: str) -> str:
        if not (path := find_file(name, self._folder)):
            self._sources.lacking.append(name)
            raise FileNotFoundError(name)
        self._folder = path.parent
        return _tidy(self._sources.read(path))

    def get(self, name: str) -> bytes | None:
        return read_texture(name, self._folder, self._sources)


def _surface(mesh: Any, placement: Floats, path: Path) -> Surface:
    triangles, visual = mesh.triangles @ placement[:3, :3].T + placement[:3, 3], mesh.visual
    if visual.kind in ("vertex", "face"):
        return Surface(triangles, np.asarray(visual.face_colors[:, :3]))
    material = getattr(visual, "material", None)
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    uvs = None if getattr(visual, "uv", None) is None else np.nan_to_num(visual.uv[mesh.faces][..., :2])
    # Where there are places and no image, trimesh makes up a grey one, which comes from no file.
    if image and not image.format:
        return Surface(triangles, None, uvs)
    if image and uvs is not None:
        return Surface(triangles, None, uvs, shrunk(image, path))
    color = getattr(material, "diffuse", None)
    if (linear := getattr(material, "baseColorFactor", None)) is not None:
        color = np.rint(255 * (linear / 255) ** (1 / 2.2))
    return Surface(triangles, None if color is None else np.tile(color[:3], (len(triangles), 1)).astype(np.uint8), uvs)
