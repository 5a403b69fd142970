"""What several steps do with masks of pixels."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from tablehand.perception.gr3d.view import Labels, Mask
from tablehand.projection import Floats


def distances_inward(mask: Mask) -> Floats:
    """How far each pixel lies inside the mask. The array's edge is an outline too."""
    return np.asarray(ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1])


def layered(masks: Iterable[Mask], shape: tuple[int, ...]) -> Labels:
    """A number from 1 for each mask. Where they overlap, the smaller lies on top."""
    labels = np.zeros(shape, np.int64)
    for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), start=1):
        labels[mask] = number
    return labels
