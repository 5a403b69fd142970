"""What a scene may say about how to read a mesh, and the unit of length that follows."""

from typing import NamedTuple

from tablehand.envs.scene.asset import MeshError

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


def metres_per_unit(longest: float, named_unit: float, settings: MeshSettings) -> float:
    """`named_unit` is the one that the file gives, in metres, or else 1."""
    if not longest:
        raise MeshError("has all its points in one place. Export it again.")
    if settings.size:
        return settings.size / 100 / longest
    # Between what fits as metres and as millimetres, a number could as well be centimetres or inches.
    guess = UNITS["mm"] if longest * named_unit > MAX_SIZE else named_unit
    metres = UNITS[settings.units] if settings.units else guess
    if MIN_SIZE <= round(100 * longest * metres, 3) <= MAX_SIZE:
        return metres
    fitting = [name for name, metres in UNITS.items() if MIN_SIZE <= 100 * longest * metres <= MAX_SIZE]
    choices = "".join(f"units: {name} (for {100 * longest * UNITS[name]:.3g} cm), or " for name in fitting)
    length = f"{longest:.4g} {settings.units or 'units'}"
    if named_unit != 1 and not settings.units:
        length = f"{100 * longest * named_unit:.4g} cm"
    raise MeshError(
        f"is {length} long, and a thing on the table must be {MIN_SIZE} to {MAX_SIZE} cm. "
        f"Set {choices}size: its longest side in cm."
    )
