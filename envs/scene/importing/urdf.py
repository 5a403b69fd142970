"""Reading a URDF file as one rigid thing: what its links show, with every joint at zero."""

import io
import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.reading import Sources, Surface, find_file, read_surfaces, read_texture
from tablehand.text import one_line

MAX_SHAPES = 256


def read_urdf(path: Path, sources: Sources) -> list[Surface]:
    data = sources.read(path)
    try:
        robot = fromstring(data.lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise MeshError(f"{path} is {f'not valid XML: {error}' if data.strip() else 'empty'}.") from None
    tag = "collision" if robot.find("link/visual") is None else "visual"
    shown = [(link, each) for link in robot.findall("link") for each in link.findall(tag)]
    if not 0 < len(shown) <= MAX_SHAPES:
        raise MeshError(f"{path} must have 1 to {MAX_SHAPES} <visual> or <collision> shapes, and has {len(shown)}.")
    joints = {each.get("link"): joint for joint in robot.findall("joint") for each in joint.findall("child")}
    surfaces = []
    for link, visual in shown:
        placement, name, passed = _origin(visual, path), link.get("name"), set()
        while name in joints:
            if name in passed:
                raise MeshError(f"{path} has joints that form a loop. Make them a tree.")
            passed.add(name)
            placement = _origin(joints[name], path) @ placement
            name = next((each.get("link") for each in joints[name].findall("parent")), "")
        for surface in _geometry(visual, path, sources):
            moved = replace(surface, triangles=surface.triangles @ placement[:3, :3].T + placement[:3, 3])
            surfaces.append(_painted(moved, _material(visual, robot), path, sources))
    return surfaces


def _numbers(element: Element | None, name: str, count: int, path: Path, default: float | None = None) -> Floats:
    text = None if element is None else element.get(name)
    if text is None and default is not None:
        return np.full(count, float(default))
    try:
        return np.asarray_chkfinite((text or "").split(), float).reshape(count)
    except ValueError:
        wanted = f"{count} numbers" if count > 1 else "a number"
        raise MeshError(f'{path}: {name}="{one_line(text or "", 60)}" must be {wanted}.') from None


def _origin(element: Element, path: Path) -> Floats:
    shift, angles = (_numbers(element.find("origin"), name, 3, path, default=0) for name in ("xyz", "rpy"))
    return np.vstack([np.column_stack([Rotation.from_euler("xyz", angles).as_matrix(), shift]), [0, 0, 0, 1]])


def _geometry(visual: Element, path: Path, sources: Sources) -> list[Surface]:
    shape = visual.find("geometry/*")
    if shape is None or shape.tag not in ("mesh", "box", "cylinder", "sphere"):
        raise MeshError(f"{path}: each <geometry> must hold a mesh, a box, a cylinder or a sphere.")
    if shape.tag == "mesh":
        name = re.sub(r"^\w+://", "", shape.get("filename", ""))
        # In a ROS package, the meshes are beside the folder of the URDF.
        if not (file := find_file(name, path.parent) or find_file(name, path.resolve().parent.parent)):
            raise MeshError(f"{path} names the mesh {one_line(name, 200)}, which is not there. Put it beside the URDF.")
        scale = _numbers(shape, "scale", 3, path, default=1)
        return [replace(each, triangles=each.triangles * scale) for each in read_surfaces(file, sources)]
    if shape.tag == "box":
        return [Surface(trimesh.creation.box().triangles * _numbers(shape, "size", 3, path))]
    (radius,) = _numbers(shape, "radius", 1, path)
    if shape.tag == "sphere":
        return [Surface(trimesh.creation.icosphere().triangles * radius)]
    return [Surface(trimesh.creation.cylinder(1, 1).triangles * [radius, radius, *_numbers(shape, "length", 1, path)])]


def _material(visual: Element, robot: Element) -> Element:
    """A visual's own material, or the one that it names."""
    own = visual.findall("material")
    named = [each for each in robot.iter("material") if own and each.get("name") == own[0].get("name")]
    return next((each for each in own + named if len(each)), Element("material"))


def _painted(surface: Surface, material: Element, path: Path, sources: Sources) -> Surface:
    """A mesh's own texture goes before the URDF's material, and that before the mesh's own colours."""
    texture, color = material.find("texture"), material.find("color")
    if surface.image:
        return surface
    name = "" if texture is None else re.sub(r"^\w+://", "", texture.get("filename", ""))
    if name and surface.uvs is not None and (data := read_texture(name, path.parent, sources)):
        return replace(surface, colors=None, image=Image.open(io.BytesIO(data)).convert("RGB"))
    if color is None:
        return surface
    rgb = np.rint(255 * _numbers(color, "rgba", 4, path)[:3].clip(0, 1)).astype(np.uint8)
    return replace(surface, colors=np.tile(rgb, (len(surface.triangles), 1)))
