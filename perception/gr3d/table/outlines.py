"""What the depth does across a mask's outline. An object ends at a step or a crease, and a label on it at neither."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tablehand.perception.gr3d.view import Mask, View

# Pixels from the outline. A stereo camera's depth is blurred over the first few.
_NEAR, _FAR = 4, 9
# Pixels' widths that the depth may leave its course by, and radians that it may bend toward the camera by.
_STEP, _CREASE = 2.5, 0.45
# A distance in RGB, from 0 to 255.
_OTHER_COLOUR = 60


class Outline(NamedTuple):
    """For each pixel of an outline: the rows and columns just beyond it, and what lies between.

    It `is_seamless` where the surface goes on or turns away, and `is_parted` at a step or a crease. It is neither
    where there is no depth. `contrast` is the change of colour, from 0 to 1.
    """

    beyond: tuple[NDArray[np.int64], NDArray[np.int64]]
    is_seamless: Mask
    is_parted: Mask
    contrast: NDArray[np.float32]


def outline(mask: Mask, view: View) -> Outline:
    (box,) = ndimage.find_objects(mask.astype(np.uint8))
    padded = np.pad(mask[box], _NEAR)
    is_edge = padded & ~ndimage.binary_erosion(padded)
    outward = -np.array(
        [ndimage.gaussian_filter(padded.astype(float), 2, order)[is_edge] for order in ((1, 0), (0, 1))]
    )
    outward /= np.maximum(np.hypot(*outward), 1e-9)
    edge = np.array(np.nonzero(is_edge)) + np.array([[side.start - _NEAR] for side in box]) + outward / 2
    last = np.array(mask.shape)[:, None] - 1
    places = [tuple(np.rint(edge + by * outward).astype(np.int64).clip(0, last)) for by in (-_FAR, -_NEAR, _NEAR, _FAR)]
    depths = np.array([np.where(view.usable[place], view.depth[place], np.nan) for place in places])
    inner, across, outer = np.diff(depths, axis=0) / (depths[1] / view.intrinsics[0, 0])
    inner, outer = inner / (_FAR - _NEAR), outer / (_FAR - _NEAR)
    low, high = 2 * _NEAR * np.sort([inner, outer], axis=0)
    is_parted = (across < low - _STEP) | (across > high + _STEP) | (np.arctan(inner) - np.arctan(outer) > _CREASE)
    is_known = np.isfinite(depths).all(axis=0) & ~mask[places[2]]
    colours = np.asarray(view.image)
    contrast = np.linalg.norm(colours[places[1]].astype(np.float32) - colours[places[2]], axis=1)
    return Outline(places[2], is_known & ~is_parted, is_known & is_parted, np.minimum(contrast / _OTHER_COLOUR, 1))
