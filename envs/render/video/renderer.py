"""The pictures of one scene as it moves."""

from functools import cache, lru_cache

import numpy as np
from PIL import Image

from tablehand.envs.render.parts import SPECK_MESH, Part, drawn_poses, object_hulls, object_parts, specks
from tablehand.envs.render.room import room_parts
from tablehand.envs.render.video.arm import Arm
from tablehand.envs.render.video.canvas import Body, Canvas
from tablehand.envs.render.video.shadows import cast_shadows
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import Room, Scene
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.sim.motion import Snapshot


class VideoRenderer:
    """It draws again only the box round what has moved, which gives the same picture as drawing it all."""

    def __init__(self, scene: Scene) -> None:
        self._objects, self._light = scene.objects, scene.light
        self._room, self._wall, self._arm = _room(scene.room), scene.room.wall, _arm()
        drawn = list(map(object_parts, scene.objects))
        parts, self._part_counts = [part for own in drawn for part in own], list(map(len, drawn))
        dirt = specks(scene.objects)
        parts += [Part(SPECK_MESH, color, is_flat=True) for color, _ in dirt]
        self._specks = _placements(np.array([pose for _, pose in dirt]))
        self._bodies = [*self._arm.bodies, *map(Body.of, parts)]
        self._bounds = np.array([body.bounds for body in self._bodies])
        self._placements = np.zeros((len(self._bodies), 4, 4))
        self._canvas: Canvas | None = None

    def draw(self, snapshot: Snapshot, camera: Camera) -> Image.Image:
        if self._canvas is None or self._canvas.camera != camera:
            self._canvas, self._placements[:] = None, 0  # The old canvas is freed before the new one is made.
            self._canvas = Canvas(camera, self._light, self._room, self._wall)
        canvas, placements = self._canvas, self._placements_in(snapshot)
        moved = (placements != self._placements).any(axis=(1, 2))
        before = canvas.boxes(self._bounds[moved], self._placements[moved])
        self._placements, boxes = placements, canvas.boxes(self._bounds, placements)
        if len(changed := np.vstack([before, boxes[moved]])):
            (left, top), (right, bottom) = changed[:, :2].min(axis=0).tolist(), changed[:, 2:].max(axis=0).tolist()
            canvas.clear(box := (left, top, right, bottom))
            # Always in one order, which decides between faces at the same depth.
            for index in np.flatnonzero(((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1)):
                canvas.draw(self._bodies[index], placements[index], box)
        return canvas.picture(cast_shadows(camera, self._light, self._solid_hulls(snapshot)))

    def _placements_in(self, snapshot: Snapshot) -> Floats:
        objects = np.repeat(_placements(drawn_poses(self._objects, snapshot.poses)), self._part_counts, axis=0)
        # A matrix of zeros puts a body out of sight.
        return np.vstack([self._arm.placements(snapshot.joints), objects, self._specks * snapshot.dirt[:, None, None]])

    def _solid_hulls(self, snapshot: Snapshot) -> list[Floats]:
        links = zip(self._arm.hulls, self._placements, strict=False)
        hulls = [points @ placement[:3, :3].T + placement[:3, 3] for points, placement in links]
        return hulls + [hull for hull, is_solid in object_hulls(self._objects, snapshot.poses) if is_solid]


def _placements(poses: Floats) -> Floats:
    placements = np.tile(np.eye(4), (len(poses), 1, 1))
    for placement, pose in zip(placements, poses, strict=True):
        placement[:3, :3], placement[:3, 3] = rotation_of(pose), pose[:3]
    return placements


@lru_cache(maxsize=2)
def _room(room: Room) -> list[Body]:
    return [Body.of(part) for part in room_parts(room)]


_arm = cache(Arm)
