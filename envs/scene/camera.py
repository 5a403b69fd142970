"""A scene's camera and its light."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tablehand.envs.scene.grid import Floats
from tablehand.projection import project

NEAR, FAR = 0.05, 12.0


@dataclass(frozen=True)
class Camera:
    """A pinhole camera with square pixels. Its position is in metres, and its angles are in degrees.

    `heading` is about Z from +X, `pitch` below the horizon, `fov` from top to bottom, and `roll` anticlockwise.
    """

    position: tuple[float, float, float]
    heading: float
    pitch: float
    fov: float
    width: int
    height: int
    roll: float = 0.0

    @classmethod
    def looking_at(
        cls, target: ArrayLike, distance: float, heading: float, pitch: float, fov: float, size: int
    ) -> Self:
        camera = cls((0, 0, 0), heading, pitch, fov, size, size)
        x, y, z = (np.asarray(target) + camera.axes[2] * distance).tolist()
        return replace(camera, position=(x, y, z))

    @property
    def focal(self) -> float:
        return self.height / 2 / math.tan(math.radians(self.fov) / 2)

    @property
    def axes(self) -> Floats:
        """Rows: the image's right, its up, and the direction toward the viewer."""
        heading, pitch = math.radians(self.heading), math.radians(self.pitch)
        cos_h, sin_h, cos_p, sin_p = math.cos(heading), math.sin(heading), math.cos(pitch), math.sin(pitch)
        level = np.array(
            [[sin_h, -cos_h, 0.0], [cos_h * sin_p, sin_h * sin_p, cos_p], [-cos_h * cos_p, -sin_h * cos_p, sin_p]]
        )
        if self.roll:
            cos, sin = math.cos(math.radians(self.roll)), math.sin(math.radians(self.roll))
            level[:2] = np.array([[cos, sin], [-sin, cos]]) @ level[:2]
        return level

    @property
    def pose(self) -> Floats:
        """From the camera to the world, as in OpenCV: the camera's X is right, Y down and Z ahead."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = (self.axes * [[1], [-1], [-1]]).T, self.position
        return pose

    @property
    def intrinsics(self) -> Floats:
        """As in OpenCV, where the first pixel's centre is (0, 0)."""
        return np.array([[self.focal, 0, (self.width - 1) / 2], [0, self.focal, (self.height - 1) / 2], [0, 0, 1]])

    def project(self, points: ArrayLike) -> Floats:
        """Column and row of each point, with (0, 0) at the top left corner of the top left pixel."""
        intrinsics = self.intrinsics
        intrinsics[:2, 2] += 0.5
        return project(points, self.pose, intrinsics, NEAR)[0]

    def faces(self, points: ArrayLike) -> bool:
        """Whether any of the points is ahead of the camera."""
        return bool((project(points, self.pose, self.intrinsics, NEAR)[1] > NEAR).any())

    def view_matrix(self) -> Floats:
        view = np.eye(4)
        view[:3, :3] = self.axes
        view[:3, 3] = -self.axes @ self.position
        return view

    def projection_matrix(self, left: float, top: float, right: float, bottom: float) -> Floats:
        """OpenGL's projection for one rectangle of the image, given in pixels."""
        width, height = right - left, bottom - top
        return np.array(
            [
                [2 * self.focal / width, 0, (left + right - self.width) / width, 0],
                [0, 2 * self.focal / height, (self.height - top - bottom) / height, 0],
                [0, 0, (FAR + NEAR) / (NEAR - FAR), 2 * FAR * NEAR / (NEAR - FAR)],
                [0, 0, -1, 0],
            ]
        )


@dataclass(frozen=True)
class Light:
    """A distant light. `direction` points toward it, and `shadow` scales the darkness of the shadows on the table."""

    direction: tuple[float, float, float]
    ambient: float
    diffuse: float
    shadow: float


# From above, the viewer's side and the left.
DAYLIGHT = Light(direction=(0.35, -0.55, 1.0), ambient=0.56, diffuse=0.5, shadow=1.0)
FRONT = Camera(position=(1.35, 0.0, 1.58), heading=180.0, pitch=25.0, fov=40.0, width=500, height=500)
