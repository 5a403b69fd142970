"""Soft shadows on the table top. PyBullet's own are jagged, and double the cost of a frame."""

from collections.abc import Iterable

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFilter

from tablehand.envs.render.room import TABLE_OUTLINE
from tablehand.envs.scene.camera import Camera, Light
from tablehand.envs.scene.grid import TABLE_MIDDLE, TABLE_Z, Floats, at_heights

# For what is near the table and for what is high above it: darkness (0..255) and blur in metres.
NEAR_SHADOW, HIGH_SHADOW = (88, 0.003), (52, 0.012)
_HIGH_ABOVE = TABLE_Z + 0.1


def shadow_mask(camera: Camera, light: Light, hulls: Iterable[Floats]) -> Image.Image:
    """How much the table is darkened at each pixel by convex bodies, given by their corners."""
    size = camera.width, camera.height
    layers = {NEAR_SHADOW: Image.new("L", size), HIGH_SHADOW: Image.new("L", size)}
    for corners in hulls:
        if corners[:, 2].max() > TABLE_Z:
            style, outline = style_of(corners), shapely.LineString(on_table(corners, light)).convex_hull
            _fill(layers[style], camera, outline, round(style[0] * light.shadow))
    blurred = [_blurred(layer, blur * pixels_per_metre(camera)) for (_, blur), layer in layers.items()]
    table = Image.new("L", size)
    _fill(table, camera, TABLE_OUTLINE, 255)
    return Image.fromarray(np.minimum(np.maximum(*map(np.asarray, blurred)), np.asarray(table)))


def style_of(corners: Floats) -> tuple[int, float]:
    return HIGH_SHADOW if corners[:, 2].min() > _HIGH_ABOVE else NEAR_SHADOW


def on_table(corners: Floats, light: Light) -> Floats:
    """The X and Y of each corner's shadow."""
    heights = np.maximum(corners[:, 2:] - TABLE_Z, 0)
    return np.asarray(corners[:, :2] - heights * np.array(light.direction[:2]) / light.direction[2])


def pixels_per_metre(camera: Camera) -> float:
    return camera.focal / float(np.linalg.norm(np.subtract(camera.position, TABLE_MIDDLE)))


def _blurred(layer: Image.Image, radius: float) -> Image.Image:
    """A Gaussian blur, computed only round what is drawn, which is a small part of the image."""
    if box := layer.getbbox():
        reach = round(3 * radius) + 4
        left, top = max(box[0] - reach, 0), max(box[1] - reach, 0)
        part = layer.crop((left, top, min(box[2] + reach, layer.width), min(box[3] + reach, layer.height)))
        layer.paste(part.filter(ImageFilter.GaussianBlur(radius)), (left, top))
    return layer


def _fill(image: Image.Image, camera: Camera, outline: shapely.Geometry, value: int) -> None:
    pixels = camera.project(at_heights(shapely.get_coordinates(outline), TABLE_Z))
    ImageDraw.Draw(image).polygon(pixels.ravel().tolist(), fill=value)
