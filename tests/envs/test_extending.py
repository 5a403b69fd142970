"""A task, a suite, a piece and a colour are added to a copy of the package, as docs/suites.md says."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tables import ROOT

TASK = '''
"""Put a piece down beside another. It has the kinds of `stack`, and a rule of its own."""

import math

from tablehand.envs.scene.layout import Group, draw_scene
from tablehand.envs.tasks.base import Task


def _draw(rng, assets, relations):
    move, to = rng.shuffled(assets.pieces)[:2]
    instruction = f"Put the {relations[0]} {move} beside the {to}."
    return draw_scene(rng, assets, "beside", instruction, Group(move, relations[0]), Group(to))


def _is_met(world, scene, goal):
    is_near = math.dist(world.pose(goal.move)[:2], world.pose(goal.to)[:2]) < 0.09
    return is_near and world.lies_free(goal.move) and world.supports(goal.move) == {None}


BESIDE = Task("beside", "piece", "piece", 1, _draw, _is_met)
'''
SUITE = """
from tablehand.envs.scene.layout import Assets
from tablehand.envs.suites import spatial
from tablehand.envs.suites.base import SuiteSpec

_ASSETS = Assets(("hexagon", "cube"), (), ("brown", "red", "blue", "white"))
EXTRA = SuiteSpec("extra", ("beside", "pick"), _ASSETS, spatial.draw, has_directions=True)
"""
RELEASED = """
from tablehand.envs.suites.suite import ORIGINAL_SUITES, Suite
from tablehand.perception.observation import observe
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompter

with Suite().episode(0).tabletop() as table:
    seen = observe(table)
for suite in map(Suite, (*ORIGINAL_SUITES, "precise")):
    print([suite.episode(index).scene.to_dict() for index in range(12)])
    print(Prompter(PromptingConfig(n_shots=1), suite).build("Go.", seen, History()).text)
"""
PLAY = """
import json
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.sim.action import Action
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks import TASKS

def wins(task, y, z):
    objects = [dict(shape="hexagon", color="brown", at=[45, 30]), dict(shape="cube", color="red", at=[45, 60])]
    scene = scene_from_dict(dict(task=task, instruction="Go.", objects=objects, goals=[dict(move=0, to=1)]))
    with Tabletop(scene) as table:
        for cell, gripper in ((45, 30, 17), 0), ((45, 30, 30), 0), ((45, y, z), 1):
            table.execute(Action(*cell, 0, 60, 90, gripper))
        return table.is_won()

print(json.dumps([list(TASKS), {task: [wins(task, 53, 17), wins(task, 60, 22)] for task in ("beside", "pick")}]))
"""


def python(source, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(source)}
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    source = tmp_path_factory.mktemp("src")
    shutil.copytree(ROOT / "src" / "tablehand", source / "tablehand", ignore=shutil.ignore_patterns("*.safetensors"))
    envs = source / "tablehand" / "envs"
    (envs / "tasks" / "beside.py").write_text(TASK)
    (envs / "suites" / "extra.py").write_text(SUITE)
    for name, start, entry in (
        ("shapes.py", "\nSHAPES = _by_name(", '_solid("hexagon", "piece", _spokes([0.024] * 6), PIECE_HEIGHT),'),
        ("colors.py", "\nCOLORS: dict[str, Rgb] = {", '"brown": (120, 70, 20),'),
    ):
        path = envs / "scene" / name
        path.write_text(path.read_text().replace(start, start + entry))
    return source


@pytest.mark.slow
def test_released_scenes_and_prompts_stay_as_they_are(extended):
    assert python(extended, "-c", RELEASED) == python(ROOT / "src", "-c", RELEASED)


@pytest.mark.slow
def test_a_new_task_judges_its_own_scenes_and_no_others(extended):
    tasks, wins = json.loads(python(extended, "-c", PLAY))
    assert tasks[:4] == ["pick", "stack", "sort", "wipe"] and "beside" in tasks
    assert wins == {"beside": [True, False], "pick": [False, True]}


@pytest.mark.slow
def test_a_new_suite_is_played_with_its_own_piece_and_colour(extended):
    python(
        extended,
        *["-m", "tablehand", "eval", "suite=extra", "model=expert", "episodes=2", "video=none", "workers=1", "out=r"],
    )
    beside, pick = (json.loads(path.read_text()) for path in sorted(Path("r").glob("episodes/*/episode.json")))
    assert (beside["task"], beside["task_success"], pick["task"], pick["task_success"]) == ("beside", 0, "pick", 1)
    assert {item["shape"] for item in beside["scene"]["objects"]} == {"hexagon", "cube"}
    assert "brown" in {item["color"] for item in pick["scene"]["objects"]}
    assert "white, brown." in python(extended, *["-m", "tablehand", "prompt", "suite=extra", "n_shots=0", "out=p"])
