"""How a sponge removes dirt."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.dirt import scatter
from tablehand.envs.scene.grid import TABLE_Z, Floats, at_heights
from tablehand.envs.scene.placement import rotation_of

# Metres. The original's own plans wipe one cell above their grasp, so a sponge that low is on the table.
_ON_THE_TABLE = 0.012
# A tilted sponge covers what lies under its lower side, up to this height.
_COVERING_HEIGHT = 0.02
# How far the hand must slide the sponge over a speck. Lowering, turning and trembling take it nowhere.
_RUB = 0.035


class Dirt:
    """A scene's specks. `remaining` is replaced and never changed, so that each frame can keep its own."""

    def __init__(self, objects: Sequence[SceneObject]) -> None:
        self._points = scatter(objects)[0]
        self.remaining = np.ones(len(self._points), dtype=bool)
        # For each speck under the sponge, where the hand was when the sponge came over it. NaN for the others.
        self._covered_at = np.full_like(self._points, np.nan)

    def uncover(self) -> None:
        self._covered_at[:] = np.nan

    def is_near(self, sponge: SceneObject, pose: Floats) -> bool:
        """Whether the sponge is on the table, and may cover a speck that remains."""
        half = _half_sizes(sponge)
        underside = pose[2] - np.abs(rotation_of(pose)[2]) @ half
        if underside > TABLE_Z + _ON_THE_TABLE:
            return False
        return bool(np.hypot(*(self._points[self.remaining] - pose[:2]).T).min() < math.hypot(*half))

    def rub(self, sponge: SceneObject, pose: Floats, hand: Floats) -> None:
        """Remove the specks that have stayed under the sponge while the hand slid it far enough."""
        is_covered = _are_covered(self._points, sponge, pose)
        self._covered_at[~is_covered] = np.nan
        self._covered_at[is_covered & np.isnan(self._covered_at[:, 0])] = hand[:2]
        is_rubbed = np.hypot(*(self._covered_at - hand[:2]).T) >= _RUB * min(sponge.scale, 1)
        self.remaining = self.remaining & ~is_rubbed


def _half_sizes(sponge: SceneObject) -> Floats:
    return np.multiply([*sponge.geometry.footprint.bounds[2:], sponge.geometry.height / 2], sponge.scale)


def _are_covered(points: Floats, sponge: SceneObject, pose: Floats) -> NDArray[np.bool_]:
    half, rotation = _half_sizes(sponge), rotation_of(pose)
    origins = (at_heights(points, TABLE_Z) - pose[:3]) @ rotation
    up = np.where(np.abs(rotation[2]) < 1e-9, 1e-9, rotation[2])
    # The heights at which a vertical ray from each point crosses the sponge's three pairs of faces.
    first, second = (-half - origins) / up, (half - origins) / up
    enters, leaves = np.minimum(first, second).max(axis=1), np.maximum(first, second).min(axis=1)
    return np.asarray((enters <= leaves) & (enters <= _COVERING_HEIGHT) & (leaves >= 0))
