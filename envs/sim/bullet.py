"""The one place that talks to PyBullet."""

import ctypes
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tablehand.envs.scene.camera import FAR, NEAR, Camera
from tablehand.envs.scene.grid import ROBOT_BASE, Floats
from tablehand.envs.scene.meshes import Mesh


@contextmanager
def _silenced() -> Iterator[None]:
    """PyBullet prints from C, so the file descriptors themselves must be redirected."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(os.devnull).open("w") as nowhere:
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
    import pybullet
    import pybullet_data

STEPS_PER_SECOND = 240
# Toward the light: from above, the viewer's side and the left.
LIGHT = (0.35, -0.55, 1.0)
_ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# A projection that takes in everything within 100 m.
_SEES_ALL = np.diag([0.01, 0.01, -0.01, 1.0])


class Contact(NamedTuple):
    link: int
    other: int
    force: float
    normal: tuple[float, float, float]


class Photo(NamedTuple):
    """For each sample: its colour, the body that it shows (-1 for none), and the renderer's depth buffer."""

    rgba: NDArray[np.uint8]
    bodies: NDArray[np.int32]
    buffer: NDArray[np.float32]

    @property
    def depth(self) -> NDArray[np.float32]:
        """Metres along the camera's axis. It is infinite where there is no body."""
        metres = FAR * NEAR / (FAR - (FAR - NEAR) * self.buffer.astype(float))
        return np.where(self.bodies < 0, np.inf, metres).astype(np.float32)


class Bullet:
    """One PyBullet world. A pose is a position followed by a quaternion (x, y, z, w)."""

    def __init__(self, window: bool = False) -> None:
        with _silenced():
            self._id = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self._id, window)
        self._has_new_meshes = True

    def _call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return getattr(pybullet, name)(*args, physicsClientId=self._id, **kwargs)

    # Bodies

    def load_panda(self, visible: bool) -> int:
        urdf = Path(pybullet_data.getDataPath()) / "franka_panda" / "panda.urdf"
        # The visual meshes take ten times as long to load as all the rest.
        flags = 0 if visible else pybullet.URDF_IGNORE_VISUAL_SHAPES
        return int(self._call("loadURDF", str(urdf), ROBOT_BASE, useFixedBase=True, flags=flags))

    def add_box(self, low: ArrayLike, high: ArrayLike, friction: float) -> int:
        half = (np.asarray(high) - low) / 2
        shape = self._call("createCollisionShape", pybullet.GEOM_BOX, halfExtents=half.tolist())
        body = int(self._call("createMultiBody", 0, shape, -1, (half + low).tolist(), useMaximalCoordinates=True))
        self.set_dynamics(body, lateralFriction=friction)
        return body

    def add_hulls(self, parts: Sequence[Floats], pose: Floats, mass: float, friction: float) -> int:
        """One body, made of the convex hull of each set of points."""
        place = pose[:3].tolist(), pose[3:].tolist()
        with _mesh_source(parts) as source:
            shape = self._call("createCollisionShape", pybullet.GEOM_MESH, **source)
            body = self._call("createMultiBody", mass, shape, -1, *place, useMaximalCoordinates=mass == 0)
        # The default margin would make every hull 1 mm larger than it is drawn.
        self.set_dynamics(body, lateralFriction=friction, collisionMargin=1e-4)
        if mass:
            # Otherwise a dropped cylinder spins on its rim for many seconds.
            self.set_dynamics(body, spinningFriction=1e-3, angularDamping=0.9)
        return int(body)

    def pose(self, body: int) -> tuple[float, ...]:
        position, orientation = self._call("getBasePositionAndOrientation", body)
        return (*position, *orientation)

    def set_pose(self, body: int, pose: Sequence[float]) -> None:
        self._call("resetBasePositionAndOrientation", body, pose[:3], pose[3:])

    def velocity(self, body: int) -> tuple[Sequence[float], Sequence[float]]:
        linear, angular = self._call("getBaseVelocity", body)
        return linear, angular

    # Physics

    def start_physics(self) -> None:
        self._call("setGravity", 0, 0, -9.81)
        self._call(
            "setPhysicsEngineParameter",
            fixedTimeStep=1 / STEPS_PER_SECOND,
            numSolverIterations=100,
            deterministicOverlappingPairs=1,
            # The cache never lets go of a file, and each compound body has a new one.
            enableFileCaching=0,
        )

    def step(self) -> None:
        pybullet.stepSimulation(self._id)

    def set_dynamics(self, body: int, link: int = -1, **properties: float) -> None:
        self._call("changeDynamics", body, link, **properties)

    def contacts(self, body: int) -> list[Contact]:
        """What presses on a body; normals point toward it."""
        points = self._call("getContactPoints", body)
        return [Contact(point[3], point[2], point[9], point[7]) for point in points if point[9] > 0]

    def net_contact_force(self, body: int) -> float:
        """The size of the sum of all contact forces, friction included. The two sides of a grip cancel."""
        x = y = z = 0.0
        for point in pybullet.getContactPoints(body, physicsClientId=self._id):
            for size, direction in ((point[9], point[7]), point[10:12], point[12:14]):
                x, y, z = x + size * direction[0], y + size * direction[1], z + size * direction[2]
        return float((x * x + y * y + z * z) ** 0.5)

    # Joints

    def joint_positions(self, body: int, joints: Sequence[int]) -> list[float]:
        return [state[0] for state in self._call("getJointStates", body, joints)]

    def set_joint_positions(self, body: int, joints: Sequence[int], positions: Sequence[float]) -> None:
        for joint, position in zip(joints, positions, strict=True):
            self._call("resetJointState", body, joint, position)

    def drive(
        self,
        body: int,
        joints: Sequence[int],
        positions: Sequence[float],
        velocities: Sequence[float],
        forces: Sequence[float],
    ) -> None:
        pybullet.setJointMotorControlArray(
            body,
            joints,
            pybullet.POSITION_CONTROL,
            targetPositions=positions,
            targetVelocities=velocities,
            forces=forces,
            physicsClientId=self._id,
        )

    def drive_slowly(self, body: int, joint: int, position: float, force: float, speed: float) -> None:
        mode = pybullet.POSITION_CONTROL
        self._call("setJointMotorControl2", body, joint, mode, position, force=force, maxVelocity=speed)

    def gear(self, body: int, first: int, second: int, force: float) -> None:
        """Make two joints move as one."""
        zero = (0, 0, 0)
        gear = self._call("createConstraint", body, first, body, second, pybullet.JOINT_GEAR, (1, 0, 0), zero, zero)
        self._call("changeConstraint", gear, gearRatio=-1, erp=0.1, maxForce=force)

    def link_pose(self, body: int, link: int) -> Floats:
        """The pose of a link's centre of mass, which is the frame of `link_points`."""
        if link == -1:
            return np.array(self.pose(body))
        position, orientation = self._call("getLinkState", body, link, computeForwardKinematics=True)[:2]
        return np.array([*position, *orientation])

    def link_points(self, body: int, link: int) -> Floats:
        return np.array(self._call("getMeshData", body, link)[1]).reshape(-1, 3)

    # Pictures

    def visual_shape(self, mesh: Mesh) -> int:
        return int(
            self._call(
                "createVisualShape",
                pybullet.GEOM_MESH,
                vertices=mesh.vertices.tolist(),
                indices=list(range(len(mesh.vertices))),
                normals=mesh.normals.tolist(),
                uvs=(np.zeros((len(mesh.vertices), 2)) if mesh.uvs is None else mesh.uvs).tolist(),
            )
        )

    def add_visual(self, shape: int, texture: Path | None = None) -> int:
        body = int(self._call("createMultiBody", 0, -1, shape, _ORIGIN[:3], useMaximalCoordinates=True))
        self._has_new_meshes = True
        if texture is not None:
            self._call("changeVisualShape", body, -1, textureUniqueId=self._call("loadTexture", str(texture)))
        return body

    def set_color(self, body: int, color: Sequence[float]) -> None:
        self._call("changeVisualShape", body, -1, rgbaColor=[*(channel / 255 for channel in color), 1])

    def photograph(self, camera: Camera, box: tuple[int, int, int, int], samples: int, forget: bool = True) -> Photo:
        """One rectangle of the picture, at `samples` by `samples` a pixel.

        If every call has `forget`, which takes a quarter longer, no picture depends on those before it.
        """
        left, top, right, bottom = box
        width, height = (right - left) * samples, (bottom - top) * samples
        # The rasteriser samples each pixel at its lower left corner, not at its centre.
        shift = 0.5 / samples
        projection = camera.projection_matrix(left + shift, top - shift, right + shift, bottom - shift)
        # The renderer normalises a mesh's normals in place at each pass. In float32 they settle within four passes,
        # but some on two values in turn, which can change a pixel. An extra pass puts them back.
        if forget:
            for _ in range(4 if self._has_new_meshes else 0):
                self._draw(1, 1, np.eye(4), _SEES_ALL)
            self._has_new_meshes = False
            self._draw(1, 1, camera.view_matrix(), projection)
        _, _, rgba, buffer, bodies = self._draw(width, height, camera.view_matrix(), projection)
        return Photo(
            np.asarray(rgba, np.uint8).reshape(height, width, 4),
            np.asarray(bodies, np.int32).reshape(height, width),
            np.asarray(buffer, np.float32).reshape(height, width),
        )

    def _draw(self, width: int, height: int, view: Floats, projection: Floats) -> Any:
        return self._call(
            "getCameraImage",
            width,
            height,
            view.ravel(order="F").tolist(),
            projection.ravel(order="F").tolist(),
            lightDirection=LIGHT,
            lightAmbientCoeff=0.56,
            lightDiffuseCoeff=0.5,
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


@contextmanager
def _mesh_source(parts: Sequence[Floats]) -> Iterator[dict[str, Any]]:
    """PyBullet joins hulls only where they are the objects of an OBJ file, and counts only the corners of faces."""
    if len(parts) == 1:
        yield {"vertices": parts[0].tolist()}
        return
    lines, first = [], 1
    for number, points in enumerate(parts):
        lines += [f"o part{number}", *(f"v {x} {y} {z}" for x, y, z in points.tolist())]
        lines += [f"f {n} {n + 1} {n + 2}" for n in range(first, first + len(points) - 2)]
        first += len(points)
    with TemporaryDirectory() as folder:
        path = Path(folder) / "parts.obj"
        path.write_text("\n".join(lines) + "\n", encoding="ascii")
        yield {"fileName": str(path)}


def _disconnect(client: int, window: bool) -> None:
    # The user may have closed the window already.
    with suppress(pybullet.error), _silenced() if window else nullcontext():
        pybullet.disconnect(client)
