"""What a scene may say about how to read a mesh."""

from typing import NamedTuple

# Centimetres, of the longest side.
MIN_SIZE, MAX_SIZE = 1, 60
# Kilograms. Files give links token masses such as 1e-6, and the most that is lifted is a Panda's rated payload.
MIN_MASS, MAX_LIFTED_MASS, MAX_MASS = 0.005, 3, 100
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
# The rotation that brings each of a file's axes to point up.
UPS = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-x": ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
}


class MeshSettings(NamedTuple):
    """What is None follows from the file. `size` is the longest side in centimetres, in place of `units`.

    `mass` is in kilograms.
    """

    units: str | None = None
    size: float | None = None
    up: str | None = None
    mass: float | None = None
