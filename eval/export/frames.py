"""An episode as a robot-learning data set has it: for each frame, the state, the action taken, and two pictures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.envs.render.renderer import render
from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.data import Scene
from tablehand.envs.sim.action import Action
from tablehand.envs.sim.motion import FRAMES_PER_SECOND, Snapshot
from tablehand.eval.export.h264 import encode
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.record_reader import Damaged, motion_of, read_record
from tablehand.perception.sensor import wrist_camera

ActionKind = Literal["grid", "joints"]
Columns = dict[str, NDArray[Any]]

STATE_NAMES = (*(f"joint_{number}" for number in range(1, 8)), "gripper_width")
ACTION_NAMES = {"grid": Action._fields, "joints": STATE_NAMES}
FRONT_VIDEO, WRIST_VIDEO = VIDEOS = "observation.images.front", "observation.images.wrist"


@dataclass(frozen=True)
class Clip:
    """One camera's pictures as an H.264 stream, and how often each of 256 levels occurs in each of their channels."""

    stream: bytes
    histogram: NDArray[np.int64]


@dataclass(frozen=True)
class Frames:
    columns: Columns
    clips: dict[str, Clip]


def checked_motion(record: EpisodeRecord, folder: Path) -> list[Snapshot]:
    """The episode's motion, in which the first frame is the start, and each action has at least one more."""
    motion = motion_of(record, folder)
    steps = [frame.step for frame in motion]
    is_in_order = steps == sorted(steps) and steps[0] == 0 and set(steps[1:]) == set(range(1, record.num_steps + 1))
    if not is_in_order or not np.isfinite([frame.joints for frame in motion]).all():
        raise Damaged(folder / "motion.npz")
    return motion


def episode_frames(folder: Path, action: ActionKind, resolution: int) -> Frames:
    """The last recorded frame is left out, since no action was taken in it."""
    record = read_record(folder)
    scene, motion = record.scene, checked_motion(record, folder)
    front, shown = replace(scene.camera, width=resolution, height=resolution), motion[:-1]
    clips = {
        FRONT_VIDEO: _clip(scene, ((frame, front) for frame in shown)),
        WRIST_VIDEO: _clip(scene, ((frame, wrist_camera(frame.joints, resolution)) for frame in shown)),
    }
    return Frames(_columns(record, motion, action), clips)


def _columns(record: EpisodeRecord, motion: Sequence[Snapshot], action: ActionKind) -> Columns:
    states = np.array([[*frame.joints[:7], frame.joints[7:].sum()] for frame in motion], np.float32)
    # A frame is stored with the action that led to it, and a row has the one that leads on from it.
    steps = np.array([frame.step for frame in motion[1:]], np.int64)
    executed = np.array([result.action for result in record.results], np.float32)
    numbers = np.arange(len(steps), dtype=np.int64)
    is_last = numbers == numbers[-1]
    is_won = is_last & (record.task_success == 1)
    return {
        "observation.state": states[:-1],
        "action": executed[steps - 1] if action == "grid" else states[1:],
        "step": steps,
        "next.reward": is_won.astype(np.float32),
        "next.success": is_won,
        "next.done": is_last,
        "timestamp": (numbers / FRAMES_PER_SECOND).astype(np.float32),
        "frame_index": numbers,
    }


def _clip(scene: Scene, shots: Iterable[tuple[Snapshot, Camera]]) -> Clip:
    histogram = np.zeros((3, 256), np.int64)

    def pictures() -> Iterator[Image.Image]:
        for snapshot, camera in shots:
            picture = render(scene, snapshot, camera)
            histogram[:] += np.reshape(picture.histogram(), histogram.shape)
            yield picture

    return Clip(encode(pictures(), FRAMES_PER_SECOND), histogram)
