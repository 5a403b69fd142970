"""A live PyBullet window that plays the recorded frames."""

import os
import sys
import time
from collections.abc import Iterable
from dataclasses import replace

from tablehand.envs.bullet import Bullet
from tablehand.envs.camera import FRONT
from tablehand.envs.motion import FRAMES_PER_SECOND, Snapshot
from tablehand.envs.room import build_room
from tablehand.envs.scene import SceneObject
from tablehand.envs.stage import Stage

# The window has a much wider field of view than the front camera, and so stands closer.
_VIEW = replace(FRONT, position=(0.95, 0.0, 1.3))


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


class Window:
    def __init__(self) -> None:
        self._bullet = Bullet(window=True)
        self._bullet.aim_window(_VIEW, distance=0.9)
        build_room(self._bullet)
        self._stage = Stage(self._bullet)

    def play(self, objects: tuple[SceneObject, ...], frames: Iterable[Snapshot]) -> None:
        for frame in frames:
            if not self._bullet.is_open():
                return
            due = time.monotonic() + 1 / FRAMES_PER_SECOND
            self._stage.show(objects, frame)
            time.sleep(max(0.0, due - time.monotonic()))

    def close(self) -> None:
        self._bullet.close()
