"""Single images from any camera: colour, depth and segmentation."""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.render.rasterizer import Buffers, Rasterizer
from tablehand.envs.render.renderer import PARKED, compose, draw_layer, is_parked, shared_visuals
from tablehand.envs.render.room import WALL_COLOR, build_room, draw_room
from tablehand.envs.render.shadows import shadow_mask
from tablehand.envs.scene.camera import DAYLIGHT, Camera, Light
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import pose_on
from tablehand.envs.sim.motion import Snapshot


def at_rest(objects: tuple[SceneObject, ...]) -> Snapshot:
    """A snapshot that needs no physics: of solid objects that stand apart, with the arm parked."""
    return replace(PARKED, poses=np.array([pose_on(item) for item in objects]))


def rgb(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera, light: Light = DAYLIGHT) -> Image.Image:
    """A colour image. Unlike `render`, it is quick for a new camera."""
    # The room has few edges, and smoothing them would be half of the image's cost.
    room = draw_room(_room(), camera, light, samples=1)
    return compose(room, [draw_layer(shared_visuals(with_arm=True), objects, snapshot, camera, light)], camera, light)


def segmentation(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera) -> NDArray[np.int64]:
    """The index of the object at each pixel. It is `len(objects)` for the arm, and -1 for the table and the room."""
    visuals = shared_visuals(with_arm=True)
    visuals.show(objects, snapshot)
    bodies = visuals.draw(camera, DAYLIGHT).bodies
    found = np.full(bodies.shape, -1)
    for index, parts in enumerate(visuals.bodies()):
        found[np.isin(bodies, parts)] = index
    return found


def rgbd(
    objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera, light: Light = DAYLIGHT
) -> tuple[Image.Image, NDArray[np.float32]]:
    """What a perfect depth camera would give. The depth is NaN where there is nothing."""
    visuals = shared_visuals(with_arm=False)
    visuals.show(objects, snapshot)
    things, (arm, arm_hulls) = visuals.draw(camera, light), _arm(_cache_key(snapshot.joints), camera, light)
    layers = _empty_room(camera, light), things, arm
    depths = np.array([layer.depth for layer in layers])
    nearest, depth = depths.argmin(axis=0), depths.min(axis=0)
    colours = np.choose(nearest[..., None], [layer.rgba[..., :3] for layer in layers])
    colours[np.isinf(depth)] = WALL_COLOR
    shadow = shadow_mask(camera, light, (hull for hull, is_solid in arm_hulls + visuals.hulls(snapshot) if is_solid))
    is_on_table = (nearest == 0) | ((nearest == 1) & np.isin(things.bodies, visuals.flat_bodies))
    picture = Image.fromarray(colours)
    picture.paste((0, 0, 0), mask=Image.fromarray(np.asarray(shadow) * is_on_table))
    return picture, np.where(np.isinf(depth), np.nan, depth)


def arm_depth(joints: Floats, camera: Camera, light: Light) -> NDArray[np.float32]:
    """The depth of the arm alone, and infinite elsewhere. In the `light` of `rgbd`, the arm is not drawn again."""
    return _arm(_cache_key(joints), camera, light)[0].depth


def _cache_key(joints: Floats) -> tuple[float, ...]:
    return tuple(PARKED.joints if is_parked(joints) else joints)


@lru_cache(maxsize=8)
def _arm(joints: tuple[float, ...], camera: Camera, light: Light) -> tuple[Buffers, list[tuple[Floats, bool]]]:
    visuals, alone = shared_visuals(with_arm=True), replace(PARKED, joints=np.array(joints))
    visuals.show((), alone)
    return visuals.draw(camera, light), visuals.hulls(alone)


@lru_cache(maxsize=4)
def _empty_room(camera: Camera, light: Light) -> Buffers:
    return _room().draw(camera, light)


@cache
def _room() -> Rasterizer:
    return build_room(Rasterizer())
