"""A connection to PyBullet, and the calls that both physics and drawing make."""

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from tablehand.envs.scene.grid import ROBOT_BASE
from tablehand.envs.sim.panda_files import URDF, urdf_for_physics

# A second thread would save the null device as the output to go back to.
_silencing = threading.RLock()


@contextmanager
def _silenced() -> Iterator[None]:
    """Discard stdout and stderr. PyBullet prints from C, so the file descriptors themselves are redirected."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    with _silencing, Path(os.devnull).open("w") as nowhere:
        saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
        try:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
        finally:
            with suppress(OSError, TypeError):  # Windows has no C library by this name.
                ctypes.CDLL(None).fflush(None)
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)


with _silenced():
    import pybullet as pybullet  # Exported, since importing it anywhere else would print its banner.


class Connection:
    """One PyBullet world. A pose is a position followed by a quaternion (x, y, z, w)."""

    def __init__(self, window: bool = False) -> None:
        # Only a window prints. Silence would also swallow what other threads print meanwhile.
        with _silenced() if window else nullcontext():
            self.client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self.client, window)

    def _call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return getattr(pybullet, name)(*args, physicsClientId=self.client, **kwargs)

    def load_panda(self, visible: bool) -> int:
        # The visual meshes take ten times as long to load as all the rest.
        flags = 0 if visible else pybullet.URDF_IGNORE_VISUAL_SHAPES
        with nullcontext(URDF) if visible else urdf_for_physics() as urdf:
            return int(self._call("loadURDF", str(urdf), ROBOT_BASE, useFixedBase=True, flags=flags))

    def pose(self, body: int, link: int = -1) -> tuple[float, ...]:
        """The pose of the centre of mass of a body's base, or of one of its links."""
        if link == -1:
            position, orientation = self._call("getBasePositionAndOrientation", body)
        else:
            position, orientation = self._call("getLinkState", body, link, computeForwardKinematics=True)[:2]
        return (*position, *orientation)

    def set_pose(self, body: int, pose: Sequence[float]) -> None:
        self._call("resetBasePositionAndOrientation", body, pose[:3], pose[3:])

    def set_joint_positions(self, body: int, joints: Sequence[int], positions: Sequence[float]) -> None:
        for joint, position in zip(joints, positions, strict=True):
            self._call("resetJointState", body, joint, position)


def _disconnect(client: int, window: bool) -> None:
    # The user may have closed the window already.
    with suppress(pybullet.error), _silenced() if window else nullcontext():
        pybullet.disconnect(client)
