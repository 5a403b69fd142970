"""A request's images, at a size and in a form that providers take."""

import base64
import io

from PIL import Image

from tablehand.agent.models.interface import Request
from tablehand.agent.models.png import png_bytes
from tablehand.pixels import as_rgb

# The bytes that a request's images may take together, before base64 adds a third. Gemini takes 20 MB a request.
# The smaller ones are for a server that answers 413: some take 4 MB, and nginx by default 1 MB.
REQUEST_BYTES = (12_000_000, 2_800_000, 700_000)
# Anthropic takes 5 MB of base64 an image, and 2,000 px a side where a request has many.
_IMAGE_BYTES, _MAX_SIDE = 3_500_000, 2000
# A larger PNG is a photograph, which JPEG holds in a fraction of that.
_PNG_BYTES = 1_000_000
# The highest `resolution` of an episode.
_MAX_EXACT_SIDE = 2048
_MIN_SIDE = 64


def data_urls(request: Request, request_bytes: int) -> list[str]:
    """Each image as a data URL. Those of an episode are exact, unless an agent adds a larger one of its own."""
    share = min(_IMAGE_BYTES, request_bytes // max(len(request.images), 1))
    urls = []
    for image in map(as_rgb, request.images):
        is_exact = request.episode and max(image.size) <= _MAX_EXACT_SIDE
        kind, data = ("png", png_bytes(image)) if is_exact else _fitted(image, share)
        urls.append(f"data:image/{kind};base64,{base64.b64encode(data).decode()}")
    return urls


def _fitted(image: Image.Image, most_bytes: int) -> tuple[str, bytes]:
    """A PNG if that is small, and else a JPEG that is shrunk as far as it must be."""
    if max(image.size) <= _MAX_SIDE and len(png := png_bytes(image)) <= min(_PNG_BYTES, most_bytes):
        return "png", png
    side = min(max(image.size), _MAX_SIDE)
    while len(jpeg := _jpeg(image, side)) > most_bytes and side > _MIN_SIDE:
        side = side * 3 // 4
    return "jpeg", jpeg


def _jpeg(image: Image.Image, side: int) -> bytes:
    width, height = (max(round(length * side / max(image.size)), 1) for length in image.size)
    shrunk = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)
    # Colour at full resolution, or thin coloured marks would blur.
    shrunk.save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return file.getvalue()
