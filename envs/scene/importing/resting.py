"""How a body comes to rest on a table. Its points are given about its centre of mass."""

import math

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tablehand.envs.scene.grid import Floats

# Degrees. A scan is seldom quite level.
_LEVEL = 10
# Degrees. A tilt that reaches past the bumps in a scan's foot.
_TILT = 6


def resting_turn(points: Floats) -> Rotation:
    """The least turn that lays the body on a face of its hull that has the centre of mass above it."""
    planes = ConvexHull(points).equations
    # The point of a face's plane that is nearest the centre is on the hull only if it is within that face.
    faces = planes[np.argsort(planes[:, 2], kind="stable")]
    stable = (face for face in faces if (planes @ [*face[:3] * -face[3], 1]).max() < 1e-9)
    return Rotation.align_vectors([0, 0, -1], next(stable, planes[planes[:, 3].argmax()])[:3])[0]


def steadiness(points: Floats) -> float:
    """The degrees by which the body can be tipped as it stands. It is 0 if it would fall by itself."""
    turn = resting_turn(points)
    if math.degrees(turn.magnitude()) > _LEVEL:
        return 0.0
    points, tilt = turn.apply(points), math.radians(_TILT)
    # A tilt raises the centre by as much as a flat foot of this width would.
    height = -points[:, 2].min()
    width = (reaches(points, _TILT).min() - height * math.cos(tilt)) / math.sin(tilt)
    return math.degrees(math.atan2(width, height))


def reaches(points: Floats, degrees: float) -> Floats:
    """How far the body reaches in each of a ring of directions, at an angle from straight down."""
    turns, tilt = np.linspace(0, 2 * math.pi, 36, endpoint=False), math.radians(degrees)
    directions = [math.sin(tilt) * np.cos(turns), math.sin(tilt) * np.sin(turns), np.full(36, -math.cos(tilt))]
    return np.asarray((points @ np.array(directions)).max(axis=0))
