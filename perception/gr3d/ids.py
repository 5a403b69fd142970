"""IDs on the pictures: at each object's centre, unless something hides it."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from tablehand.perception.fonts import font
from tablehand.perception.gr3d.solids import Solid
from tablehand.perception.gr3d.view import View

Pixel = tuple[int, int]

# Of the depth: what a sensor and a fit can be off by.
_SLACK = 0.012
_HOLE_PIXELS = 3


def id_pixels(view: View, solids: Sequence[Solid]) -> dict[int, Pixel]:
    """The pixel of each solid's centre by ID, from 1, unless something nearer than the whole solid hides it."""
    pixels = {}
    for number, solid in enumerate(solids, start=1):
        ((column, row),), (depth,), (is_framed,) = view.project(solid.center)
        if is_framed and not _depth_at(view, column, row) < depth * (solid.entry(view.position) - _SLACK):
            pixels[number] = int(column), int(row)
    return pixels


def _depth_at(view: View, column: int, row: int) -> float:
    """The depth at a pixel, or at the rim of a small hole. In a large hole it is NaN, which hides nothing."""
    for reach in range(_HOLE_PIXELS + 1):
        near = view.depth[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
        if np.isfinite(near).any():
            return float(np.nanmedian(near))
    return float("nan")


def with_ids(image: Image.Image, pixels: Mapping[int, Pixel]) -> Image.Image:
    """A copy of the image with the IDs as outlined digits, which hide less of a small object than a tag would."""
    marked, size = image.copy(), max(11, round(max(image.size) / 36))
    draw, outline = ImageDraw.Draw(marked), max(1, size // 7)
    for number, pixel in pixels.items():
        draw.text(pixel, str(number), "white", font(size, bold=True), "mm", stroke_width=outline, stroke_fill="black")
    return marked
