"""The Panda's links, read from the files that PyBullet draws."""

import math
import re
from contextlib import closing
from pathlib import Path
from xml.etree.ElementTree import Element, parse

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from tablehand.envs.render.rasterizer import PANDA_FOLDER, Rasterizer
from tablehand.envs.render.video.canvas import Body, packed
from tablehand.envs.render.video.kernels import Colors
from tablehand.envs.robot.panda import ARM_JOINTS, FINGERS
from tablehand.envs.scene.grid import ROBOT_BASE, Floats


class Arm:
    """Each link that can be seen has a body, and a hull for its shadow. Link `n` is PyBullet's `n - 1`."""

    def __init__(self) -> None:
        robot = parse(PANDA_FOLDER / "panda.urdf")
        links, joints = robot.findall("link"), robot.findall("joint")
        # From the fingers to the base, which is mostly from near to far, so that less is shaded and then covered.
        self._seen = [n for n, link in enumerate(links) if link.find("visual") is not None][::-1]
        names = [link.get("name") for link in links]
        self._parents = [names.index(_value(joint, "parent", "link")) for joint in joints]
        self._origins = [_origin(joint, "origin") for joint in joints]
        self._axes = [np.array(_value(joint, "axis", "xyz").split(), float) for joint in joints]
        with closing(Rasterizer()) as world:
            panda = world.load_panda(visible=False)
            centres = {n: _origin(links[n], "inertial/origin")[:3, 3] for n in self._seen}
            self.hulls = [world.link_points(panda, n - 1) + centre for n, centre in centres.items()]
        with Image.open(PANDA_FOLDER / "meshes/visual/colors.png") as image:
            texture = packed(np.asarray(image))
        self.bodies = [_body(links[n], texture) for n in self._seen]

    def placements(self, joints: Floats) -> Floats:
        frames, positions = [np.eye(4)], dict(zip(ARM_JOINTS + FINGERS, joints.tolist(), strict=True))
        frames[0][:3, 3] = ROBOT_BASE
        for joint, (parent, origin, axis) in enumerate(zip(self._parents, self._origins, self._axes, strict=True)):
            motion = np.eye(4)
            if joint in FINGERS:
                motion[:3, 3] = axis * positions[joint]
            elif joint in ARM_JOINTS:  # Each turns about its Z.
                cos, sin = math.cos(positions[joint]), math.sin(positions[joint])
                motion[:2, :2] = (cos, -sin), (sin, cos)
            frames.append(frames[parent] @ origin @ motion)
        return np.array(frames)[self._seen]


def _value(element: Element, path: str, name: str) -> str:
    return next((found.attrib[name] for found in element.findall(path)), "0 0 0")


def _origin(element: Element, path: str) -> Floats:
    shift, angles = (np.array(_value(element, path, name).split(), float) for name in ("xyz", "rpy"))
    return np.vstack([np.column_stack([Rotation.from_euler("xyz", angles).as_matrix(), shift]), [0, 0, 0, 1]])


def _body(link: Element, texture: Colors) -> Body:
    file = _value(link, "visual/geometry/mesh", "filename").removeprefix("package://")
    points, faces, normals, uvs = _read_obj(PANDA_FOLDER / file)
    origin = _origin(link, "visual/origin")
    turn, paint = origin[:3, :3].T, texture if uvs.any() else packed((255, 255, 255))
    return Body(points @ turn + origin[:3, 3], faces, normals @ turn, uvs, paint)


def _read_obj(path: Path) -> tuple[Floats, Floats, Floats, Floats]:
    """The points, the three points of each face, and each corner's normal and place in the texture."""
    text = path.read_text().replace("//", "/0/").replace("/", " ")

    def rows(kind: str, length: int) -> Floats:
        numbers = " ".join(re.findall(f"\n{kind} (.*)", text))
        return np.fromstring(numbers, int if kind == "f" else float, sep=" ").reshape(-1, length)

    point, uv, normal = rows("f", 3).astype(int).T
    normals, uvs = rows("vn", 3), np.vstack([[0, 0], rows("vt", 2)])
    return rows("v", 3), point.reshape(-1, 3) - 1, normals[normal - 1], uvs[uv]
