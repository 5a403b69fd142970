"""Pictures of a snapshot, with no display and no GPU."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageChops

from tablehand.envs.bullet import Bullet
from tablehand.envs.camera import FRONT, Camera
from tablehand.envs.grid import Floats
from tablehand.envs.motion import Snapshot
from tablehand.envs.room import WALL_COLOR, build_room
from tablehand.envs.scene import SceneObject
from tablehand.envs.shadows import shadow_mask
from tablehand.envs.stage import Stage

# Each pixel is the mean of this many samples each way, which smooths edges.
_SAMPLES = 2
# The hulls that bound the drawn region are the collision shapes, a little smaller than the visual ones.
_REGION_MARGIN = 0.02


def render(objects: tuple[SceneObject, ...], snapshot: Snapshot, camera: Camera = FRONT) -> Image.Image:
    """Not thread-safe: a process has one stage."""
    bullet, stage = _studio()
    stage.show(objects, snapshot)
    hulls = stage.hulls(snapshot)
    shadow = shadow_mask(camera, (corners for corners, is_solid in hulls if is_solid))
    picture = _backdrop(camera).copy()
    picture.paste((0, 0, 0), mask=shadow)

    # Drawing costs by the pixel, so the room is drawn once, and each frame covers only what stands in it.
    box = _region(camera, np.vstack([corners for corners, _ in hulls]))
    if box[0] < box[2] and box[1] < box[3]:
        rgba, bodies = bullet.photograph(camera, box, _SAMPLES)
        rgba[..., 3] = (bodies >= 0) * np.uint8(255)
        foreground = Image.fromarray(rgba).reduce(_SAMPLES)
        picture.paste(foreground, box, foreground)
        if stage.flat_bodies:
            flat = Image.fromarray(np.isin(bodies, stage.flat_bodies) * np.uint8(255)).reduce(_SAMPLES)
            picture.paste((0, 0, 0), box, ImageChops.multiply(shadow.crop(box), flat))
    return picture


@cache
def _studio() -> tuple[Bullet, Stage]:
    bullet = Bullet()
    return bullet, Stage(bullet)


@cache
def _empty_room() -> Bullet:
    bullet = Bullet()
    build_room(bullet)
    return bullet


@lru_cache(maxsize=8)
def _backdrop(camera: Camera) -> Image.Image:
    rgba, bodies = _empty_room().photograph(camera, (0, 0, camera.width, camera.height), _SAMPLES)
    rgba[bodies < 0, :3] = WALL_COLOR
    return Image.fromarray(rgba).convert("RGB").reduce(_SAMPLES)


def _region(camera: Camera, corners: Floats) -> tuple[int, int, int, int]:
    pixels = camera.project(corners)
    size = np.array([camera.width, camera.height])
    margin = _REGION_MARGIN * camera.focal
    left, top = np.clip(pixels.min(axis=0) - margin, 0, size).astype(int).tolist()
    right, bottom = np.clip(pixels.max(axis=0) + margin, 0, size).astype(int).tolist()
    return left, top, right, bottom
