"""A run that stored both cameras' pictures before each action, and what a data set of it must hold."""

import numpy as np
from PIL import Image

from tablehand.cli.main import run_command
from tablehand.envs.robot.kinematics import forward
from tablehand.envs.scene.grid import to_cell
from tablehand.eval.record_reader import read_record

SIDE = 128
VIDEOS = "observation.images.front", "observation.images.wrist"


def play(out, indexes):
    shown = "actions_per_turn=1", "wrist_view=true", "marks=none", f"resolution={SIDE}", "n_shots=0"
    settings = "model=expert", "split=train", f"indexes={indexes}", "video=none", "workers=1", f"out={out}"
    assert run_command(["eval", *settings, *shown]) == 0
    return sorted(out.glob("episodes/*"))


def check_episode(rows, folder):
    """`rows` has each feature of one episode as an array, with pictures as frame, row, column and channel."""
    record, motion = read_record(folder), np.load(folder / "motion.npz")
    count, joints = len(motion["step"]) - 1, motion["joints"]
    assert {len(each) for each in rows.values()} == {count} and set(rows["task"]) == {record.instruction}
    assert (rows["observation.state"][:, :7] == joints[:-1, :7]).all()
    assert np.allclose(rows["observation.state"][:, 7], joints[:-1, 7] + joints[:-1, 8])
    assert np.allclose(rows["timestamp"], np.arange(count) / motion["fps"])
    assert rows["next.done"].tolist() == [False] * (count - 1) + [True]
    assert rows["next.success"].tolist() == rows["next.reward"].tolist() == [0] * (count - 1) + [record.task_success]

    starts = np.flatnonzero(np.diff(rows["step"], prepend=0))
    for taken, result in zip(np.split(rows["action"], starts[1:]), record.results, strict=True):
        assert (taken == result.action).all()
    for start, before in zip(starts[1:], record.results, strict=False):
        assert list(to_cell(forward(rows["observation.state"][start, :7].astype(float))[0])) == before.gripper_at

    # The run's own pictures are from another renderer, and its front ones have the axes drawn in.
    for number, key in enumerate(VIDEOS):
        stored = np.array([Image.open(folder / turn.images[number]).convert("RGB") for turn in record.turns], float)
        errors = np.abs(rows[key][starts][:, None] - stored).mean(axis=(2, 3, 4))
        assert errors.diagonal().max() < 5, (key, errors)
        assert (errors.argmin(axis=1) == np.arange(len(starts))).all(), (key, errors)
