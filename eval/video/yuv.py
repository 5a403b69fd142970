"""Frames in the form that H.264 takes. ffmpeg's own conversion would add half to the encoder's time."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.runtime.compiling import compiled


def to_yuv420(frame: Image.Image) -> bytes:
    """In BT.601's limited range, as ffmpeg would give it. The width and height must be even."""
    pixels = np.frombuffer(frame.tobytes("raw", "RGBX"), "<u4").reshape(frame.height, frame.width)
    luma, chroma = np.empty(pixels.shape, np.uint8), np.empty((2, frame.height // 2, frame.width // 2), np.uint8)
    _convert(pixels, luma, chroma)
    return luma.tobytes() + chroma.tobytes()


@compiled
def _convert(pixels: NDArray[np.uint32], luma: NDArray[np.uint8], chroma: NDArray[np.uint8]) -> None:
    for row in range(luma.shape[0]):
        for column in range(luma.shape[1]):
            pixel = pixels[row, column]
            red, green, blue = pixel & 255, pixel >> 8 & 255, pixel >> 16 & 255
            luma[row, column] = (16829 * red + 33039 * green + 6416 * blue + (33 << 15)) >> 16
    for row in range(chroma.shape[1]):
        for column in range(chroma.shape[2]):
            red = green = blue = 0
            for sample in range(4):
                pixel = pixels[2 * row + sample // 2, 2 * column + sample % 2]
                red, green, blue = red + (pixel & 255), green + (pixel >> 8 & 255), blue + (pixel >> 16 & 255)
            chroma[0, row, column] = (28784 * blue - 9714 * red - 19070 * green + (257 << 17)) >> 18
            chroma[1, row, column] = (28784 * red - 24103 * green - 4681 * blue + (257 << 17)) >> 18
