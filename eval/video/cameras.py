"""Where a video is seen from."""

import math
from dataclasses import replace

from tablehand.envs.scene.camera import FRONT, Camera

_TARGET, _DISTANCE, _PITCH = (0.13, 0.0, 0.98), 1.68, 27.0
# Degrees each way from the front. From further round, the arm would hide what it does.
_SWING = 60


def camera_at(name: str, size: tuple[int, int], progress: float, front: Camera = FRONT) -> Camera:
    """A video's camera when `progress` has gone from 0 to 1. `front` is the scene's own camera.

    A picture of any shape takes in all that a square one does.
    """
    (width, height), fov = size, (front if name == "front" else FRONT).fov
    if height > width:
        fov = 2 * math.degrees(math.atan(math.tan(math.radians(fov) / 2) * height / width))
    heading = 90.0 if name == "side" else FRONT.heading - _SWING * math.cos(math.pi * progress)
    camera = front if name == "front" else Camera.looking_at(_TARGET, _DISTANCE, heading, _PITCH, fov, width)
    return replace(camera, fov=fov, width=width, height=height)
