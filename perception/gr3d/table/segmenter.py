"""The built-in segmenter, which needs no weights: what stands out of the surface, and what is painted on it."""

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from tablehand.perception.gr3d.masks import distances_inward
from tablehand.perception.gr3d.surface import Surface
from tablehand.perception.gr3d.view import Labels, Mask, View

RAISED, FLAT = 1, 2
# Shade and glare scale the surface's colour by this much.
_DARKEST, _BRIGHTEST = 0.5, 1.15
# Distances in RGB, from 0 to 255: for a pixel, and for the middle of a region. A colour cast is fainter.
_OTHER_COLOUR, PAINT = 24.0, 34.0
_MIN_FLAT_WIDTH = 0.02
# Paint changes within a few pixels. Glare and soft shadows do not.
_EDGE_PIXELS, _CRISP = 2, 0.55


def segment(view: View, surface: Surface) -> Labels:
    """RAISED, FLAT or 0 for each pixel of a view that is in the surface's axes."""
    heights = view.points[..., 2]
    labels = np.where(view.usable & (heights > surface.clearance), RAISED, 0)
    is_level = view.usable & (np.abs(heights) <= surface.clearance)
    is_level[is_level] = shapely.contains_xy(surface.outline, view.points[is_level][:, :2])
    if is_level.any():
        labels[_painted(view, is_level)] = FLAT
    return labels


def contrast_with(
    colours: NDArray[np.float32], ground: NDArray[np.float32], darkest: float = _DARKEST
) -> NDArray[np.float32]:
    """How far each colour is from the median of the `ground` colours, beyond what shade or glare explains."""
    usual = np.maximum(np.median(ground, axis=0), 1)
    shade = np.clip(colours @ (usual / (usual @ usual)), darkest, _BRIGHTEST)
    return np.asarray(np.linalg.norm(colours - shade[..., None] * usual, axis=-1))


def _painted(view: View, is_level: Mask) -> Mask:
    colours = np.asarray(view.image, np.float32)
    contrast = contrast_with(colours, colours[is_level][::7])
    regions, _ = ndimage.label(is_level & (contrast > _OTHER_COLOUR), np.ones((3, 3)))
    painted = np.zeros_like(is_level)
    for number, box in enumerate(ndimage.find_objects(regions), start=1):
        if min(side.stop - side.start for side in box) <= 2 * _EDGE_PIXELS:
            continue
        window = tuple(slice(max(side.start - 2 * _EDGE_PIXELS, 0), side.stop + 2 * _EDGE_PIXELS) for side in box)
        region = ndimage.binary_fill_holes(regions[window] == number)
        pixel = float(np.nanmedian(view.depth[window][region])) / view.intrinsics[0, 0]
        inward = distances_inward(region)
        if 2 * inward.max() * pixel >= _MIN_FLAT_WIDTH and _is_crisp(contrast[window], inward, is_level[window]):
            painted[window] |= region & is_level[window]
    return painted


def _is_crisp(contrast: NDArray[np.float32], inward: NDArray[np.float64], is_level: Mask) -> bool:
    """Whether most of the region's contrast with the surface comes at its very edge."""
    outward = ndimage.distance_transform_edt(inward == 0)
    rings = (
        (inward > 1) & (inward <= _EDGE_PIXELS + 1),
        (outward > 1) & (outward <= _EDGE_PIXELS + 1),
        inward > inward.max() / 2,
    )
    if not all((ring & is_level).any() for ring in rings):
        return False
    inside, outside, core = (np.median(contrast[ring & is_level]) for ring in rings)
    return bool(core >= PAINT and inside - outside >= _CRISP * core)
