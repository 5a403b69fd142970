"""The typeface of the marks on models' images."""

from functools import cache

from PIL import ImageFont

from tablehand.text.typeface import dejavu_file


@cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """DejaVu Sans alone, and never a system font: what a model sees must be the same on every machine."""
    return ImageFont.truetype(dejavu_file(bold), size, layout_engine=ImageFont.Layout.BASIC)
