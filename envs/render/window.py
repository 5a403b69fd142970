"""A live PyBullet window that plays the recorded frames."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from tablehand.envs.render.parts import SPECK_MESH, Part, drawn_poses, object_parts, specks
from tablehand.envs.render.room import room_parts
from tablehand.envs.robot.panda import ARM_JOINTS, FINGERS
from tablehand.envs.scene.camera import FRONT
from tablehand.envs.scene.data import USUAL_ROOM, SceneObject
from tablehand.envs.sim.connection import Connection, pybullet
from tablehand.envs.sim.motion import FRAMES_PER_SECOND, Snapshot

# The window has a much wider field of view than the front camera, and so stands closer.
_VIEW = replace(FRONT, position=(0.95, 0.0, 1.3))
_DISTANCE = 0.9
_HIDDEN = (0.0, 0.0, -50.0, 0.0, 0.0, 0.0, 1.0)
# Users' meshes are large, and a task may draw each at a new scale. Past this many corners, the world starts afresh.
_MAX_CORNERS = 1_000_000


def has_display() -> bool:
    if sys.platform != "linux" or not os.environ.get("DISPLAY"):
        return sys.platform != "linux"
    return _opens_on(os.environ["DISPLAY"])


@cache
def _opens_on(display: str) -> bool:
    """Whether a window opens. Another process tries: on a dead display, or with no OpenGL, PyBullet would exit."""
    trial = "from tablehand.envs.sim.connection import Connection; Connection(window=True).close(); print('opened')"
    with suppress(subprocess.TimeoutExpired):
        return b"opened" in subprocess.run([sys.executable, "-c", trial], capture_output=True, timeout=60).stdout
    return False


class Window(Connection):
    """A PyBullet world that is only looked at. Tests without a display make one that is not `on_screen`."""

    def __init__(self, on_screen: bool = True) -> None:
        super().__init__(window=on_screen)
        # With the window's own shadows on, the room's wall would shade the table.
        for feature in pybullet.COV_ENABLE_GUI, pybullet.COV_ENABLE_SHADOWS:
            self._call("configureDebugVisualizer", feature, 0)
        target = _VIEW.position - _VIEW.axes[2] * _DISTANCE
        self._call("resetDebugVisualizerCamera", _DISTANCE, _VIEW.heading - 90, -_VIEW.pitch, target.tolist())
        self._start_afresh()

    def is_open(self) -> bool:
        return self.close.alive and bool(self._call("isConnected"))

    def play(self, objects: tuple[SceneObject, ...], frames: Sequence[Snapshot]) -> None:
        """Show frames in real time. Where drawing is slow, frames are left out, though never the last."""
        start = time.monotonic()
        for number, frame in enumerate(frames, start=1):
            if not self.is_open():
                return
            due = start + number / FRAMES_PER_SECOND
            if time.monotonic() < due or number == len(frames):
                self.show(objects, frame)
            time.sleep(max(0.0, due - time.monotonic()))

    def show(self, objects: tuple[SceneObject, ...], snapshot: Snapshot) -> None:
        if objects != self._objects:
            self._set_scene(objects)
        self.set_joint_positions(self._panda, ARM_JOINTS + FINGERS, snapshot.joints.tolist())
        for bodies, pose in zip(self.object_bodies, drawn_poses(objects, snapshot.poses).tolist(), strict=True):
            for body in bodies:
                self.set_pose(body, pose)
        for (body, pose), remains in zip(self._specks, snapshot.dirt, strict=True):
            self.set_pose(body, pose if remains else _HIDDEN)

    def _start_afresh(self) -> None:
        self._call("resetSimulation")
        self._panda = self.load_panda(visible=True)
        for part in room_parts(USUAL_ROOM):
            self._paint(self._add_mesh(part), part)
        self._objects: tuple[SceneObject, ...] | None = None
        # PyBullet never frees a mesh, so bodies wait under the floor for the next scene that needs their shape.
        self._spare: defaultdict[object, list[int]] = defaultdict(list)
        self._in_use: list[tuple[object, int]] = []
        self._corners = 0

    def _set_scene(self, objects: tuple[SceneObject, ...]) -> None:
        if self._corners > _MAX_CORNERS:
            self._start_afresh()
        for key, body in self._in_use:
            self.set_pose(body, _HIDDEN)
            self._spare[key].append(body)
        self._objects, self._in_use = objects, []
        self.object_bodies = [
            [self._body((item.geometry, item.scale, number), part) for number, part in enumerate(object_parts(item))]
            for item in objects
        ]
        self._specks = [(self._body("speck", Part(SPECK_MESH, color)), pose) for color, pose in specks(objects)]

    def _body(self, key: object, part: Part) -> int:
        """A body that shows a part. Parts with the same `key` have the same mesh and texture."""
        if not self._spare[key]:
            self._spare[key].append(self._add_mesh(part))
            self._corners += len(part.mesh.vertices)
        self._paint(body := self._spare[key].pop(), part)
        self._in_use.append((key, body))
        return body

    def _add_mesh(self, part: Part) -> int:
        mesh = part.mesh
        shape = self._call(
            "createVisualShape",
            pybullet.GEOM_MESH,
            vertices=mesh.vertices.tolist(),
            indices=list(range(len(mesh.vertices))),
            normals=mesh.normals.tolist(),
            uvs=(np.zeros((len(mesh.vertices), 2)) if mesh.uvs is None else mesh.uvs).tolist(),
        )
        body = int(self._call("createMultiBody", 0, -1, shape, (0, 0, 0), useMaximalCoordinates=True))
        if not isinstance(part.paint, tuple):
            # PyBullet takes textures only from files.
            with TemporaryDirectory() as folder:
                Image.fromarray(part.paint).save(path := Path(folder) / "texture.png", compress_level=0)
                self._call("changeVisualShape", body, -1, textureUniqueId=self._call("loadTexture", str(path)))
        return body

    def _paint(self, body: int, part: Part) -> None:
        color = part.paint if isinstance(part.paint, tuple) else (255, 255, 255)
        self._call("changeVisualShape", body, -1, rgbaColor=[*(channel / 255 for channel in color), 1])
