"""Poses over time. Every picture of an episode, the model's and the video's, is drawn from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tablehand.envs.scene.grid import Floats
from tablehand.errors import InputError

FORMAT_VERSION = 1
FRAMES_PER_SECOND = 24
# Metres or radians: a change this small moves nothing by a tenth of a pixel.
UNMOVED = 2e-4


@dataclass(frozen=True)
class Snapshot:
    """The state in one frame. `step` is the action under way, from 1, or 0. `dirt` is True where dirt remains."""

    step: int
    joints: Floats
    poses: Floats
    dirt: NDArray[np.bool_]


def save_motion(path: Path, frames: Sequence[Snapshot]) -> None:
    np.savez_compressed(
        path,
        format_version=FORMAT_VERSION,
        fps=FRAMES_PER_SECOND,
        step=[frame.step for frame in frames],
        joints=np.array([frame.joints for frame in frames], np.float32),
        poses=np.array([frame.poses for frame in frames], np.float32),
        dirt=np.array([frame.dirt for frame in frames]),
    )


def load_motion(path: Path) -> list[Snapshot]:
    with np.load(path) as stored:
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
        joints, poses = stored["joints"].astype(float), stored["poses"].astype(float)
        return [Snapshot(*row) for row in zip(map(int, stored["step"]), joints, poses, stored["dirt"], strict=True)]
