from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tablehand.perception.gr3d.capture.arrays import read_colours
from tablehand.recipe.images import load_image

GREYS = np.array([[0, 51, 128, 255]])


@pytest.mark.parametrize("read", [load_image, read_colours])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("16-bit.png", (GREYS * 257).astype(np.uint16)),
        ("16-bit.pgm", (GREYS * 257).astype(np.uint16)),
        ("big-endian.tiff", (GREYS * 257).astype(">u2")),
        ("32-bit.tiff", GREYS.astype(np.int32)),
        ("float.tiff", (GREYS / 255).astype(np.float32)),
    ],
)
def test_deep_greys_keep_their_brightness(read, name, values):
    Image.fromarray(values).save(name)
    assert np.asarray(read(Path(name)))[0].tolist() == [[grey] * 3 for grey in GREYS[0]]


def test_a_transparent_deep_grey_is_white():
    Image.fromarray((GREYS * 257).astype(np.uint16)).save("a.png", transparency=51 * 257)
    assert np.asarray(load_image(Path("a.png")))[0, :, 0].tolist() == [0, 255, 128, 255]
