"""Reading a URDF file as one rigid thing: what its links show, with every joint at zero.

It takes what PyBullet takes, such as commas between numbers, which the URDF libraries refuse.
"""

import os
import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.formats import GLTF, decoded, read_mesh_file
from tablehand.envs.scene.importing.materials import Paint, painted, read_texture
from tablehand.envs.scene.importing.reading import Body, Sources, Surface, find_file
from tablehand.envs.scene.importing.settings import UPS
from tablehand.text.escaping import one_line

MAX_SHAPES = 256
# A comment that is never closed is matched too, so that the search passes over the text only once.
_COMMENT_OR_DECLARATION = re.compile(r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)


def read_urdf(path: Path, sources: Sources) -> Body:
    robot = _parsed(path, sources)
    tag = "collision" if robot.find("link/visual") is None else "visual"
    shown = [(link, visual) for link in robot.findall("link") for visual in link.findall(tag)]
    if not 0 < len(shown) <= MAX_SHAPES:
        raise MeshError(f"{path} must have 1 to {MAX_SHAPES} <visual> or <collision> shapes, and has {len(shown)}.")
    joints = {child.get("link"): joint for joint in robot.findall("joint") for child in joint.findall("child")}
    surfaces, unpainted = [], []
    for link, visual in shown:
        placement, material = _link_placement(link, joints, path) @ _origin(visual, path), _material(visual, robot)
        for surface in _geometry(visual, path, sources):
            surfaces.append(_with_material(surface.placed(placement), material, path, sources))
        # The URDF's colour does all that a mesh's own material would have done.
        has_color = material.find("color") is not None
        unpainted += [name for name in sources.lacking if not (has_color and name.lower().endswith(".mtl"))]
        sources.lacking.clear()
    if unpainted:
        sources.notes.append(f"{path} is drawn without {_listed(unpainted)}: missing, damaged or too large.")
    if moving := [joint.get("name", "") for joint in joints.values() if joint.get("type") != "fixed"]:
        sources.notes.append(f"{path} is one rigid body here. These joints are frozen at zero: {_listed(moving)}.")
    return Body(surfaces, "z", mass=_mass(robot, path))


def _parsed(path: Path, sources: Sources) -> Element:
    text = decoded(sources.read(path))
    if not text.strip():
        raise MeshError(f"{path} is empty.")
    # Real files have a licence above their declaration, and "--" in comments. Errors keep their line numbers.
    text = _COMMENT_OR_DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
    before, end, _ = text.partition("</robot>")
    # ElementTree's own parser refuses a prefix that is not declared, as Drake's often is not.
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(before + end, True)
    except expat.ExpatError as error:
        raise MeshError(f"{path} is not valid XML: {error}.") from None
    robot = builder.close()
    if any(element.tag.startswith("xacro:") for element in robot.iter()):
        raise MeshError(f"{path} has xacro macros. Make a plain URDF of it with xacro.")
    return robot


def _listed(names: list[str]) -> str:
    return one_line(", ".join(dict.fromkeys(names)), 200)


def _mass(robot: Element, path: Path) -> float | None:
    """The mass of all links. To PyBullet a mass of 0 means a fixed body, and says nothing of its weight."""
    masses = [_numbers(mass, "value", 1, path, default=0)[0] for mass in robot.findall("link/inertial/mass")]
    if min(masses, default=0) < 0:
        raise MeshError(f"{path} has a link with a mass below 0. Correct it.")
    return float(sum(masses)) or None


def _numbers(element: Element | None, name: str, count: int, path: Path, default: float | None = None) -> Floats:
    text = "" if element is None else element.get(name, "")
    if not text.strip() and default is not None:
        return np.full(count, float(default))
    words = text.replace(",", " ").split()
    if name == "scale" and len(words) == 1:
        words *= count
    # Numbers to spare are passed over, but not where they may come from decimal commas.
    if "," not in text:
        words = words[:count]
    try:
        return np.asarray_chkfinite(words, float).reshape(count)
    except ValueError:
        wanted = f"{count} numbers" if count > 1 else "a number"
        raise MeshError(f'{path}: {name}="{one_line(text, 60)}" must be {wanted}.') from None


def _origin(element: Element, path: Path) -> Floats:
    shift, angles = (_numbers(element.find("origin"), name, 3, path, default=0) for name in ("xyz", "rpy"))
    return np.vstack([np.column_stack([Rotation.from_euler("xyz", angles).as_matrix(), shift]), [0, 0, 0, 1]])


def _link_placement(link: Element, joints: dict[str | None, Element], path: Path) -> Floats:
    placement, name, passed = np.eye(4), link.get("name"), set()
    while name in joints:
        if name in passed:
            raise MeshError(f"{path} has joints that form a loop. Make them a tree.")
        passed.add(name)
        placement = _origin(joints[name], path) @ placement
        name = next((parent.get("link") for parent in joints[name].findall("parent")), "")
    return placement


def _geometry(visual: Element, path: Path, sources: Sources) -> list[Surface]:
    shape = visual.find("geometry/*")
    if shape is None or shape.tag not in ("mesh", "box", "cylinder", "sphere", "capsule", "drake:capsule"):
        raise MeshError(f"{path}: each <geometry> must hold a mesh, a box, a cylinder, a sphere or a capsule.")
    if shape.tag == "mesh":
        return _mesh(shape, path, sources)
    if shape.tag == "box":
        return [Surface(trimesh.creation.box().triangles * _numbers(shape, "size", 3, path))]
    (radius,) = _numbers(shape, "radius", 1, path)
    if shape.tag == "sphere":
        return [Surface(trimesh.creation.icosphere().triangles * radius)]
    (length,) = _numbers(shape, "length", 1, path)
    if shape.tag == "cylinder":
        return [Surface(trimesh.creation.cylinder(1, 1).triangles * [radius, radius, length])]
    return [Surface(np.asarray(trimesh.creation.capsule(length, radius, count=[16, 16]).triangles))]


def _mesh(shape: Element, path: Path, sources: Sources) -> list[Surface]:
    name, folder = shape.get("filename", ""), path.resolve().parent
    # A package is one of the folders above the URDF, or is beside one, or is where ROS has it.
    packages = [Path(root) for root in os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep) if root]
    packages += [Path(root, "share") for root in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if root]
    if not (file := find_file(name, [path.parent, folder.parent], [*folder.parents, *packages])):
        raise MeshError(f"{path} names the mesh {one_line(name, 200)}, which is not there. Put it beside the URDF.")
    body = read_mesh_file(file, sources)
    # As in RViz and Drake, glTF is turned from Y up to Z up. As in RViz and Gazebo, COLLADA's up axis plays no part.
    turn = np.array(UPS["y" if file.suffix.lower() in GLTF else "z"]).T
    scale = body.unit * _numbers(shape, "scale", 3, path, default=1)
    return [replace(surface, triangles=surface.triangles @ turn * scale) for surface in body.surfaces]


def _material(visual: Element, robot: Element) -> Element:
    """A visual's own material, or the one that it names."""
    inline = visual.findall("material")
    named = [other for other in robot.iter("material") if inline and other.get("name") == inline[0].get("name")]
    return next((material for material in inline + named if len(material)), Element("material"))


def _with_material(surface: Surface, material: Element, path: Path, sources: Sources) -> Surface:
    """A mesh's own texture goes before the URDF's material, and that before the mesh's own colours."""
    texture, color = material.find("texture"), material.find("color")
    if surface.image:
        return surface
    name = "" if texture is None else texture.get("filename", "")
    if name and surface.uvs is not None and (image := read_texture(name, path.parent, sources)):
        return replace(surface, colors=None, image=image)
    if color is None:
        return surface
    return painted(surface.triangles, surface.uvs, Paint(_numbers(color, "rgba", 4, path)), Paint())
