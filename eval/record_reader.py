"""Reading an episode's files, and telling whole ones from damaged ones."""

import json
import math
import zlib
from pathlib import Path
from typing import Any, get_args
from zipfile import BadZipFile

import numpy as np

from tablehand.agent.episode import Outcome
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.dirt import scatter
from tablehand.envs.scene.relations import VIEWPOINTS
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.sim.action import ACTION_MAXIMA
from tablehand.envs.sim.motion import Snapshot, load_motion
from tablehand.envs.tasks.rules import RULES
from tablehand.errors import InputError
from tablehand.eval.migration import migrated_record
from tablehand.eval.record import FORMAT_VERSION, Record

MAX_RECORD_BYTES = 256 * 2**20
_JOINTS, _POSE = 9, 7

# A dict has the keys that must be there, a list its entries' form, and a tuple the alternatives.
# JSON Schema says the same, and takes a hundred times as long over a large run.
_COUNT = (int, None)
_EXCHANGE = {
    "prompt": str,
    "images": [str],
    "reply": str,
    "cut_off": bool,
    "prompt_tokens": _COUNT,
    "completion_tokens": _COUNT,
}
_RESULT = {"action": [int], "status": str, "swept": int, "feedback": str, "holding": _COUNT, "dropped": _COUNT}
_TURN = {
    **_EXCHANGE,
    "calls": [_EXCHANGE],
    "reading": ("strict", "helped", "refused"),
    "refusal": (str, None),
    "plan": ([[int]], None),
    "results": [_RESULT],
    "seconds": (int, float),
}
_RECORD = {
    "id": str,
    "policy": {"label": str, "is_model": bool},
    "suite": (str, None),
    "source": ("generated", "stored", "own"),
    "rules": RULES,
    "viewpoint": tuple(VIEWPOINTS),
    "task": str,
    "relations": [str],
    "instruction": str,
    "task_success": (0, 1, None),
    "strict_success": (0, 1, None),
    "wrong_placement": ({"step": int, "move": int, "to": int}, None),
    "num_steps": int,
    "planner_steps": int,
    "outcome": get_args(Outcome),
    "error": (str, None),
    "scene": dict,
    "has_own_judge": bool,
    "turns": [_TURN],
    "versions": dict,
}


class Damaged(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} is damaged. Delete {self.path.parent} to play that episode again."


def read_record(folder: Path) -> Record:
    path = folder / "episode.json"
    try:
        record = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_RECORD_BYTES else None
    except (ValueError, RecursionError, FileNotFoundError):
        record = None
    if not _fits(record, {"format_version": int}):
        raise Damaged(path)
    assert record
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
    record = migrated_record(record)
    if not _fits(record, _RECORD) or record["id"] != folder.name or not _is_consistent(record):
        raise Damaged(path)
    return dict(record)


def scene_of(record: Record, folder: Path) -> Scene:
    try:
        scene = scene_from_dict(record["scene"], is_own_task=True)
    except InputError:
        raise Damaged(folder / "episode.json") from None
    named = {result["holding"] for result in results_of(record)} - {None}
    if wrong := record["wrong_placement"]:
        named |= {wrong["move"], wrong["to"]}
    is_judged = scene.goals or record["has_own_judge"]
    if not named <= set(range(len(scene.objects))) or (record["task_success"] is not None and not is_judged):
        raise Damaged(folder / "episode.json")
    return scene


def motion_of(record: Record, folder: Path) -> list[Snapshot]:
    path, scene = folder / "motion.npz", scene_of(record, folder)
    try:
        motion = load_motion(path)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error):
        raise Damaged(path) from None
    shapes = (_JOINTS,), (len(scene.objects), _POSE), (len(scatter(scene.objects)[0]),)
    if not motion or (motion[0].joints.shape, motion[0].poses.shape, motion[0].dirt.shape) != shapes:
        raise Damaged(path)
    if motion[-1].step != record["num_steps"] or not np.isfinite(motion[-1].poses).all():
        raise Damaged(path)
    return motion


def results_of(record: Record) -> list[Record]:
    return [result for turn in record["turns"] for result in turn["results"]]


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, dict):
        return isinstance(value, dict) and all(key in value and _fits(value[key], own) for key, own in form.items())
    if isinstance(form, list):
        return isinstance(value, list) and all(_fits(each, form[0]) for each in value)
    if isinstance(form, tuple):
        return any(_fits(value, each) for each in form)
    return isinstance(value, form) if isinstance(form, type) else bool(value == form)


def _is_consistent(record: Record) -> bool:
    results = results_of(record)
    actions = [
        *(each["action"] for each in results),
        *(each for turn in record["turns"] for each in turn["plan"] or ()),
    ]
    return (
        (record["task_success"] == 1) == (record["outcome"] == "success")
        and (record["outcome"] != "wrong_placement" or record["wrong_placement"] is not None)
        and record["num_steps"] == len(results)
        and all(len(action) == len(ACTION_MAXIMA) and 0 <= min(action) <= max(action) <= 120 for action in actions)
        and all(0 <= turn["seconds"] < math.inf for turn in record["turns"])
    )
