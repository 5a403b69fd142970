"""Meshes drawn into a depth buffer, with 2 by 2 samples a pixel."""

from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from tablehand.envs.render.parts import Part
from tablehand.envs.render.rasterizer import Box
from tablehand.envs.render.video.kernels import Colors, draw_triangles, resolve
from tablehand.envs.scene.camera import NEAR, Camera, Light
from tablehand.envs.scene.colors import Rgb
from tablehand.envs.scene.grid import Floats


def packed(paint: ArrayLike, is_flat: bool = False) -> Colors:
    """A colour or an image as a texture, with its bottom row first."""
    rgb = np.array(paint, np.uint32, ndmin=3)[::-1]
    return np.asarray(rgb[..., 0] | rgb[..., 1] << 8 | rgb[..., 2] << 16 | 0xFF000000 * is_flat, np.uint32)


class Body:
    """A mesh and its texture, laid out for drawing. `bounds` are the corners of a box round it."""

    def __init__(self, points: Floats, faces: ArrayLike, normals: Floats, uvs: Floats, texture: Colors) -> None:
        """`normals` and `uvs` have a row for each corner of each face."""
        self.points, self.faces = np.array(points, np.float32, order="C"), np.array(faces, np.uint32, order="C")
        normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        self.corners = np.hstack([normals, uvs * texture.shape[::-1]], dtype=np.float32).reshape(-1, 3, 5)
        self.texture = texture
        self.bounds = np.array(list(product(*zip(self.points.min(0), self.points.max(0), strict=True), [1.0])))

    @classmethod
    def of(cls, part: Part) -> Self:
        mesh, count = part.mesh, len(part.mesh.vertices)
        uvs = np.zeros((count, 2)) if mesh.uvs is None else mesh.uvs
        return cls(mesh.vertices, np.arange(count).reshape(-1, 3), mesh.normals, uvs, packed(part.paint, part.is_flat))


class Canvas:
    """What one camera sees. Boxes are in samples, and a placement is a matrix from a body's frame to the world."""

    def __init__(self, camera: Camera, light: Light, background: list[Body], sky: Rgb) -> None:
        self.camera, self._light = camera, light
        width, height, focal = 2 * camera.width, 2 * camera.height, 2 * camera.focal
        self._box = 0, 0, width, height
        lens = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        self._projection = lens @ np.linalg.inv(camera.pose)[:3]
        self._to_light = np.array(light.direction) / np.linalg.norm(light.direction)
        self._colors = np.full((height, width), packed(sky).item(), np.uint32)
        self._nearness = np.zeros((height, width), np.float32)
        for body in background:
            self.draw(body, np.eye(4), self._box)
        self._background = self._colors.copy(), self._nearness.copy()

    def boxes(self, bounds: Floats, placements: Floats) -> NDArray[np.int64]:
        """A box round each body. It is empty, with its left beyond its right, for one that is out of sight."""
        seen = self._projection @ placements @ bounds.transpose(0, 2, 1)
        places, size = seen[:, :2] / np.maximum(seen[:, 2:], NEAR), self._box[2:]
        boxes = np.clip(np.hstack([places.min(axis=2) - 1, places.max(axis=2) + 2]), 0, size * 2).astype(int)
        is_too_near = seen[:, 2] < NEAR
        boxes[is_too_near.any(axis=1)] = self._box
        boxes[is_too_near.all(axis=1) | (boxes[:, :2] >= boxes[:, 2:]).any(axis=1)] = (*size, 0, 0)
        return np.asarray(boxes)

    def clear(self, box: Box) -> None:
        part = np.s_[box[1] : box[3], box[0] : box[2]]
        self._colors[part], self._nearness[part] = (layer[part] for layer in self._background)

    def draw(self, body: Body, placement: Floats, box: Box) -> None:
        light = np.array([*self._to_light @ placement[:3, :3], self._light.ambient, self._light.diffuse])
        mesh = body.points, body.faces, body.corners, body.texture
        draw_triangles(*mesh, self._projection @ placement, light, NEAR, box, self._colors, self._nearness)

    def picture(self, shadows: NDArray[np.uint8]) -> Image.Image:
        pixels = np.empty(shadows.shape, np.uint32)
        resolve(self._colors, shadows, pixels)
        return Image.frombytes("RGB", (self.camera.width, self.camera.height), pixels.data, "raw", "RGBX")
