"""Where a video is seen from."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tablehand.envs.robot.kinematics import forward
from tablehand.envs.scene.camera import FRONT, NEAR, Camera
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.grid import TABLE_Z, Floats, at_heights, to_point
from tablehand.envs.scene.placement import world_hull
from tablehand.envs.sim.motion import Snapshot

_TARGET, _DISTANCE, _PITCH = (0.13, 0.0, 0.98), 1.68, 27.0
# Degrees each way from the front. From further round, the arm would hide what it does.
_SWING = 60
# Where objects usually stand. Most episodes stay within it, and so are framed alike.
_USUAL = at_heights(np.array([to_point(cell) for cell in ((22, 8), (22, 91), (68, 8), (68, 91), (78, 50))]), TABLE_Z)
# Round the hand, from the point between its fingertips.
_HAND = np.array([(x, y, z) for x in (-0.03, 0.03) for y in (-0.1, 0.1) for z in (-0.12, 0.01)])
_MARGIN = math.radians(1.5)


class Cameras:
    """An episode's camera. A tall picture takes in all that a square one does, and a wide one closes in on the work."""

    def __init__(self, name: str, size: tuple[int, int], scene: Scene, motion: Sequence[Snapshot]) -> None:
        self._name, self._front = name, scene.camera
        self._size = width, height = size
        square = self._square(0)
        self._pitch, self._fov = square.pitch, square.fov
        if height > width:
            self._fov = 2 * math.degrees(math.atan(math.tan(math.radians(square.fov) / 2) * height / width))
        elif width > height and not square.roll:
            self._close_in(_subject(scene, motion))

    def at(self, progress: float) -> Camera:
        """When `progress` has gone from 0 to 1."""
        width, height = self._size
        return replace(self._square(progress), pitch=self._pitch, fov=self._fov, width=width, height=height)

    def _square(self, progress: float) -> Camera:
        if self._name == "front":
            return self._front
        heading = 90.0 if self._name == "side" else FRONT.heading - _SWING * math.cos(math.pi * progress)
        return Camera.looking_at(_TARGET, _DISTANCE, heading, _PITCH, FRONT.fov, FRONT.width)

    def _close_in(self, subject: Floats) -> None:
        """Tilt and zoom, once for the whole video, to leave out only what is above and below the subject."""
        cameras = {self._square(progress) for progress in np.linspace(0, 1, 13)}
        right, up, back = np.vstack([(subject - camera.position) @ camera.axes.T for camera in cameras]).T
        half, aspect = math.radians(self._fov) / 2, self._size[0] / self._size[1]
        angles = np.arctan2(up, -back)
        low, high = np.clip([angles.min() - _MARGIN, angles.max() + _MARGIN], -half, half).tolist()
        # Sideways it keeps the subject too, and all that a square picture has.
        across = max(math.tan(half), float((np.abs(right) / np.maximum(-back, NEAR)).max()) + 2 * _MARGIN)
        closer = min(max((high - low) / 2, math.atan(across / aspect)), half)
        tilt = min(max((low + high) / 2, closer - half), half - closer)
        self._pitch, self._fov = self._pitch - math.degrees(tilt), 2 * math.degrees(closer)


def _subject(scene: Scene, motion: Sequence[Snapshot]) -> Floats:
    """Points round wherever the hand and the objects go, above the table."""
    points = [_USUAL]
    for frame in [*motion[::3], motion[-1]]:
        tip, rotation = forward(frame.joints[:7])
        points += [tip + _HAND @ rotation.T, *map(world_hull, scene.objects, frame.poses)]
    return np.vstack([hull for hull in points if hull[:, 2].max() >= TABLE_Z])
