"""Reading a mesh file of any format. trimesh parses all but COLLADA."""

import io
import json
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image, PngImagePlugin
from trimesh.visual.material import PBRMaterial

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.collada import read_collada
from tablehand.envs.scene.importing.materials import IMAGE_ERRORS, Paint, find_texture, painted, read_texture, shrunk
from tablehand.envs.scene.importing.reading import Body, Sources, Surface, find_file
from tablehand.errors import InputError
from tablehand.text.escaping import one_line

FORMATS = {".obj": "OBJ", ".stl": "STL", ".ply": "PLY", ".glb": "GLB", ".gltf": "glTF", ".dae": "COLLADA"}
GLTF = (".glb", ".gltf")
# Older exporters write an edge as a face of two points.
_LOOSE_EDGE = re.compile(r"^f \S+ \S+\n", re.MULTILINE)
_BAD_POINT = re.compile(r"^v(?: |$)(?!(?:[-+.\deE]+ ){2}[-+.\deE]+(?: |$)).*", re.MULTILINE)
_BAD_FACE = re.compile(r"^f(?: |$)(?!(?:-?[1-9][-\d/]* ){2,}-?[1-9][-\d/]*$).*", re.MULTILINE)


def read_mesh_file(path: Path, sources: Sources) -> Body:
    if (suffix := path.suffix.lower()) not in FORMATS:
        advice = {".sdf": "Give the mesh that it names", ".xacro": "Make a URDF of it with xacro"}
        raise MeshError(
            f"{path} is not an {', '.join(FORMATS.values())} or URDF file. "
            f"{advice.get(suffix, 'Export it as one of those')}."
        )
    data = sources.read(path)
    if not data.strip():
        raise MeshError(f"{path} is empty. Export it again.")
    if data.startswith(b"version https://git-lfs"):
        raise MeshError(f"{path} is a Git LFS pointer, and not the mesh. Fetch it with: git lfs pull")
    try:
        with warnings.catch_warnings(action="ignore"):
            if suffix == ".dae":
                body = read_collada(data, path, sources)
            else:
                body = _read_with_trimesh(_checked(data, suffix, path), suffix, path, sources)
    except InputError:
        raise
    except Exception:  # A damaged file makes the parsers raise anything.
        raise MeshError(f"{path} is damaged, or is no {FORMATS[suffix]} file. Export it again.") from None
    if not body.surfaces:
        raise MeshError(f"{path} has no triangles: it is damaged, or has only points or lines. Export it as a surface.")
    if not all(np.isfinite(surface.triangles).all() for surface in body.surfaces):
        raise MeshError(f"{path} is damaged: some of its coordinates are not numbers. Export it again.")
    return body


def decoded(data: bytes) -> str:
    """A text file's content. A byte that is not Unicode can only be in a comment or a name, and is replaced."""
    return data.decode(json.detect_encoding(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def _checked(data: bytes, suffix: str, path: Path) -> bytes:
    """The file as trimesh reads it rightly. What trimesh would misread in silence is refused."""
    if suffix == ".gltf":
        data = json.dumps(json.loads(decoded(data))).encode()
    if suffix in GLTF and re.search(rb'"extensionsRequired"\s*:[^\]]*(draco|meshopt|basisu|quantization)', data):
        raise MeshError(f"{path} is compressed with Draco, meshopt or KTX2. Export it without compression.")
    is_binary_stl = len(data) == 84 + 50 * int.from_bytes(data[80:84], "little")
    if suffix == ".obj" or (suffix == ".stl" and not is_binary_stl):
        data = (text := _LOOSE_EDGE.sub("\n", _tidy(data))).encode()
        if suffix == ".obj" and (bad := _BAD_POINT.search(text) or _BAD_FACE.search(text)):
            line = text.count("\n", 0, bad.start()) + 1
            raise MeshError(f"{path} is damaged: line {line} is no whole point or face. Export it again.")
    return data


def _tidy(data: bytes) -> str:
    """Text with plain line ends and spaces, and no comments."""
    text = re.sub(r"(?m)(?:^|[ \t])#.*", "", decoded(data).replace("\\\n", " "))
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def _read_with_trimesh(data: bytes, suffix: str, path: Path, sources: Sources) -> Body:
    companions: Any = _Companions(path, sources)
    scene = trimesh.load_scene(io.BytesIO(data), suffix[1:], companions, process=False)
    surfaces = []
    for node in sorted(scene.graph.nodes_geometry, key=str):
        placement, name = scene.graph[node]
        if isinstance(mesh := scene.geometry[name], trimesh.Trimesh) and len(mesh.faces):
            sources.count(len(mesh.faces), path)
            surfaces.append(_surface(mesh, companions).placed(placement))
    return Body(surfaces, "y" if suffix in GLTF else None)


class _Companions:
    """Gives trimesh the files that a mesh names, and notes those that are lacking, of which trimesh says nothing."""

    def __init__(self, path: Path, sources: Sources) -> None:
        self._path, self._folder, self._sources = path, path.parent, sources
        self._textures: dict[int, Image.Image | None] = {}

    def __getitem__(self, name: str) -> str | bytes:
        """An OBJ's materials, or a glTF file's buffer or image."""
        is_gltf = self._path.suffix.lower() in GLTF
        if is_gltf and Path(name).suffix.lower() in Image.registered_extensions():
            return self.get(name)
        if not (path := find_file(name, [self._folder])):
            if not is_gltf:
                self._sources.lacking.append(name)
            raise MeshError(f"{self._path} needs {one_line(name, 200)}, which is not there. Put it beside the mesh.")
        if is_gltf:
            return self._sources.read(path)
        self._folder = path.parent
        return _tidy(self._sources.read(path))

    def get(self, name: str) -> bytes:
        """An image, or else a stand-in that holds its name. It is lacking only if `texture` is asked for it."""
        if path := find_texture(name, self._folder):
            with suppress(*IMAGE_ERRORS):
                Image.open(io.BytesIO(data := self._sources.read(path))).verify()
                return data
        (text := PngImagePlugin.PngInfo()).add_text("stands for", name)
        Image.new("RGB", (1, 1), "white").save(file := io.BytesIO(), "PNG", pnginfo=text)
        return file.getvalue()

    def texture(self, image: Image.Image | None) -> Image.Image | None:
        """The shrunk texture for one of trimesh's images."""
        if image is None:
            return None
        if id(image) not in self._textures:
            try:
                name = image.info.get("stands for")
                self._textures[id(image)] = self.named(name) if name else shrunk(image, self._path)
            except OSError:
                self._sources.lacking.append(Path(image.info.get("file_path", "one of its images")).name)
                self._textures[id(image)] = None
        return self._textures[id(image)]

    def named(self, name: str) -> Image.Image | None:
        return read_texture(name, self._folder, self._sources)


def _surface(mesh: Any, companions: _Companions) -> Surface:
    triangles, visual = np.asarray(mesh.triangles), mesh.visual
    if visual.kind in ("vertex", "face"):
        return Surface(triangles, np.asarray(visual.face_colors[:, :3]))
    material = getattr(visual, "material", None)
    uvs = None if getattr(visual, "uv", None) is None else np.nan_to_num(visual.uv[mesh.faces][..., :2])
    if isinstance(material, PBRMaterial):
        return painted(triangles, uvs, *_gltf_paints(mesh, companions))
    # Where there are places and no image, trimesh makes up a grey one, which comes from no file.
    if material is None or (material.image and not material.image.format):
        return Surface(triangles, None, uvs)
    if uvs is not None and (image := companions.texture(material.image)):
        return painted(triangles, uvs, Paint(image=image), Paint())
    glow = " ".join(np.atleast_1d(material.kwargs.get("map_ke", [])))
    if glow and uvs is not None and (image := companions.named(glow)):
        return painted(triangles, uvs, Paint(), Paint(image=image))
    return painted(triangles, uvs, Paint(material.diffuse / 255), Paint(material.kwargs.get("ke")))


def _gltf_paints(mesh: Any, companions: _Companions) -> tuple[Paint, Paint]:
    """What a glTF material reflects, and what it emits."""
    material = mesh.visual.material
    base = Paint(image=companions.texture(material.baseColorTexture))
    if material.baseColorFactor is not None:
        base = Paint(_on_screen(material.baseColorFactor / 255), base.image)
    if not base.image and (corners := mesh.visual.vertex_attributes.get("color")) is not None:
        # As trimesh gives them where there is no material.
        colors = trimesh.visual.to_rgba(corners)[mesh.faces].mean(axis=1) / 255
        base = Paint(colors if base.color is None else colors * base.color)
    if not np.any(material.emissiveFactor):
        return base, Paint()
    return base, Paint(_on_screen(material.emissiveFactor), companions.texture(material.emissiveTexture))


def _on_screen(linear: Floats) -> Floats:
    return np.asarray(np.power(linear, 1 / 2.2))
