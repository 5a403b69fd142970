"""PyBullet's software renderer."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pybullet_data
from numpy.typing import NDArray

from tablehand.envs.scene.camera import FAR, NEAR, Camera, Light
from tablehand.envs.scene.colors import Rgb
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.meshes import Mesh
from tablehand.envs.sim.connection import Connection, pybullet

PANDA_FOLDER = Path(pybullet_data.getDataPath()) / "franka_panda"
# The left, top, right and bottom of a part of the image, in pixels.
Box = tuple[int, int, int, int]
# A projection that takes in everything within 100 m.
_SEES_ALL = np.diag([0.01, 0.01, -0.01, 1.0])


class Buffers(NamedTuple):
    """The renderer's output for each sample: its colour, the body that it shows (-1 for none), and its Z-buffer."""

    rgba: NDArray[np.uint8]
    bodies: NDArray[np.int32]
    z: NDArray[np.float32]

    @property
    def depth(self) -> NDArray[np.float32]:
        """Metres along the camera's axis. It is infinite where there is no body."""
        metres = FAR * NEAR / (FAR - (FAR - NEAR) * self.z.astype(float))
        return np.where(self.bodies < 0, np.inf, metres).astype(np.float32)


class Rasterizer(Connection):
    """A world that is only drawn. With `is_repeatable`, a quarter slower, no image depends on those before it."""

    def __init__(self, window: bool = False, is_repeatable: bool = True) -> None:
        super().__init__(window)
        self._is_repeatable, self._has_new_meshes = is_repeatable, True

    def add_mesh(self, mesh: Mesh, color: Rgb = (255, 255, 255), texture: Path | None = None) -> int:
        shape = self._call(
            "createVisualShape",
            pybullet.GEOM_MESH,
            vertices=mesh.vertices.tolist(),
            indices=list(range(len(mesh.vertices))),
            normals=mesh.normals.tolist(),
            uvs=(np.zeros((len(mesh.vertices), 2)) if mesh.uvs is None else mesh.uvs).tolist(),
        )
        body = int(self._call("createMultiBody", 0, -1, shape, (0, 0, 0), useMaximalCoordinates=True))
        self._has_new_meshes = True
        if texture is not None:
            self._call("changeVisualShape", body, -1, textureUniqueId=self._call("loadTexture", str(texture)))
        self.set_color(body, color)
        return body

    def set_color(self, body: int, color: Rgb) -> None:
        self._call("changeVisualShape", body, -1, rgbaColor=[*(channel / 255 for channel in color), 1])

    def link_points(self, body: int, link: int) -> Floats:
        """The corners of a link's collision shape, in the frame that `pose` gives."""
        return np.array(self._call("getMeshData", body, link)[1]).reshape(-1, 3)

    def draw(self, camera: Camera, light: Light, samples: int = 1, box: Box | None = None) -> Buffers:
        """The whole image or one part of it, at `samples` by `samples` a pixel."""
        left, top, right, bottom = box or (0, 0, camera.width, camera.height)
        width, height = (right - left) * samples, (bottom - top) * samples
        # The rasteriser samples each pixel at its lower left corner, not at its centre.
        shift = 0.5 / samples
        projection = camera.projection_matrix(left + shift, top - shift, right + shift, bottom - shift)
        # The renderer normalises a mesh's normals in place at each pass. In float32 they settle within four passes,
        # but some on two values in turn, which can change a pixel. An extra pass puts them back.
        if self._is_repeatable:
            for _ in range(4 if self._has_new_meshes else 0):
                self._pass(1, 1, np.eye(4), _SEES_ALL, light)
            self._has_new_meshes = False
            self._pass(1, 1, camera.view_matrix(), projection, light)
        _, _, rgba, z, bodies = self._pass(width, height, camera.view_matrix(), projection, light)
        return Buffers(
            np.asarray(rgba, np.uint8).reshape(height, width, 4),
            np.asarray(bodies, np.int32).reshape(height, width),
            np.asarray(z, np.float32).reshape(height, width),
        )

    def _pass(self, width: int, height: int, view: Floats, projection: Floats, light: Light) -> Any:
        return self._call(
            "getCameraImage",
            width,
            height,
            view.ravel(order="F").tolist(),
            projection.ravel(order="F").tolist(),
            lightDirection=light.direction,
            lightAmbientCoeff=light.ambient,
            lightDiffuseCoeff=light.diffuse,
            lightSpecularCoeff=0.0,
            renderer=pybullet.ER_TINY_RENDERER,
        )

    def aim_window(self, camera: Camera, distance: float) -> None:
        # With the window's own shadows on, the room's wall would shade the table.
        for feature in pybullet.COV_ENABLE_GUI, pybullet.COV_ENABLE_SHADOWS:
            self._call("configureDebugVisualizer", feature, 0)
        target = camera.position - camera.axes[2] * distance
        self._call("resetDebugVisualizerCamera", distance, camera.heading - 90, -camera.pitch, target.tolist())

    def is_open(self) -> bool:
        return self.close.alive and bool(self._call("isConnected"))
