"""Annotated scenes from the simulator, without end."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.render import renderer
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import Scene, SceneObject
from tablehand.envs.scene.grid import ROBOT_BASE, TABLE_MAX, TABLE_MIN, TABLE_Z
from tablehand.envs.scene.placement import pose_on, rotation_of, world_hull
from tablehand.perception.gr3d.capture.folder import save_geometry
from tablehand.recipe.annotation import AnnotatedObject, AnnotatedScene, AnnotatedView, ImageBoxes, Rectangle
from tablehand.recipe.data.clutter import Clutter, random_clutter
from tablehand.recipe.data.config import DataConfig
from tablehand.runtime.workers import Pool

_IMAGE_SIZE = 256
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
        views = tuple(_view(clutter.objects, camera) for camera in clutter.cameras)
        return AnnotatedScene(scene_id, self.config.split, items, views, (tuple(clutter.sweep),))

    def picture(self, scene: AnnotatedScene, view: int) -> Image.Image:
        clutter = self._clutter(scene.id)
        own = self.config.make_suite().variation.of_looks.of(Scene("", "", clutter.objects), scene.id)
        return renderer.rgb(own.objects, renderer.at_rest(own.objects), clutter.cameras[view], own.light, own.room)

    def save_depth(self, scene: AnnotatedScene, view: int, image: Path) -> None:
        if image.with_name(f"{image.stem}-depth.png").exists():
            return
        clutter = self._clutter(scene.id)
        camera = clutter.cameras[view]
        _, depth = renderer.rgbd(clutter.objects, renderer.at_rest(clutter.objects), camera)
        save_geometry(image, depth, camera.intrinsics, camera.pose)

    def _clutter(self, scene_id: str) -> Clutter:
        size = self.config.image_size or _IMAGE_SIZE
        return random_clutter(f"clutter/{scene_id}", size, self.config.selection.min_frames)


def _annotated(item: SceneObject) -> AnnotatedObject:
    low, high = np.reshape(item.geometry.footprint.bounds, (2, 2)) * item.scale
    pose = pose_on(item)
    center = tuple((pose[:3] + rotation_of(pose) @ [*(low + high) / 2, 0]).round(5).tolist())
    size = tuple(np.round([*high - low, item.height], 5).tolist())
    return AnnotatedObject.model_construct(
        label=item.shape, center=center, size=size, yaw=item.yaw, color=item.color, outline=_OUTLINES[item.shape]
    )


def _view(objects: tuple[SceneObject, ...], camera: Camera) -> AnnotatedView:
    intrinsics = np.array([[camera.focal, 0, camera.width / 2], [0, camera.focal, camera.height / 2], [0, 0, 1]])
    view = AnnotatedView(camera.pose, intrinsics, (camera.width, camera.height), {})
    owners = renderer.segmentation(objects, renderer.at_rest(objects), camera)
    visible = {}
    for index, corners in enumerate([*(world_hull(item, pose_on(item)) for item in objects), _ROBOT.corners]):
        full_box = view.bounds(corners)
        if box := _bounds(owners == index, full_box):
            visible[index] = ImageBoxes(box, full_box)
    columns, rows = np.floor(view.project(_TABLE_POINTS)).astype(int).T
    (framed,) = np.nonzero((columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height))
    return replace(view, visible=visible, points=frozenset(framed[owners[rows[framed], columns[framed]] < 0].tolist()))


def _bounds(mask: NDArray[np.bool_], within: Rectangle) -> Rectangle | None:
    rows, columns = np.nonzero(mask)
    left, top, right, bottom = within
    inside = (left <= columns + 1) & (columns <= right) & (top <= rows + 1) & (rows <= bottom)
    if not inside.any():
        return None
    rows, columns = rows[inside], columns[inside]
    return Rectangle(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
