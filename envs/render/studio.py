"""Still pictures from any camera: their colours, their depth, and what each pixel shows."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.render.renderer import PARKED, compose, draw_layer, shared_stage
from tablehand.envs.render.room import WALL_COLOR, build_room, photograph_room
from tablehand.envs.render.shadows import shadow_mask
from tablehand.envs.render.stage import Stage
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import pose_on
from tablehand.envs.sim.bullet import Bullet, Photo
from tablehand.envs.sim.motion import UNMOVED, Snapshot


def at_rest(objects: tuple[SceneObject, ...]) -> Snapshot:
    """For solid objects that stand apart, with the arm parked."""
    return Snapshot(0, PARKED.joints, np.array([pose_on(item) for item in objects]), PARKED.dirt)


def photograph(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera) -> Image.Image:
    """Unlike `render`, it is quick for a new camera."""
    # The room has few edges, and smoothing them would be half of the picture's cost.
    room = photograph_room(_room(), camera, samples=1, forget=True)
    return compose(camera, [draw_layer(shared_stage(with_arm=True), objects, snapshot, camera)], room)


def owners(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera) -> NDArray[np.int64]:
    """The index of the object at each pixel. It is `len(objects)` for the arm, and -1 for the table and the room."""
    stage = shared_stage(with_arm=True)
    stage.show(objects, snapshot)
    bodies = _whole(stage.bullet, camera).bodies
    found = np.full(bodies.shape, -1)
    for index, parts in enumerate(stage.bodies()):
        found[np.isin(bodies, parts)] = index
    return found


def rgbd(
    objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera
) -> tuple[Image.Image, NDArray[np.float32]]:
    """What a perfect depth camera would give. The depth is NaN where there is nothing."""
    stage = shared_stage(with_arm=False)
    stage.show(objects, snapshot)
    things, (arm, arm_hulls) = _whole(stage.bullet, camera), _arm(_rounded(snapshot.joints), camera)
    layers = _empty_room(camera), things, arm
    depths = np.array([layer.depth for layer in layers])
    nearest, depth = depths.argmin(axis=0), depths.min(axis=0)
    colours = np.choose(nearest[..., None], [layer.rgba[..., :3] for layer in layers])
    colours[np.isinf(depth)] = WALL_COLOR
    shadow = shadow_mask(camera, [*arm_hulls, *(corners for corners, is_solid in stage.hulls(snapshot) if is_solid)])
    is_on_table = (nearest == 0) | ((nearest == 1) & np.isin(things.bodies, stage.flat_bodies))
    picture = Image.fromarray(colours)
    picture.paste((0, 0, 0), mask=Image.fromarray(np.asarray(shadow) * is_on_table))
    return picture, np.where(np.isinf(depth), np.nan, depth)


def arm_depth(joints: Floats, camera: Camera) -> NDArray[np.float32]:
    """Where a robot can expect to see itself, from its own model and joint angles. Infinite elsewhere."""
    return _arm(_rounded(joints), camera)[0].depth


def _rounded(joints: Floats) -> tuple[float, ...]:
    return tuple(PARKED.joints if np.abs(joints - PARKED.joints).max() < UNMOVED else joints)


@lru_cache(maxsize=8)
def _arm(joints: tuple[float, ...], camera: Camera) -> tuple[Photo, list[Floats]]:
    stage, alone = _arm_stage(), Snapshot(0, np.array(joints), PARKED.poses, PARKED.dirt)
    stage.show((), alone)
    return _whole(stage.bullet, camera), [corners for corners, _ in stage.hulls(alone)]


def _whole(bullet: Bullet, camera: Camera) -> Photo:
    return bullet.photograph(camera, (0, 0, camera.width, camera.height), samples=1)


@lru_cache(maxsize=4)
def _empty_room(camera: Camera) -> Photo:
    return _whole(_room(), camera)


@cache
def _arm_stage() -> Stage:
    return Stage(Bullet())


@cache
def _room() -> Bullet:
    bullet = Bullet()
    build_room(bullet)
    return bullet
