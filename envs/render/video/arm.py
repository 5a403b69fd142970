"""The Panda's visual meshes, read from the files that PyBullet draws."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from tablehand.envs.render.rasterizer import PANDA_FOLDER, Rasterizer
from tablehand.envs.render.video.canvas import Body, packed
from tablehand.envs.scene.grid import Floats, turned_axes
from tablehand.envs.sim.panda import ARM_JOINTS, FINGERS


class Arm:
    """Each link that can be seen has a body, and a hull for its shadow, both about its centre of mass."""

    def __init__(self) -> None:
        self._world = Rasterizer()
        self._panda = self._world.load_panda(visible=False)
        links = enumerate(ElementTree.parse(PANDA_FOLDER / "panda.urdf").findall("link"), start=-1)
        # From the fingers to the base, which is mostly from near to far, so that less is shaded and then covered.
        self._links = {number: link for number, link in reversed(list(links)) if link.find("visual") is not None}
        with Image.open(PANDA_FOLDER / "meshes/visual/colors.png") as image:
            self._texture = packed(np.asarray(image))
        self.bodies = [self._body(link) for link in self._links.values()]
        self.hulls = [self._world.link_points(self._panda, number) for number in self._links]

    def poses(self, joints: Floats) -> Floats:
        self._world.set_joint_positions(self._panda, ARM_JOINTS + FINGERS, joints.tolist())
        return np.array([self._world.pose(self._panda, number) for number in self._links])

    def _body(self, link: ElementTree.Element) -> Body:
        def attribute(path: str, name: str) -> str:
            return next((found.attrib[name] for found in link.findall(path)), "0 0 0")

        file = PANDA_FOLDER / attribute("visual/geometry/mesh", "filename").removeprefix("package://")
        points, faces, normals, uvs = _read_obj(file)
        # The only visual that is not in its link's frame is the second finger, which is turned about Z.
        turn = np.eye(3)
        turn[:2, :2] = turned_axes(np.degrees(float(attribute("visual/origin", "rpy").split()[2])))
        centre = np.array(attribute("inertial/origin", "xyz").split(), float)
        texture = self._texture if uvs.any() else packed((255, 255, 255))
        return Body(points @ turn - centre, faces, normals @ turn, uvs, texture)


def _read_obj(path: Path) -> tuple[Floats, Floats, Floats, Floats]:
    """The points, the three points of each face, and each corner's normal and place in the texture."""
    text = path.read_text().replace("//", "/0/").replace("/", " ")

    def rows(kind: str, length: int) -> Floats:
        numbers = " ".join(re.findall(f"\n{kind} (.*)", text))
        return np.fromstring(numbers, int if kind == "f" else float, sep=" ").reshape(-1, length)

    point, uv, normal = rows("f", 3).astype(int).T
    normals, uvs = rows("vn", 3), np.vstack([[0, 0], rows("vt", 2)])
    return rows("v", 3), point.reshape(-1, 3) - 1, normals[normal - 1], uvs[uv]
