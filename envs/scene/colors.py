"""The named colours."""

import colorsys
import math
from collections.abc import Sequence

Rgb = tuple[int, int, int]

# EmbodiedBench's. Released suites draw from these, so a new colour goes into COLORS.
ORIGINAL_COLORS: dict[str, Rgb] = {
    "red": (235, 25, 25),
    "maroon": (128, 10, 10),
    "lime": (40, 245, 40),
    "green": (10, 128, 20),
    "blue": (25, 45, 245),
    "navy": (15, 20, 120),
    "yellow": (250, 235, 20),
    "cyan": (20, 240, 240),
    "magenta": (245, 25, 245),
    "silver": (192, 192, 198),
    "gray": (118, 118, 120),
    "orange": (255, 128, 10),
    "olive": (124, 128, 8),
    "purple": (120, 10, 128),
    "teal": (8, 128, 128),
    "azure": (10, 135, 255),
    "violet": (135, 25, 255),
    "rose": (255, 20, 128),
    "black": (26, 26, 28),
    "white": (255, 255, 255),
}
COLORS: dict[str, Rgb] = {**ORIGINAL_COLORS}
# Real things are often of two colours that no piece has.
MESH_COLORS: dict[str, Rgb] = {**COLORS, "brown": (130, 82, 40), "pink": (255, 165, 190)}
# A viewer might call a colour by the name of another in its group.
_ALIKE = (
    {"red", "maroon", "rose"},
    {"red", "orange"},
    {"orange", "yellow"},
    {"yellow", "olive"},
    {"lime", "green", "olive"},
    {"green", "teal"},
    {"cyan", "teal", "azure"},
    {"blue", "navy", "azure"},
    {"blue", "violet"},
    {"navy", "purple"},
    {"navy", "black"},
    {"magenta", "purple", "violet", "rose"},
    {"maroon", "purple"},
    {"white", "silver"},
    {"silver", "gray"},
    {"gray", "black"},
    {"brown", "orange"},
    {"brown", "maroon"},
    {"brown", "olive"},
    {"pink", "rose", "magenta"},
)


def are_alike(first: str, second: str) -> bool:
    return first == second or any({first, second} <= group for group in _ALIKE)


def nearest_name(color: Rgb) -> str:
    """The name of a shade of one of the pieces' colours."""
    return min(ORIGINAL_COLORS, key=lambda name: math.dist(COLORS[name], color))


def everyday_name(color: Sequence[int]) -> str:
    """What a person would call any colour. It goes by hue, as a darker yellow is still yellow, though nearer orange."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(channel / 255 for channel in color))
    hue *= 360
    if value < 0.16 or saturation < 0.2 or saturation * value < 0.1:
        return "black" if value < 0.25 else "gray" if value < 0.62 else "silver" if value < 0.85 else "white"
    is_dull = value < 0.6
    if hue < 14 or hue >= 342:
        if saturation < 0.5:
            return "brown" if is_dull else "pink"
        return "maroon" if value < 0.55 else "red"
    if hue < 41:
        return "brown" if value < 0.72 or saturation < 0.55 else "orange"
    if hue < 70:
        return "olive" if is_dull else "yellow"
    if hue < 165:
        return "lime" if value > 0.85 and saturation > 0.6 else "green"
    if hue < 192:
        return "teal" if value < 0.75 else "cyan"
    if hue < 218 and value > 0.92 and saturation > 0.85:
        return "azure"
    if hue < 255:
        return "navy" if value < 0.52 else "blue"
    if hue < 285:
        return "violet" if value > 0.8 else "purple"
    if value < 0.7:
        return "purple" if hue < 325 else "maroon"
    if saturation < 0.62:
        return "pink"
    return "magenta" if hue < 318 else "rose"


def is_dark(color: Rgb) -> bool:
    red, green, blue = color
    return 0.299 * red + 0.587 * green + 0.114 * blue < 110
