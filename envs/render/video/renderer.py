"""The pictures of one scene as it moves."""

from functools import cache

import numpy as np
from PIL import Image

from tablehand.envs.render.parts import HIDDEN, SPECK_MESH, Part, drawn_poses, is_flat, object_hulls, specks, tints
from tablehand.envs.render.room import room_parts
from tablehand.envs.render.video.arm import Arm
from tablehand.envs.render.video.canvas import Body, Canvas
from tablehand.envs.render.video.shadows import cast_shadows
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.meshes import Mesh, visual_meshes
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.sim.motion import Snapshot


class VideoRenderer:
    """It draws again only the box round what has moved, which gives the same picture as drawing it all."""

    def __init__(self, scene: Scene) -> None:
        self._objects, self._light = scene.objects, scene.light
        self._room, self._arm = _room_and_arm()
        parts = [
            Part(Mesh(mesh.vertices * item.scale, mesh.normals), tint, is_flat(item))
            for item in scene.objects
            for mesh, tint in zip(visual_meshes(item.geometry), tints(item), strict=True)
        ]
        dirt = specks(scene.objects)
        parts += [Part(SPECK_MESH, color, is_flat=True) for color, _ in dirt]
        self._specks = np.array([pose for _, pose in dirt]).reshape(-1, 7)
        self._bodies = [*self._arm.bodies, *map(Body.of, parts)]
        self._bounds = np.array([body.bounds for body in self._bodies])
        self._placements = np.tile(np.eye(4), (len(self._bodies), 1, 1))
        self._poses = np.full((len(self._bodies), 7), np.nan)
        self._canvas: Canvas | None = None

    def draw(self, snapshot: Snapshot, camera: Camera) -> Image.Image:
        if self._canvas is None or self._canvas.camera != camera:
            self._canvas, self._poses[:] = None, np.nan  # The old canvas is freed before the new one is made.
            self._canvas = Canvas(camera, self._light, self._room)
        canvas, poses, placements = self._canvas, self._poses_in(snapshot), self._placements
        moved = np.flatnonzero((poses != self._poses).any(axis=1))
        before = canvas.boxes(self._bounds[moved], placements[moved])
        for index in moved:
            placements[index, :3, :3], placements[index, :3, 3] = rotation_of(poses[index]), poses[index, :3]
        self._poses, boxes = poses, canvas.boxes(self._bounds, placements)
        if len(changed := np.vstack([before, boxes[moved]])):
            (left, top), (right, bottom) = changed[:, :2].min(axis=0).tolist(), changed[:, 2:].max(axis=0).tolist()
            canvas.clear(box := (left, top, right, bottom))
            # Always in one order, which decides between faces at the same depth.
            for index in np.flatnonzero(((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1)):
                canvas.draw(self._bodies[index], placements[index], box)
        return canvas.picture(cast_shadows(camera, self._light, self._solid_hulls(snapshot)))

    def _poses_in(self, snapshot: Snapshot) -> Floats:
        objects = np.repeat(drawn_poses(self._objects, snapshot.poses), 2, axis=0)
        dirt = np.where(snapshot.dirt[:, None], self._specks, HIDDEN)
        return np.vstack([self._arm.poses(snapshot.joints), objects, dirt])

    def _solid_hulls(self, snapshot: Snapshot) -> list[Floats]:
        links = zip(self._arm.hulls, self._placements, strict=False)
        hulls = [points @ placement[:3, :3].T + placement[:3, 3] for points, placement in links]
        return hulls + [hull for hull, is_solid in object_hulls(self._objects, snapshot.poses) if is_solid]


@cache
def _room_and_arm() -> tuple[list[Body], Arm]:
    return [Body.of(part) for part in room_parts()], Arm()
