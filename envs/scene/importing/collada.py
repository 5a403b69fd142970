"""Reading a COLLADA file. It goes to pycollada directly, since trimesh drops its up axis and its emissive textures."""

import io
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import collada
import numpy as np
from PIL import Image

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.importing.materials import Paint, painted, read_texture
from tablehand.envs.scene.importing.reading import Body, Sources, Surface

MAX_NODES = 100_000
_UP_AXES = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}


def read_collada(data: bytes, path: Path, sources: Sources) -> Body:
    # pycollada would unpack an archive of any size.
    if is_zipfile(io.BytesIO(data)):
        raise MeshError(f"{path} is a ZIP archive. Unpack it.")
    document = _parsed(data)
    if _unbind_broken_materials(document):
        sources.notes.append(f"{path} has materials that cannot be read, and is drawn without them.")
        document.xmlnode.write(file := io.BytesIO())
        document = _parsed(file.getvalue())
    listed = document.xmlnode.findall("{*}library_geometries/{*}geometry/{*}mesh")
    is_misplaced = any(re.search("transform|geometry", str(error), re.IGNORECASE) for error in document.errors)
    if is_misplaced or len(document.geometries) < len(listed):
        raise MeshError(f"{path} is damaged: one of its meshes cannot be read or placed. Export it again.")
    texture = cache(lambda name: read_texture(name, path.parent, sources))
    surfaces = []
    for primitive in _primitives(document, path):
        if isinstance(primitive, collada.polylist.BoundPolylist):
            primitive = primitive.triangleset()
        if isinstance(primitive, collada.triangleset.BoundTriangleSet) and len(primitive):
            sources.count(len(primitive), path)
            surfaces.append(_surface(primitive, texture))
    up = document.xmlnode.findtext("{*}asset/{*}up_axis") or ""
    return Body(surfaces, _UP_AXES.get(up.strip()), document.assetInfo.unitmeter or 1.0)


def _parsed(data: bytes) -> Any:
    # Exporters leave broken lights and cameras, which do no harm.
    return collada.Collada(io.BytesIO(data), ignore=[collada.DaeError])


def _unbind_broken_materials(document: Any) -> bool:
    """Whether there were any. pycollada leaves out a whole mesh if one of its materials is broken."""
    found = False
    for bindings in document.xmlnode.findall(".//{*}bind_material/{*}technique_common"):
        for binding in bindings.findall("{*}instance_material"):
            if binding.get("target", "").removeprefix("#") not in document.materials:
                bindings.remove(binding)
                found = True
    return found


def _primitives(document: Any, path: Path) -> Iterator[Any]:
    """The scene's primitives, each in its place."""
    scene = document.scene or document.scenes[0]
    waiting = [(node, np.eye(4)) for node in scene.nodes]
    # Nodes can hold copies of one another, so that a few lines stand for billions.
    for _ in range(MAX_NODES):
        if not waiting:
            return
        node, matrix = waiting.pop()
        if isinstance(node, collada.scene.Node):
            waiting += [(child, matrix @ node.matrix) for child in node.children]
        elif isinstance(node, collada.scene.GeometryNode):
            for geometry in node.objects("geometry", matrix):
                yield from geometry.primitives()
    raise MeshError(f"{path} has more than the limit of {MAX_NODES:,} nodes. Join its parts.")


def _surface(primitive: Any, texture: Callable[[str], Image.Image | None]) -> Surface:
    triangles = np.asarray(primitive.vertex[primitive.vertex_index], float)
    uvs = None
    if primitive.texcoordset:
        uvs = np.nan_to_num(primitive.texcoordset[0][primitive.texcoord_indexset[0]][..., :2])
    if primitive.material is None:
        return Surface(triangles, None, uvs)

    def paint(value: Any) -> Paint:
        if isinstance(value, collada.material.Map):
            return Paint(image=texture(value.sampler.surface.image.path))
        return Paint(value)

    effect = primitive.material.effect
    return painted(triangles, uvs, paint(effect.diffuse), paint(effect.emission))
