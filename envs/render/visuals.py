"""The visual bodies of a scene's objects and of the arm, posed from a snapshot."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from tablehand.envs.render.parts import SPECK_MESH, Part, drawn_poses, is_flat, object_hulls, object_parts, specks
from tablehand.envs.render.rasterizer import Rasterizer
from tablehand.envs.robot.panda import ARM_JOINTS, FINGERS
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.scene.shapes import Shape
from tablehand.envs.sim.motion import Snapshot

_HIDDEN = (0.0, 0.0, -50.0, 0.0, 0.0, 0.0, 1.0)
# A shape, its scale and which of its meshes. A speck of dirt has no shape.
_Key = tuple[Shape | None, float, int]
_SPECK = (None, 1.0, 0)
# Users' meshes are large, and a task may draw each at a new scale. Past this many corners, the world starts afresh.
_MAX_CORNERS = 1_000_000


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
        self._parts: list[tuple[int, ...]] = []
        self._specks: list[tuple[int, tuple[float, ...]]] = []
        self.flat_bodies: list[int] = []
        self._corners = 0

    def show(self, objects: tuple[SceneObject, ...], snapshot: Snapshot) -> None:
        if objects != self._objects:
            self._set_scene(objects)
        if self._links:
            self.set_joint_positions(self._panda, ARM_JOINTS + FINGERS, snapshot.joints.tolist())
        for parts, pose in zip(self._parts, drawn_poses(objects, snapshot.poses).tolist(), strict=True):
            for body in parts:
                self.set_pose(body, pose)
        for (body, place), remains in zip(self._specks, snapshot.dirt, strict=True):
            self.set_pose(body, place if remains else _HIDDEN)

    def hulls(self, snapshot: Snapshot) -> list[tuple[Floats, bool]]:
        """The corners of each link and object on show, and whether it is solid."""
        poses = {link: np.array(self.pose(self._panda, link)) for link in self._links}
        links = [(self._links[link] @ rotation_of(pose).T + pose[:3], True) for link, pose in poses.items()]
        return links + object_hulls(self._objects, snapshot.poses)

    def bodies(self) -> list[tuple[int, ...]]:
        """The bodies that show each object, and then the arm's."""
        return [*self._parts, (self._panda,) if self._links else ()]

    def _set_scene(self, objects: tuple[SceneObject, ...]) -> None:
        if self._corners > _MAX_CORNERS:
            self._empty()
        for key, body in reversed(self._in_use):
            self.set_pose(body, _HIDDEN)
            self._spare[key].append(body)
        self._objects, self._in_use, self._parts, self._specks, self.flat_bodies = objects, [], [], [], []
        for item in objects:
            own = [self._body((item.geometry, item.scale, i), part) for i, part in enumerate(object_parts(item))]
            self._parts.append(tuple(own))
            if is_flat(item):
                self.flat_bodies += own
        for color, pose in specks(objects):
            body = self._body(_SPECK, Part(SPECK_MESH, color))
            self._specks.append((body, pose))
            self.flat_bodies.append(body)

    def _body(self, key: _Key, part: Part) -> int:
        body = self._spare[key].pop() if self._spare[key] else self._new_body(key[0], part)
        if isinstance(part.paint, tuple):
            self.set_color(body, part.paint)
        self._in_use.append((key, body))
        return body

    def _new_body(self, shape: Shape | None, part: Part) -> int:
        self._corners += len(part.mesh.vertices) if shape and shape.mesh else 0
        if isinstance(part.paint, tuple):
            return self.add_mesh(part.mesh)
        # PyBullet takes textures only from files.
        with TemporaryDirectory() as folder:
            Image.fromarray(part.paint).save(path := Path(folder) / "texture.png", compress_level=0)
            return self.add_mesh(part.mesh, texture=path)

    def _empty(self) -> None:
        self._call("resetSimulation")
        self._spare, self._in_use, self._corners = defaultdict(list), [], 0
        if self._links:
            self._panda = self.load_panda(visible=True)
