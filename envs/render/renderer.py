"""Images of a snapshot, with no display and no GPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from tablehand.envs.render.rasterizer import Box, Rasterizer
from tablehand.envs.render.room import build_room, draw_room
from tablehand.envs.render.shadows import shadow_mask
from tablehand.envs.render.visuals import Visuals
from tablehand.envs.scene.camera import DAYLIGHT, FRONT, Camera, Light
from tablehand.envs.scene.data import Scene, SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import world_hull
from tablehand.envs.sim.motion import UNMOVED, Snapshot
from tablehand.envs.sim.panda import HOME_JOINTS

# Each pixel is the mean of this many samples each way, which smooths edges.
_SAMPLES = 2
# The hulls that bound the drawn region are the collision shapes, a little smaller than the visual ones.
_REGION_MARGIN = 0.02
PARKED = Snapshot(0, np.array(HOME_JOINTS), np.empty((0, 7)), np.empty(0, bool))


class _Layer(NamedTuple):
    """What is drawn over the room. `flat` is the part of it that lies on the table, where shadows fall on it."""

    hulls: list[tuple[Floats, bool]]
    box: Box
    image: Image.Image | None = None
    flat: Image.Image | None = None


def render(scene: Scene, snapshot: Snapshot, camera: Camera | None = None) -> Image.Image:
    """An image in the scene's light, by default from its camera. Not thread-safe: a process shares its `Visuals`."""
    camera, light, cached = camera or scene.camera, scene.light, []
    # The arm is nine tenths of an image's cost, and stands in the same place on every first turn.
    if is_parked(snapshot.joints):
        arm = _parked_arm(camera, light)
        links = [_extent(camera, corners, _REGION_MARGIN) for corners, _ in arm.hulls]
        things = [_extent(camera, corners, 0) for corners in map(world_hull, scene.objects, snapshot.poses)]
        if not any(_may_hide(link, thing) for link in links for thing in things):
            cached = [arm]
    layer = draw_layer(shared_visuals(with_arm=not cached), scene.objects, snapshot, camera, light)
    return compose(_background(camera, light), [*cached, layer], camera, light)


@contextmanager
def video_renderer(scene: Scene) -> Iterator[Callable[[Snapshot, Camera], Image.Image]]:
    """A quicker `render` for a moving arm. It has worlds of its own, so no earlier video can change a pixel."""
    with closing(Visuals(is_repeatable=False)) as visuals, closing(build_room(Rasterizer(is_repeatable=False))) as room:
        background = lru_cache(maxsize=1)(lambda camera: draw_room(room, camera, scene.light, _SAMPLES))
        yield lambda snapshot, camera: compose(
            background(camera), [draw_layer(visuals, scene.objects, snapshot, camera, scene.light)], camera, scene.light
        )


def warm_up() -> None:
    """Draw now what the first image will need, if its camera and light are the usual ones."""
    _background(FRONT, DAYLIGHT)
    _parked_arm(FRONT, DAYLIGHT)


def is_parked(joints: Floats) -> bool:
    return bool(np.abs(joints - PARKED.joints).max() < UNMOVED)


def draw_layer(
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


def compose(room: Image.Image, layers: Sequence[_Layer], camera: Camera, light: Light) -> Image.Image:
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
def shared_visuals(with_arm: bool) -> Visuals:
    return Visuals(with_arm)


@lru_cache(maxsize=8)
def _parked_arm(camera: Camera, light: Light) -> _Layer:
    with closing(Visuals(is_repeatable=False)) as visuals:
        return draw_layer(visuals, (), PARKED, camera, light)


@lru_cache(maxsize=8)
def _background(camera: Camera, light: Light) -> Image.Image:
    with closing(build_room(Rasterizer(is_repeatable=False))) as room:
        return draw_room(room, camera, light, _SAMPLES)


def _extent(camera: Camera, corners: Floats, margin: float) -> Floats:
    """The least and the greatest column, row and distance of a body."""
    seen = np.column_stack([camera.project(corners), -corners @ camera.axes[2]])
    slack = margin * np.array([camera.focal, camera.focal, 1])
    return np.array([seen.min(axis=0) - slack, seen.max(axis=0) + slack])


def _may_hide(first: Floats, second: Floats) -> bool:
    """False where one extent is sure to cover none of another: it is all behind it, or beside it in the picture."""
    return bool((first[0] < second[1]).all() and (second[0, :2] < first[1, :2]).all())
