"""Still pictures of objects at rest from any camera, and what each pixel shows."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.bullet import Bullet
from tablehand.envs.camera import Camera
from tablehand.envs.motion import Snapshot
from tablehand.envs.placement import pose_on
from tablehand.envs.renderer import PARKED, compose, draw_layer, shared_stage
from tablehand.envs.room import build_room, photograph_room
from tablehand.envs.scene import SceneObject


def photograph(objects: tuple[SceneObject, ...], camera: Camera) -> Image.Image:
    """Solid objects that stand apart, and the parked arm. Unlike `render`, it is quick for a new camera."""
    # The room has few edges, and smoothing them would be half of the picture's cost.
    room = photograph_room(_room(), camera, samples=1, forget=True)
    return compose(camera, [draw_layer(shared_stage(with_arm=True), objects, _at_rest(objects), camera)], room)


def owners(objects: tuple[SceneObject, ...], camera: Camera) -> NDArray[np.int64]:
    """The index of the object at each pixel. It is `len(objects)` for the arm, and -1 for the table and the room."""
    stage = shared_stage(with_arm=True)
    stage.show(objects, _at_rest(objects))
    _, bodies = stage.bullet.photograph(camera, (0, 0, camera.width, camera.height), samples=1)
    found = np.full(bodies.shape, -1)
    for index, parts in enumerate(stage.bodies()):
        found[np.isin(bodies, parts)] = index
    return found


def _at_rest(objects: tuple[SceneObject, ...]) -> Snapshot:
    return Snapshot(0, PARKED.joints, np.array([pose_on(item) for item in objects]), PARKED.dirt)


@cache
def _room() -> Bullet:
    bullet = Bullet()
    build_room(bullet)
    return bullet
