"""The table and the room round it: all that never moves. The textures are generated, not stored."""

from functools import cache, lru_cache

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from tablehand.envs.render.parts import Part
from tablehand.envs.scene.camera import snapped
from tablehand.envs.scene.data import USUAL_ROOM, Room
from tablehand.envs.scene.grid import TABLE_MAX, TABLE_MIN, TABLE_Z, Floats
from tablehand.envs.scene.meshes import Mesh, cap, walls

_TABLE_OUTLINE = shapely.box(*TABLE_MIN, *TABLE_MAX)
_TOP_THICKNESS = 0.04
_ROOM_RADIUS = 3.2


def room_parts(room: Room) -> list[Part]:
    top = cap(_TABLE_OUTLINE, TABLE_Z)
    top = Mesh(top.vertices, top.normals, (top.vertices[:, :2] - TABLE_MIN) / np.subtract(TABLE_MAX, TABLE_MIN))
    wood = np.clip(_grain(room.planks) * room.table, 0, 255).astype(np.uint8)
    backdrop = snapped(_gradient(room)).astype(np.uint8)
    return [*_edge_and_legs(), Part(top, wood, is_flat=True), Part(_floor_and_wall(), backdrop)]


@cache
def _edge_and_legs() -> list[Part]:
    underside = TABLE_Z - _TOP_THICKNESS
    corners = shapely.get_coordinates(_TABLE_OUTLINE.buffer(-0.07))[:4]
    legs = [Part(walls(shapely.Point(corner).buffer(0.025), 0.0, underside), (70, 72, 78)) for corner in corners]
    return [Part(walls(_TABLE_OUTLINE, underside, TABLE_Z), (170, 135, 95)), *legs]


@cache
def _floor_and_wall() -> Mesh:
    """A round room, whose floor curves up into the wall, with no corner to draw the eye."""
    bend = np.linspace(0, np.pi / 2, 7)
    profile = [(0.01, 0.0), *((r, 0.0) for r in (0.6, 1.2, 1.8))]
    profile += [(_ROOM_RADIUS - 0.8 + 0.8 * np.sin(angle), 0.8 - 0.8 * np.cos(angle)) for angle in bend]
    profile += [(_ROOM_RADIUS, z) for z in (1.4, 2.0, 3.0)]
    turns = np.linspace(0, 2 * np.pi, 49)
    vertices, uvs = [], []
    for ring, spoke in np.ndindex(len(profile) - 1, len(turns) - 1):
        for out, round_ in ((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)):
            (radius, z), turn = profile[ring + out], turns[spoke + round_]
            vertices.append((radius * np.cos(turn), radius * np.sin(turn), z))
            uvs.append((0.01 + 0.98 * (ring + out) / (len(profile) - 1), 0.5))
    # Upward normals light it evenly, so that the texture alone shades it.
    return Mesh(np.array(vertices), np.tile([0.0, 0.0, 1.0], (len(vertices), 1)), np.array(uvs))


def _gradient(room: Room) -> Floats:
    stops = np.array([(150, 156, 164), (196, 202, 210), (186, 195, 206), (146, 161, 180), USUAL_ROOM.wall])
    stops = np.clip(stops + np.subtract(room.wall, USUAL_ROOM.wall), 0, 255)
    row = [np.interp(np.linspace(0, 1, 512), (0, 0.2, 0.4, 0.75, 1), channel) for channel in stops.T]
    return np.tile(np.transpose(row), (4, 1, 1))


def _blurred_downward(image: Floats, sigma: float) -> Floats:
    """SciPy's Gaussian filter down the columns, by FFT: so wide a one would take a third of a worker's start."""
    mirrored = np.vstack([image, image[::-1]])
    kernel = gaussian_filter1d(np.eye(1, len(mirrored))[0], sigma, mode="wrap")
    return np.fft.irfft(np.fft.rfft(mirrored, axis=0) * np.fft.rfft(kernel)[:, None], axis=0)[: len(image)]


# Varied tables have eight numbers of planks between them.
@lru_cache(maxsize=8)
def _grain(planks: int, size: int = 768) -> NDArray[np.float32]:
    """The brightness of red, green and blue in planks that run along Y."""
    # The legacy generator, because its stream is frozen across NumPy versions.
    noise = np.random.RandomState(0)
    shade = np.ones((size, size))
    for plank in np.array_split(shade, planks, axis=1):
        for along, across, strength in (40, 1.0, 0.022), (110, 5.0, 0.02):
            grain = gaussian_filter1d(_blurred_downward(noise.standard_normal(plank.shape), along), across)
            plank += strength * grain / grain.std()
        plank += noise.uniform(-0.025, 0.025)
        plank[:, :2] -= 0.06
    return snapped(shade[..., None] ** np.array([0.85, 1.0, 1.25])).astype(np.float32)
