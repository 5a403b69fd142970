"""Encoding an episode's images, which are first sent to a server and then saved, only once."""

import io
import zlib
from functools import lru_cache

from PIL import Image

# Larger images are not remembered, as they would fill the memory.
_MOST_PIXELS = 1024 * 1024


def png_bytes(image: Image.Image) -> bytes:
    """An image as a PNG file, compressed in the way that suits rendered ones."""
    if image.mode != "RGB" or image.width * image.height > _MOST_PIXELS:
        return _encode(image)
    return _encode_rgb(image.size, image.tobytes())


@lru_cache(maxsize=64)
def _encode_rgb(size: tuple[int, int], pixels: bytes) -> bytes:
    return _encode(Image.frombytes("RGB", size, pixels))


def _encode(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()
