"""The named colours."""

import math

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
)


def are_alike(first: str, second: str) -> bool:
    return first == second or any({first, second} <= group for group in _ALIKE)


def nearest_name(color: Rgb) -> str:
    return min(ORIGINAL_COLORS, key=lambda name: math.dist(COLORS[name], color))


def is_dark(color: Rgb) -> bool:
    red, green, blue = color
    return 0.299 * red + 0.587 * green + 0.114 * blue < 110
