"""Annotated scenes from the simulator, without end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.render import renderer
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import Scene, SceneObject
from tablehand.envs.scene.grid import ROBOT_BASE, TABLE_MAX, TABLE_MIN, TABLE_Z, Floats
from tablehand.envs.scene.placement import pose_on, rotation_of, world_hull
from tablehand.perception.gr3d.capture.folder import save_geometry
from tablehand.recipe.annotation import AnnotatedObject, AnnotatedScene, AnnotatedView, ImageBoxes, Rectangle
from tablehand.recipe.data.clutter import Clutter, random_clutter
from tablehand.recipe.data.config import DataConfig
from tablehand.runtime.workers import Pool

_IMAGE_SIZE = 256
# Each image of a scene needs its clutter.
_clutter_of = lru_cache(maxsize=16)(random_clutter)
_OUTLINES = {
    "cube": "square",
    "cylinder": "circle",
    "triangular prism": "triangle",
    "star": "star",
    "moon": "crescent",
    "sponge": "rectangle",
    "container": "rectangle",
}
# The box is the base's: the whole arm is seldom in a picture.
_ROBOT = AnnotatedObject(
    label="robot",
    center=(ROBOT_BASE[0] - 0.04, 0.0, TABLE_Z + 0.07),
    size=(0.226, 0.19, 0.14),
    has_front=True,
    is_landmark=True,
)
_TABLE_AXES = [np.arange(TABLE_MIN[axis], TABLE_MAX[axis], 0.05) for axis in (0, 1)]
_TABLE_POINTS = np.array(list(product(*_TABLE_AXES, [TABLE_Z])))


@dataclass(frozen=True)
class SimulatedScenes:
    """An endless source of scenes. Each depends only on its id, which has the split in it."""

    config: DataConfig
    identity = "simulator"

    def scenes(self, pool: Pool) -> Iterator[AnnotatedScene]:
        return pool.map(self.scene, count())

    def scene(self, index: int) -> AnnotatedScene:
        scene_id = f"{self.config.split}-{self.config.seed}-{index}"
        clutter = self._clutter(scene_id)
        items = (*map(_annotated, clutter.objects), _ROBOT)
        snapshot = renderer.at_rest(clutter.objects)
        hulls = [*(world_hull(item, pose_on(item)) for item in clutter.objects), _ROBOT.corners]
        views = tuple(
            _view(camera, renderer.segmentation(clutter.objects, snapshot, camera), hulls) for camera in clutter.cameras
        )
        return AnnotatedScene(scene_id, self.config.split, items, views, (tuple(clutter.sweep),))

    def picture(self, scene: AnnotatedScene, view: int) -> Image.Image:
        clutter = self._clutter(scene.id)
        varied = self.config.make_suite().variation.of_looks.of(Scene("", "", clutter.objects), scene.id)
        snapshot = renderer.at_rest(clutter.objects)
        return renderer.rgb(clutter.objects, snapshot, clutter.cameras[view], varied.light, varied.room)

    def save_depth(self, scene: AnnotatedScene, view: int, image: Path) -> None:
        if image.with_name(f"{image.stem}-depth.png").exists():
            return
        clutter = self._clutter(scene.id)
        camera = clutter.cameras[view]
        _, depth = renderer.rgbd(clutter.objects, renderer.at_rest(clutter.objects), camera)
        save_geometry(image, depth, camera.intrinsics, camera.pose)

    def _clutter(self, scene_id: str) -> Clutter:
        size = self.config.image_size or _IMAGE_SIZE
        return _clutter_of(f"clutter/{scene_id}", size, self.config.selection.min_frames)


def _annotated(item: SceneObject) -> AnnotatedObject:
    low, high = np.reshape(item.geometry.footprint.bounds, (2, 2)) * item.scale
    pose = pose_on(item)
    center = tuple((pose[:3] + rotation_of(pose) @ [*(low + high) / 2, 0]).round(5).tolist())
    size = tuple(np.round([*high - low, item.height], 5).tolist())
    return AnnotatedObject.model_construct(
        label=item.shape, center=center, size=size, yaw=item.yaw, color=item.color, outline=_OUTLINES[item.shape]
    )


def _view(camera: Camera, owners: NDArray[np.int64], hulls: list[Floats]) -> AnnotatedView:
    """What a camera shows. `owners` has the index of the object at each pixel, and `hulls` each object's corners."""
    intrinsics = np.array([[camera.focal, 0, camera.width / 2], [0, camera.focal, camera.height / 2], [0, 0, 1]])
    view = AnnotatedView(camera.pose, intrinsics, (camera.width, camera.height), {})
    visible = {}
    for index, corners in enumerate(hulls):
        full_box = view.bounds(corners)
        if box := _bounds(owners, index, full_box):
            visible[index] = ImageBoxes(box, full_box)
    columns, rows = np.floor(view.project(_TABLE_POINTS)).astype(int).T
    (framed,) = np.nonzero((columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height))
    return replace(view, visible=visible, points=frozenset(framed[owners[rows[framed], columns[framed]] < 0].tolist()))


def _bounds(owners: NDArray[np.int64], index: int, within: Rectangle) -> Rectangle | None:
    """The box round those of an object's pixels that touch a rectangle, if any do."""
    left, top = max(math.ceil(within.left) - 1, 0), max(math.ceil(within.top) - 1, 0)
    right, bottom = max(math.floor(within.right) + 1, 0), max(math.floor(within.bottom) + 1, 0)
    mask = owners[top:bottom, left:right] == index
    rows, columns = top + np.flatnonzero(mask.any(axis=1)), left + np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return None
    return Rectangle(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
