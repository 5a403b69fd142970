"""Pictures of a snapshot, with no display and no GPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from tablehand.envs.render.room import build_room, photograph_room
from tablehand.envs.render.shadows import shadow_mask
from tablehand.envs.render.stage import Stage
from tablehand.envs.scene.camera import FRONT, Camera
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import world_hull
from tablehand.envs.sim.bullet import Bullet
from tablehand.envs.sim.kinematics import HOME
from tablehand.envs.sim.motion import UNMOVED, Snapshot
from tablehand.envs.sim.panda import FINGER_TRAVEL

Box = tuple[int, int, int, int]

# Each pixel is the mean of this many samples each way, which smooths edges.
_SAMPLES = 2
# The hulls that bound the drawn region are the collision shapes, a little smaller than the visual ones.
_REGION_MARGIN = 0.02
PARKED = Snapshot(0, np.array([*HOME, FINGER_TRAVEL, FINGER_TRAVEL]), np.empty((0, 7)), np.empty(0, bool))


class _Layer(NamedTuple):
    """What a stage adds to the room. `flat` is the part of it that lies on the table, where shadows fall on it."""

    hulls: list[tuple[Floats, bool]]
    box: Box
    image: Image.Image | None = None
    flat: Image.Image | None = None


def render(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera = FRONT) -> Image.Image:
    """Not thread-safe: a process has one set of stages."""
    # The arm is nine tenths of a picture's cost, and stands in the same place on every first turn.
    if np.abs(snapshot.joints - PARKED.joints).max() < UNMOVED:
        arm = _parked_arm(camera)
        links = [_extent(camera, corners, _REGION_MARGIN) for corners, _ in arm.hulls]
        things = [_extent(camera, corners, 0) for corners in map(world_hull, objects, snapshot.poses)]
        if not any(_may_hide(link, thing) for link in links for thing in things):
            return compose(camera, [arm, draw_layer(shared_stage(with_arm=False), objects, snapshot, camera)])
    return compose(camera, [draw_layer(shared_stage(with_arm=True), objects, snapshot, camera)])


@contextmanager
def filming(objects: tuple[SceneObject, ...]) -> Iterator[Callable[[Snapshot, Camera], Image.Image]]:
    """A quicker `render` for a moving arm. It has a stage of its own, so no earlier film can show in it."""
    with closing(Bullet()) as bullet, closing(Bullet()) as room:
        draw = partial(draw_layer, Stage(bullet), objects, forget=False)
        build_room(room)
        backdrop = lru_cache(maxsize=1)(partial(photograph_room, room, samples=_SAMPLES, forget=False))
        yield lambda snapshot, camera: compose(camera, [draw(snapshot, camera)], backdrop(camera))


def warm_up() -> None:
    """Draw now what the first picture will need."""
    _backdrop(FRONT)
    _parked_arm(FRONT)


def draw_layer(
    stage: Stage, objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera, forget: bool = True
) -> _Layer:
    stage.show(objects, snapshot)
    hulls = stage.hulls(snapshot)
    # Drawing costs by the pixel, so the room is drawn once, and each frame covers only what stands in it.
    box = _region(camera, np.vstack([corners for corners, _ in hulls]))
    if box[0] >= box[2] or box[1] >= box[3]:
        return _Layer(hulls, box)
    rgba, bodies, _ = stage.bullet.photograph(camera, box, _SAMPLES, forget)
    rgba[..., 3] = (bodies >= 0) * np.uint8(255)
    flat = Image.fromarray(np.isin(bodies, stage.flat_bodies) * np.uint8(255)) if stage.flat_bodies else None
    return _Layer(hulls, box, Image.fromarray(rgba).reduce(_SAMPLES), flat and flat.reduce(_SAMPLES))


def compose(camera: Camera, layers: Sequence[_Layer], room: Image.Image | None = None) -> Image.Image:
    shadow = shadow_mask(camera, (corners for layer in layers for corners, is_solid in layer.hulls if is_solid))
    picture = (room or _backdrop(camera)).copy()
    picture.paste((0, 0, 0), mask=shadow)
    for _, box, image, flat in layers:
        if image:
            picture.paste(image, box, image)
        if flat:
            picture.paste((0, 0, 0), box, ImageChops.multiply(shadow.crop(box), flat))
    return picture


@cache
def shared_stage(with_arm: bool) -> Stage:
    return Stage(Bullet(), with_arm)


@lru_cache(maxsize=8)
def _parked_arm(camera: Camera) -> _Layer:
    with closing(Bullet()) as bullet:
        return draw_layer(Stage(bullet), (), PARKED, camera, forget=False)


@lru_cache(maxsize=8)
def _backdrop(camera: Camera) -> Image.Image:
    with closing(Bullet()) as bullet:
        build_room(bullet)
        return photograph_room(bullet, camera, _SAMPLES, forget=False)


def _extent(camera: Camera, corners: Floats, margin: float) -> Floats:
    """The least and the greatest column, row and distance of a body."""
    seen = np.column_stack([camera.project(corners), -corners @ camera.axes[2]])
    slack = margin * np.array([camera.focal, camera.focal, 1])
    return np.array([seen.min(axis=0) - slack, seen.max(axis=0) + slack])


def _may_hide(first: Floats, second: Floats) -> bool:
    """False where one extent is sure to cover none of another: it is all behind it, or beside it in the picture."""
    return bool((first[0] < second[1]).all() and (second[0, :2] < first[1, :2]).all())


def _region(camera: Camera, corners: Floats) -> Box:
    low, high = np.clip(_extent(camera, corners, _REGION_MARGIN)[:, :2], 0, [camera.width, camera.height]).astype(int)
    return int(low[0]), int(low[1]), int(high[0]), int(high[1])
