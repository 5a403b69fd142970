"""A small sweep whose outcome is known, to compare and to draw."""

import json
import shutil
from pathlib import Path

from solver import TextSolver
from tables import read_json

from tablehand.cli.main import run_command

HOSTILE = '=cmd|<img src=x onerror="window.hacked=1"></script> \\input{x} 100% $a_b$ [x](y)'


class Talkative(TextSolver):
    def generate(self, requests):
        replies = super().generate(requests)
        return [json.dumps({"reasoning_and_reflection": HOSTILE, **json.loads(reply)}) for reply in replies]


def play_study(out):
    """Of the four dev episodes, `none` wins all, `wrong_twin` none, and `never_release` only the wipe."""
    settings = "episodes=4", "split=dev", "prompt=sip", "n_shots=0", "video=none", "workers=1", f"out={out}"
    faults = "model._target_=studies.Talkative", "model.fault=none,wrong_twin,never_release"
    assert run_command(["eval", "-m", *settings, *faults]) == 0
    return Path(out)


def copy_run(study, fault, name):
    return Path(shutil.copytree(study / f"model.fault={fault}", name))


def edit(run, episode, **changes):
    path = Path(run, "episodes", episode, "episode.json")
    path.write_text(json.dumps(read_json(path) | changes))
