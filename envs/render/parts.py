"""What a scene's objects and dirt look like, for the rasteriser and the window."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from tablehand.envs.scene import dirt
from tablehand.envs.scene.colors import Rgb, is_dark
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import TABLE_Z, Floats
from tablehand.envs.scene.meshes import Mesh, cap, visual_meshes

SPECK_MESH = cap(shapely.Point(0, 0).buffer(0.0035, quad_segs=2), 0.0)
_DARK_DIRT, _LIGHT_DIRT = (62, 40, 22), (226, 212, 184)
# Areas are drawn a little apart in height, so that overlapping ones do not flicker.
_AREA_LAYER = 5e-5


class Part(NamedTuple):
    """A mesh with one colour, or with an image as its texture. Shadows fall only on what `is_flat` on the table."""

    mesh: Mesh
    paint: Rgb | NDArray[np.uint8]
    is_flat: bool = False


def tints(item: SceneObject) -> tuple[Rgb, Rgb]:
    """The colours of the top and the sides. On a dark object, shading alone would hide the top's outline."""
    color = item.shade
    if item.geometry.is_flat:
        return color, color
    sheen = 0.22 if is_dark(color) else 0.08
    red, green, blue = np.rint(np.array(color) * (1 - sheen) + 255 * sheen).astype(int).tolist()
    return (red, green, blue), (round(0.9 * color[0]), round(0.9 * color[1]), round(0.9 * color[2]))


def object_parts(item: SceneObject) -> list[Part]:
    """What is drawn for an object, about its centre."""
    paints: Sequence[Rgb | NDArray[np.uint8]] = tints(item)
    if item.mesh:
        paints = [item.shade if item.mesh.look.texture is None else item.mesh.look.texture]
    return [
        Part(replace(mesh, vertices=mesh.vertices * item.scale), paint, item.geometry.is_flat)
        for mesh, paint in zip(visual_meshes(item.geometry), paints, strict=True)
    ]


def drawn_poses(objects: tuple[SceneObject, ...], poses: Floats) -> Floats:
    drawn = poses.reshape(-1, 7).copy()
    drawn[:, 2] += [index * _AREA_LAYER * item.geometry.is_flat for index, item in enumerate(objects)]
    return drawn


def specks(objects: tuple[SceneObject, ...]) -> list[tuple[Rgb, tuple[float, ...]]]:
    """The colour and pose of each speck of dirt."""
    height = TABLE_Z + 0.0015 + len(objects) * _AREA_LAYER
    return [
        (_LIGHT_DIRT if is_dark(objects[area].shade) else _DARK_DIRT, (x, y, height, 0.0, 0.0, 0.0, 1.0))
        for (x, y), area in zip(*dirt.scatter(objects), strict=True)
    ]
