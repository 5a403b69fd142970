"""The visual bodies of a scene's objects and of the arm, posed from a snapshot."""

from collections import defaultdict

import numpy as np
import shapely

from tablehand.envs.render.rasterizer import Rasterizer
from tablehand.envs.scene import dirt
from tablehand.envs.scene.colors import Rgb, is_dark
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import TABLE_Z, Floats
from tablehand.envs.scene.meshes import Mesh, cap, visual_meshes
from tablehand.envs.scene.placement import rotation_of, world_hull
from tablehand.envs.scene.shapes import Shape
from tablehand.envs.sim.motion import Snapshot
from tablehand.envs.sim.panda import ARM_JOINTS, FINGERS

_HIDDEN = (0.0, 0.0, -50.0, 0.0, 0.0, 0.0, 1.0)
_SPECK_MESH = cap(shapely.Point(0, 0).buffer(0.0035, quad_segs=2), 0.0)
_DARK_DIRT, _LIGHT_DIRT = (62, 40, 22), (226, 212, 184)
# A shape, its scale and which of its two meshes. A speck of dirt has no shape.
_Key = tuple[Shape | None, float, int]
_SPECK = (None, 1.0, 0)
# Areas are drawn a little apart in height, so that overlapping ones do not flicker.
_AREA_LAYER = 5e-5


class Visuals(Rasterizer):
    """A world that shows one scene at a time, without the room."""

    def __init__(self, with_arm: bool = True, is_repeatable: bool = True, window: bool = False) -> None:
        super().__init__(window, is_repeatable)
        self._links: dict[int, Floats] = {}
        if with_arm:
            self._panda = self.load_panda(visible=True)
            self._links = {n: points for n in range(-1, 11) if len(points := self.link_points(self._panda, n))}
        self._objects: tuple[SceneObject, ...] = ()
        # PyBullet never frees a mesh, so bodies wait under the floor for the next scene that needs their shape.
        self._spare: defaultdict[_Key, list[int]] = defaultdict(list)
        self._in_use: list[tuple[_Key, int]] = []
        self._parts: list[tuple[int, int]] = []
        self._specks: list[tuple[int, tuple[float, ...]]] = []
        self.flat_bodies: list[int] = []

    def show(self, objects: tuple[SceneObject, ...], snapshot: Snapshot) -> None:
        if objects != self._objects:
            self._set_scene(objects)
        if self._links:
            self.set_joint_positions(self._panda, ARM_JOINTS + FINGERS, snapshot.joints.tolist())
        for index, (parts, pose) in enumerate(zip(self._parts, snapshot.poses.tolist(), strict=True)):
            if objects[index].geometry.kind == "area":
                pose[2] += index * _AREA_LAYER
            for body in parts:
                self.set_pose(body, pose)
        for (body, place), remains in zip(self._specks, snapshot.dirt, strict=True):
            self.set_pose(body, place if remains else _HIDDEN)

    def hulls(self, snapshot: Snapshot) -> list[tuple[Floats, bool]]:
        """The corners of each link and object on show, and whether it is solid."""
        poses = {link: np.array(self.pose(self._panda, link)) for link in self._links}
        links = [(self._links[link] @ rotation_of(pose).T + pose[:3], True) for link, pose in poses.items()]
        objects = zip(self._objects, snapshot.poses, strict=True)
        return links + [(world_hull(item, pose), item.geometry.kind != "area") for item, pose in objects]

    def bodies(self) -> list[tuple[int, ...]]:
        """The bodies that show each object, and then the arm's."""
        return [*self._parts, (self._panda,) if self._links else ()]

    def _set_scene(self, objects: tuple[SceneObject, ...]) -> None:
        for key, body in reversed(self._in_use):
            self.set_pose(body, _HIDDEN)
            self._spare[key].append(body)
        self._objects, self._in_use, self._parts, self._specks, self.flat_bodies = objects, [], [], [], []
        for item in objects:
            top, rest = (self._body((item.geometry, item.scale, i), tint) for i, tint in enumerate(_tints(item)))
            self._parts.append((top, rest))
            if item.geometry.kind == "area":
                self.flat_bodies += [top, rest]
        height = TABLE_Z + 0.0015 + len(objects) * _AREA_LAYER
        for (x, y), area in zip(*dirt.scatter(objects), strict=True):
            body = self._body(_SPECK, _LIGHT_DIRT if is_dark(objects[area].shade) else _DARK_DIRT)
            self._specks.append((body, (x, y, height, *_HIDDEN[3:])))
            self.flat_bodies.append(body)

    def _body(self, key: _Key, color: Rgb) -> int:
        shape, scale, part = key
        mesh = visual_meshes(shape)[part] if shape else _SPECK_MESH
        body = self._spare[key].pop() if self._spare[key] else self.add_mesh(Mesh(mesh.vertices * scale, mesh.normals))
        self.set_color(body, color)
        self._in_use.append((key, body))
        return body


def _tints(item: SceneObject) -> tuple[Rgb, Rgb]:
    """The colours of the top and the sides. On a dark object, shading alone would hide the top's outline."""
    color = item.shade
    if item.geometry.kind == "area":
        return color, color
    sheen = 0.22 if is_dark(color) else 0.08
    red, green, blue = np.rint(np.array(color) * (1 - sheen) + 255 * sheen).astype(int).tolist()
    return (red, green, blue), (round(0.9 * color[0]), round(0.9 * color[1]), round(0.9 * color[2]))
