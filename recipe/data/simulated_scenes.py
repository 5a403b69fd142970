"""Annotated scenes from the simulator, without end."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.render import renderer
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.grid import ROBOT_BASE, TABLE_MAX, TABLE_MIN, TABLE_Z
from tablehand.envs.scene.placement import pose_on, rotation_of, world_hull
from tablehand.perception.gr3d.capture import save_geometry
from tablehand.recipe.annotation import AnnotatedScene, Rectangle, Sighting, Thing, View
from tablehand.recipe.data.staging import Staging, stage
from tablehand.workers import Pool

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
_ROBOT = Thing(
    "robot", (ROBOT_BASE[0] - 0.04, 0.0, TABLE_Z + 0.07), (0.226, 0.19, 0.14), has_front=True, is_landmark=True
)
_TABLE_POINTS = np.array(
    [
        (x, y, TABLE_Z)
        for x in np.arange(TABLE_MIN[0], TABLE_MAX[0], 0.05)
        for y in np.arange(TABLE_MIN[1], TABLE_MAX[1], 0.05)
    ]
)


@dataclass(frozen=True)
class SimulatedScenes:
    """A scene depends only on its id, which has the split in it."""

    split: str
    seed: int
    image_size: int
    video_frames: int
    identity = "simulator"
    is_endless = True

    def check(self) -> None:
        """Nothing is read, so nothing can be wrong."""

    def scenes(self, pool: Pool) -> Iterator[AnnotatedScene]:
        return pool.map(self.scene, count())

    def scene(self, index: int) -> AnnotatedScene:
        scene_id = f"{self.split}-{self.seed}-{index}"
        staging = self._staging(scene_id)
        things = (*map(_thing, staging.objects), _ROBOT)
        views = tuple(_view(staging.objects, camera) for camera in staging.cameras)
        return AnnotatedScene(scene_id, self.split, things, views, (tuple(staging.sweep),))

    def picture(self, scene: AnnotatedScene, view: int) -> Image.Image:
        staging = self._staging(scene.id)
        return renderer.rgb(staging.objects, renderer.at_rest(staging.objects), staging.cameras[view])

    def save_depth(self, scene: AnnotatedScene, view: int, image: Path) -> None:
        staging = self._staging(scene.id)
        camera = staging.cameras[view]
        _, depth = renderer.rgbd(staging.objects, renderer.at_rest(staging.objects), camera)
        save_geometry(image, depth, camera.intrinsics, camera.pose)

    def _staging(self, scene_id: str) -> Staging:
        return stage(f"clutter/{scene_id}", self.image_size, self.video_frames)


def _thing(item: SceneObject) -> Thing:
    low, high = np.reshape(item.geometry.footprint.bounds, (2, 2)) * item.scale
    pose = pose_on(item)
    center = pose[:3] + rotation_of(pose) @ [*(low + high) / 2, 0]
    size = np.round([*high - low, item.height], 5)
    return Thing(
        item.shape, tuple(center.round(5).tolist()), tuple(size.tolist()), item.yaw, item.color, _OUTLINES[item.shape]
    )


def _view(objects: tuple[SceneObject, ...], camera: Camera) -> View:
    intrinsics = np.array([[camera.focal, 0, camera.width / 2], [0, camera.focal, camera.height / 2], [0, 0, 1]])
    view = View(camera.pose, intrinsics, (camera.width, camera.height), {})
    owners = renderer.segmentation(objects, renderer.at_rest(objects), camera)
    visible = {}
    for index, corners in enumerate([*(world_hull(item, pose_on(item)) for item in objects), _ROBOT.corners]):
        full_box = view.bounds(corners)
        if box := _bounds(owners == index, full_box):
            visible[index] = Sighting(box, full_box)
    columns, rows = np.floor(view.project(_TABLE_POINTS)).astype(int).T
    (framed,) = np.nonzero((columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height))
    return replace(view, visible=visible, points=frozenset(framed[owners[rows[framed], columns[framed]] < 0].tolist()))


def _bounds(mask: NDArray[np.bool_], within: Rectangle) -> Rectangle | None:
    rows, columns = np.nonzero(mask)
    inside = (
        (within.left <= columns + 1) & (columns <= within.right) & (within.top <= rows + 1) & (rows <= within.bottom)
    )
    if not inside.any():
        return None
    rows, columns = rows[inside], columns[inside]
    return Rectangle(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)
