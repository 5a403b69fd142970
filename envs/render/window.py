"""A live PyBullet window that plays the recorded frames."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from tablehand.envs.render.room import build_room
from tablehand.envs.render.visuals import Visuals
from tablehand.envs.scene.camera import FRONT
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.sim.motion import FRAMES_PER_SECOND, Snapshot

# The window has a much wider field of view than the front camera, and so stands closer.
_VIEW = replace(FRONT, position=(0.95, 0.0, 1.3))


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


class Window(Visuals):
    def __init__(self) -> None:
        super().__init__(window=True)
        self.aim_window(_VIEW, distance=0.9)
        build_room(self)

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
