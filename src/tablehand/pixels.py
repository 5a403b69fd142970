"""Turning an image of any bit depth into the 8-bit colours that a viewer shows."""

import numpy as np
from PIL import Image


def as_rgb(image: Image.Image) -> Image.Image:
    """The image in 8-bit RGB, with white behind what is transparent."""
    image = as_eight_bit(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def as_eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep greys to 8 bits. Pillow clips them at 255, which turns a 16-bit image white and a float one black."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    brightest = float(values.max())
    # Only a 16-bit file says what white is. For the others it is the first usual value that nothing exceeds.
    usual = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
    white = next((value for value in usual if brightest <= value), brightest)
    grey = Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
