"""Cluttered tables with look-alike objects, and cameras to see them with."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely

from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import ROBOT_BASE, TABLE_MAX, TABLE_Z, WORKSPACE_MIN, Floats, to_cell
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.shapes import ORIGINAL_PIECES

# Only those that nobody would call by another one's name.
_COLORS = ("red", "green", "blue", "yellow", "purple", "cyan", "black", "white")
# Sizes vary, so that a name does not give one away. They come in steps because each needs a mesh of its own.
_SCALES = {
    **dict.fromkeys(ORIGINAL_PIECES, (1.3, 1.6, 2.0, 2.4, 2.9)),
    "sponge": (0.9, 1.2, 1.5),
    "container": (0.6, 0.8, 1.0),
}
_FREE_TABLE = shapely.box(ROBOT_BASE[0] + 0.1, WORKSPACE_MIN[1], *TABLE_MAX)
_SPREAD, _GAP, _TRIES = 0.23, 0.025, 40
_FIELD_OF_VIEW = 50.0
_STILLS, _STILLS_OF_THE_ROBOT, _MIN_SWEEP_FRAMES = 3, 3, 10


@dataclass(frozen=True)
class Clutter:
    """A table's objects and cameras. `sweep` has the indexes of the cameras that make a video."""

    objects: tuple[SceneObject, ...]
    cameras: tuple[Camera, ...]
    sweep: range


def random_clutter(seed: str, image_size: int, video_frames: int) -> Clutter:
    rng = Rng(seed)
    centre = np.array([rng.uniform(0.05, 0.4), rng.uniform(-0.2, 0.2)])
    objects = _clutter(rng, centre)
    side = rng.uniform(0, 360)

    def looking_at(target: Floats, heading: float, pitch: float, distance: float) -> Camera:
        return Camera.looking_at([*target, TABLE_Z], distance, heading, pitch, _FIELD_OF_VIEW, image_size)

    def near(point: Floats, reach: float) -> Floats:
        return np.array([value + rng.uniform(-reach, reach) for value in point])

    stills = [
        looking_at(near(centre, 0.05), side + rng.uniform(-110, 110), rng.uniform(25, 70), rng.uniform(0.55, 0.9))
        for _ in range(_STILLS)
    ]
    stills += [_moved(rng, camera) for camera in stills[:2]]
    between = (centre + ROBOT_BASE[:2]) / 2
    stills += [
        looking_at(near(between, 0.05), rng.uniform(0, 360), rng.uniform(25, 55), rng.uniform(0.8, 1.1))
        for _ in range(_STILLS_OF_THE_ROBOT)
    ]
    # A close camera that passes sideways over the clutter, turning as it goes.
    first = looking_at(centre, side, rng.uniform(35, 55), rng.uniform(0.38, 0.48))
    travel, turn = first.axes[0, :2] * rng.choice((-0.27, 0.27)), rng.uniform(-20, 20)
    distance = math.dist(first.position, (*centre, TABLE_Z))
    sweep = [
        looking_at(centre + share * travel, side + share * turn, first.pitch, distance)
        for share in np.linspace(-1, 1, max(_MIN_SWEEP_FRAMES, 2 * video_frames)).tolist()
    ]
    return Clutter(objects, (*stills, *sweep), range(len(stills), len(stills) + len(sweep)))


def _moved(rng: Rng, camera: Camera) -> Camera:
    """The camera after a step in any direction and a small turn, which are drawn independently."""
    direction, step = rng.uniform(0, 2 * math.pi), rng.uniform(0.1, 0.22)
    x, y, z = camera.position
    position = x + step * math.cos(direction), y + step * math.sin(direction), z
    return replace(camera, position=position, heading=camera.heading + rng.uniform(-22, 22))


def _clutter(rng: Rng, centre: Floats) -> tuple[SceneObject, ...]:
    """Random objects round a centre. One shape comes up to four times, and two of those may be identical."""
    common, *others = rng.shuffled(_SCALES)
    repeats = rng.choice((1, 2, 3, 4))
    shapes = [common] * repeats + others[: max(2, rng.choice((4, 5, 6)) - repeats)]
    wanted = [
        SceneObject(shape, color, (), scale=rng.choice(_SCALES[shape]))
        for shape, color in zip(shapes, rng.shuffled(_COLORS), strict=False)
    ]
    if repeats > 1 and rng.uniform() < 0.5:
        wanted[1] = wanted[0]
    placed: list[SceneObject] = []
    for item in rng.shuffled(wanted):
        for _ in range(_TRIES):
            angle, radius = rng.uniform(0, 2 * math.pi), _SPREAD * math.sqrt(rng.uniform())
            cell = to_cell([*centre + radius * np.array([math.cos(angle), math.sin(angle)]), 0])[:2]
            spot = replace(item, at=cell, yaw=rng.choice(range(-180, 180)))
            outline = spot.footprint.convex_hull
            if _FREE_TABLE.contains(outline) and all(outline.distance(other.footprint) > _GAP for other in placed):
                placed.append(spot)
                break
    return tuple(placed)
