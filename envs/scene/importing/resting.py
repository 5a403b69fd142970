"""How a body comes to rest on a table. Its points are given about its centre of mass."""

import math

import numpy as np
import shapely
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from tablehand.envs.scene.grid import Floats

# Degrees. A scan is seldom quite level.
_LEVEL = 10
# As a share of the body's size, how near the table a point must be to carry weight.
_TOUCHING = 0.003


def resting_turn(points: Floats) -> Rotation:
    """The least turn that lays the body on a face of its hull that has the centre of mass above it."""
    planes = ConvexHull(points).equations
    # The point of a face's plane that is nearest the centre is on the hull only if it is within that face.
    faces = (each for each in planes[np.argsort(planes[:, 2], kind="stable")])
    stable = (each for each in faces if (planes @ [*each[:3] * -each[3], 1]).max() < 1e-9)
    return Rotation.align_vectors([0, 0, -1], next(stable, planes[planes[:, 3].argmax()])[:3])[0]


def steadiness(points: Floats) -> float:
    """The degrees by which the body can be tipped as it stands. It is 0 if it would fall or roll by itself."""
    turn = resting_turn(points)
    if math.degrees(turn.magnitude()) > _LEVEL:
        return 0.0
    points = turn.apply(points)
    bottom = points[:, 2].min()
    foot = shapely.MultiPoint(points[points[:, 2] < bottom + _TOUCHING * np.ptp(points, axis=0).max(), :2])
    return math.degrees(math.atan2(foot.convex_hull.boundary.distance(shapely.Point(0, 0)), -bottom))
