"""Colour, depth and segmentation images of a snapshot, with no display and no GPU."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from tablehand.envs.render.rasterizer import Box, Buffers, Rasterizer
from tablehand.envs.render.room import build_room, draw_room
from tablehand.envs.render.shadows import shadow_mask
from tablehand.envs.render.visuals import Visuals
from tablehand.envs.robot.panda import HOME_JOINTS
from tablehand.envs.scene.camera import DAYLIGHT, FRONT, Camera, Light
from tablehand.envs.scene.data import USUAL_ROOM, Room, Scene, SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import pose_on, world_hull
from tablehand.envs.sim.motion import UNMOVED, Snapshot

# Each pixel is the mean of this many samples each way, which smooths edges.
_SAMPLES = 2
# The hulls that bound the drawn region are the collision shapes, a little smaller than the visual ones.
_REGION_MARGIN = 0.02
_PARKED = Snapshot(0, np.array(HOME_JOINTS), np.empty((0, 7)), np.empty(0, bool))

# All threads draw in the same cached worlds. PyBullet holds the GIL, so worlds of their own would be no quicker.
_drawing = threading.RLock()
if hasattr(os, "register_at_fork"):  # Gymnasium's vector environments fork, which must not catch a world half posed.
    os.register_at_fork(before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    with _drawing:
        yield


class _Layer(NamedTuple):
    """What is drawn over the room. `flat` is the part of it that lies on the table, where shadows fall on it."""

    hulls: list[tuple[Floats, bool]]
    box: Box
    image: Image.Image | None = None
    flat: Image.Image | None = None


@_one_at_a_time()
def render(scene: Scene, snapshot: Snapshot, camera: Camera | None = None) -> Image.Image:
    """An image in the scene's light, by default from its camera."""
    camera, light, cached = camera or scene.camera, scene.light, []
    # The arm is nine tenths of an image's cost, and stands in the same place on every first turn.
    if _is_parked(snapshot.joints):
        arm = _parked_arm(camera, light)
        links = [_extent(camera, corners, _REGION_MARGIN) for corners, _ in arm.hulls]
        things = [_extent(camera, corners, 0) for corners in map(world_hull, scene.objects, snapshot.poses)]
        if not any(_may_hide(link, thing) for link in links for thing in things):
            cached = [arm]
    layer = _draw_layer(_visuals(with_arm=not cached), scene.objects, snapshot, camera, light)
    return _compose(_background(camera, light, scene.room), [*cached, layer], camera, light)


def at_rest(objects: tuple[SceneObject, ...]) -> Snapshot:
    """A snapshot that needs no physics: of solid objects that stand apart, with the arm parked."""
    return replace(_PARKED, poses=np.array([pose_on(item) for item in objects]))


@_one_at_a_time()
def rgb(
    objects: tuple[SceneObject, ...],
    snapshot: Snapshot,
    camera: Camera,
    light: Light = DAYLIGHT,
    room: Room = USUAL_ROOM,
) -> Image.Image:
    """A colour image. Unlike `render`, it is quick for a new camera."""
    # The room has few edges, and smoothing them would be half of the image's cost.
    empty = draw_room(_room(room), room, camera, light, samples=1)
    return _compose(empty, [_draw_layer(_visuals(with_arm=True), objects, snapshot, camera, light)], camera, light)


@_one_at_a_time()
def segmentation(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera) -> NDArray[np.int64]:
    """The index of the object at each pixel. It is `len(objects)` for the arm, and -1 for the table and the room."""
    visuals = _visuals(with_arm=True)
    visuals.show(objects, snapshot)
    bodies, owners = visuals.draw(camera, DAYLIGHT).bodies, visuals.bodies()
    return np.select([np.isin(bodies, parts) for parts in owners], range(len(owners)), default=-1)


@_one_at_a_time()
def rgbd(
    objects: tuple[SceneObject, ...],
    snapshot: Snapshot,
    camera: Camera,
    light: Light = DAYLIGHT,
    room: Room = USUAL_ROOM,
) -> tuple[Image.Image, NDArray[np.float32]]:
    """What a perfect depth camera would give. The depth is NaN where there is nothing."""
    visuals = _visuals(with_arm=False)
    visuals.show(objects, snapshot)
    things, (arm, arm_hulls) = visuals.draw(camera, light), _arm(_cache_key(snapshot.joints), camera, light)
    layers = _empty_room(camera, light, room), things, arm
    depths = np.array([layer.depth for layer in layers])
    nearest, depth = depths.argmin(axis=0), depths.min(axis=0)
    colours = np.choose(nearest[..., None], [layer.rgba[..., :3] for layer in layers])
    colours[np.isinf(depth)] = room.wall
    shadow = shadow_mask(camera, light, (hull for hull, is_solid in arm_hulls + visuals.hulls(snapshot) if is_solid))
    is_on_table = (nearest == 0) | ((nearest == 1) & np.isin(things.bodies, visuals.flat_bodies))
    picture = Image.fromarray(colours)
    picture.paste((0, 0, 0), mask=Image.fromarray(np.asarray(shadow) * is_on_table))
    return picture, np.where(np.isinf(depth), np.nan, depth)


@_one_at_a_time()
def arm_depth(joints: Floats, camera: Camera, light: Light) -> NDArray[np.float32]:
    """The depth of the arm alone, and infinite elsewhere. In the `light` of `rgbd`, the arm is not drawn again."""
    return _arm(_cache_key(joints), camera, light)[0].depth


@_one_at_a_time()
def warm_up() -> None:
    """Draw now what the first image will need, if its camera and light are the usual ones."""
    _background(FRONT, DAYLIGHT, USUAL_ROOM)
    _parked_arm(FRONT, DAYLIGHT)


def _is_parked(joints: Floats) -> bool:
    return bool(np.abs(joints - _PARKED.joints).max() < UNMOVED)


def _draw_layer(
    visuals: Visuals, objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera, light: Light
) -> _Layer:
    visuals.show(objects, snapshot)
    hulls = visuals.hulls(snapshot)
    # Drawing costs by the pixel, so the room is drawn once, and each frame covers only what stands in it.
    extent = _extent(camera, np.vstack([corners for corners, _ in hulls]), _REGION_MARGIN)
    (left, top), (right, bottom) = np.clip(extent[:, :2], 0, [camera.width, camera.height]).astype(int).tolist()
    box = left, top, right, bottom
    if left >= right or top >= bottom:
        return _Layer(hulls, box)
    rgba, bodies, _ = visuals.draw(camera, light, _SAMPLES, box)
    rgba[..., 3] = (bodies >= 0) * np.uint8(255)
    flat = Image.fromarray(np.isin(bodies, visuals.flat_bodies) * np.uint8(255)) if visuals.flat_bodies else None
    return _Layer(hulls, box, Image.fromarray(rgba).reduce(_SAMPLES), flat and flat.reduce(_SAMPLES))


def _compose(room: Image.Image, layers: Sequence[_Layer], camera: Camera, light: Light) -> Image.Image:
    shadow = shadow_mask(camera, light, (corners for layer in layers for corners, is_solid in layer.hulls if is_solid))
    picture = room.copy()
    picture.paste((0, 0, 0), mask=shadow)
    for _, box, image, flat in layers:
        if image:
            picture.paste(image, box, image)
        if flat:
            picture.paste((0, 0, 0), box, ImageChops.multiply(shadow.crop(box), flat))
    return picture


@cache
def _visuals(with_arm: bool) -> Visuals:
    return Visuals(with_arm)


@lru_cache(maxsize=8)
def _parked_arm(camera: Camera, light: Light) -> _Layer:
    with closing(Visuals(is_repeatable=False)) as visuals:
        return _draw_layer(visuals, (), _PARKED, camera, light)


@lru_cache(maxsize=8)
def _background(camera: Camera, light: Light, room: Room) -> Image.Image:
    with closing(build_room(Rasterizer(is_repeatable=False), room)) as world:
        return draw_room(world, room, camera, light, _SAMPLES)


def _cache_key(joints: Floats) -> tuple[float, ...]:
    return tuple(_PARKED.joints if _is_parked(joints) else joints)


@lru_cache(maxsize=8)
def _arm(joints: tuple[float, ...], camera: Camera, light: Light) -> tuple[Buffers, list[tuple[Floats, bool]]]:
    visuals, alone = _visuals(with_arm=True), replace(_PARKED, joints=np.array(joints))
    visuals.show((), alone)
    return visuals.draw(camera, light), visuals.hulls(alone)


@lru_cache(maxsize=4)
def _empty_room(camera: Camera, light: Light, room: Room) -> Buffers:
    return _room(room).draw(camera, light)


@lru_cache(maxsize=2)
def _room(room: Room) -> Rasterizer:
    return build_room(Rasterizer(), room)


def _extent(camera: Camera, corners: Floats, margin: float) -> Floats:
    """The least and the greatest column, row and distance of a body."""
    seen = np.column_stack([camera.project(corners), -corners @ camera.axes[2]])
    slack = margin * np.array([camera.focal, camera.focal, 1])
    return np.array([seen.min(axis=0) - slack, seen.max(axis=0) + slack])


def _may_hide(first: Floats, second: Floats) -> bool:
    """Whether one extent can cover some of another: it is neither all behind it, nor beside it in the image."""
    return bool((first[0] < second[1]).all() and (second[0, :2] < first[1, :2]).all())
