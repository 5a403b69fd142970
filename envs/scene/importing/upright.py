"""Which of a file's axes points up. Y and Z are both common, and files often name the wrong one or none."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh

from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.resting import reaches, steadiness
from tablehand.envs.scene.importing.settings import UPS

# Degrees of tipping. A ball takes 3, and a full wine bottle about 15.
_STANDS, _STANDS_FIRMLY = 5, 10
_SIDES = ((0, 1), (0, -1), (1, 1), (1, -1))


class _Stance(NamedTuple):
    """How a body stands with one axis up. It `is_round` as seen from above, and `is_tapered` toward its top."""

    steadiness: float
    height: float
    is_vessel: bool
    is_round: bool
    is_tapered: bool
    is_on_origin: bool


def choose_up(triangles: Floats, named: str | None, path: Path) -> tuple[str, str | None]:
    """The axis to point up, and a note for the user if it is not the file's, or is in doubt."""
    usual = named or "z"
    other = "y" if usual == "z" else "z"
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False)
    surface, hull = mesh.sample(5_000, seed=0), mesh.convex_hull.vertices
    given, turned = (_stance(surface @ np.array(UPS[up]).T, hull @ np.array(UPS[up]).T) for up in (usual, other))
    if given.is_vessel and given.steadiness > _STANDS:
        return usual, None

    rolls = given.steadiness < _STANDS or turned.is_round
    stands = turned.steadiness > _STANDS_FIRMLY
    is_taller = turned.height > 1.2 * given.height
    # ROS and Gazebo ignore a COLLADA file's up axis, so theirs often say Y and mean Z.
    if named and not (path.suffix.lower() == ".dae" and named == "y"):
        # Such a file may well mean a can to lie, or a shelf to open to the front.
        is_wrong = rolls and (turned.is_vessel or (stands and is_taller and turned.is_tapered))
        is_in_doubt = (rolls and stands) or (is_taller and (turned.is_tapered or turned.is_on_origin))
    else:
        is_wrong = turned.is_vessel or (stands and (rolls or (turned.is_on_origin and not given.is_on_origin)))
        is_in_doubt = is_taller or (turned.is_tapered and not given.is_tapered)
    if is_wrong and not given.is_vessel:
        return other, f"{path} was turned to have its {other.upper()} axis up. To undo that, set up: {usual}"
    if turned.is_vessel or (is_in_doubt and turned.steadiness > _STANDS):
        return usual, f"{path} has its {usual.upper()} axis up. If it lies on its side, set up: {other}"
    if not given.steadiness:
        return usual, f"{path} falls over with its {usual.upper()} axis up. If it should stand, set another up."
    return usual, None


def _stance(surface: Floats, hull: Floats) -> _Stance:
    """From points spread evenly over the surface and the corners of the hull, both with Z up."""
    centre, low, size = surface.mean(axis=0), hull.min(axis=0), np.ptp(hull, axis=0)
    # Each point's place from about -1 to 1 across the body, and its height from 0 to 1.
    across, heights = 2 * (surface - centre)[:, :2] / size[:2], (surface[:, 2] - low[2]) / size[2]
    # A vessel has a floor in its middle, and a wall on every side.
    floor = heights[np.linalg.norm(across, axis=1) < 0.25]
    walls = [heights[(side * across[:, axis] > 0.25) & (abs(across[:, 1 - axis]) < 0.15)] for axis, side in _SIDES]
    is_vessel = len(floor) > 0 and floor.max() + 0.3 < min(wall.max(initial=0) for wall in walls)
    radii = reaches(hull - low - size / 2, degrees=90)
    foot = np.ptp(across[heights < heights.min() + 0.1], axis=0).prod()
    top = np.ptp(across[heights > heights.max() - 0.1], axis=0).prod()
    return _Stance(
        steadiness(hull - centre),
        size[2],
        is_vessel,
        is_round=radii.min() > 0.9 * radii.max(),
        is_tapered=top < foot / 2,
        is_on_origin=abs(low[2]) < 0.05 * size[2],
    )
