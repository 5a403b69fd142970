"""A task, a suite, a piece and a colour are added to a copy of the package, as docs/developing/architecture.md says."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tables import ROOT

TASK = '''
"""Put a piece down between two others. Its goal has three objects, in roles of its own."""

import math

from tablehand.envs.scene.data import Goal, SceneObject
from tablehand.envs.scene.grid import to_cell
from tablehand.envs.scene.layout import scene_of
from tablehand.envs.sim.action import OPEN
from tablehand.envs.tasks.base import Task
from tablehand.envs.tasks.common.attempt import Cause, Mistake
from tablehand.envs.tasks.common.grasping import free_yaw, pick_up
from tablehand.envs.tasks.common.steps import Step, pointing_down


def _middle(poses, goal):
    return (poses[goal.by_role["between"]][:3] + poses[goal.by_role["and"]][:3]) / 2


class Between(Task):
    name = "between"
    roles = (("move", "piece"), ("between", "piece"), ("and", "piece"))
    num_relations = 0
    causes = (Cause("not_between", "precision", "Not between", "The piece ended elsewhere."),)
    summary = brief_summary = restatement = "Put {move} between {between} and {and}."

    def draw(self, rng, assets, relations):
        places = (rng.choice(range(35, 45)), 50), (60, 35), (60, 65)
        objects = map(SceneObject, (*assets.pieces[:2], assets.pieces[1]), assets.colors, places)
        goal = Goal((0, 1, 2), roles=("move", "between", "and"))
        return scene_of(self.name, f"Put the {assets.pieces[0]} between the others.", list(objects), goal)

    def is_met(self, state, scene, goal):
        is_near = math.dist(state.pose(goal.move)[:3], _middle(state.frame.poses, goal)) < 0.02
        return is_near and state.lies_free(goal.move)

    def expert(self, world, goal):
        yaw, place = free_yaw(world, goal.move), to_cell(_middle(world.frames[-1].poses, goal))
        steps = pick_up(world, goal.move, to_cell(world.pose(goal.move)[:3]), yaw, 30)
        return [*steps, Step(pointing_down(place, yaw, OPEN), "Release {}", goal.move)]

    def diagnose(self, attempt, goal):
        return Mistake("not_between", "It is not between them.")


BETWEEN = Between()
'''
SUITE = """
from tablehand.envs.scene.layout import Assets
from tablehand.envs.suites import spatial
from tablehand.envs.suites.base import SuiteSpec

_ASSETS = Assets(("hexagon", "cube"), (), ("brown", "red", "blue", "white"))
EXTRA = SuiteSpec("extra", ("between", "pick"), _ASSETS, spatial.draw, has_directions=True)
"""
RELEASED = """
from tablehand.agent.actions.waypoints import WAYPOINTS
from tablehand.envs.suites.suite import ORIGINAL_SUITES, Suite
from tablehand.perception.observation import observe
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.feedback import History
from tablehand.prompts.prompter import Prompter

with Suite().episode(0).tabletop() as table:
    seen = observe(table)
for suite in map(Suite, (*ORIGINAL_SUITES, "precise")):
    print([suite.episode(index).scene.to_dict() for index in range(12)])
    print(Prompter(PromptingConfig(n_shots=1), WAYPOINTS, suite).build("Go.", seen, History()).text)
"""
PLAY = """
import json
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.sim.action import Action
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks import TASKS

def wins(goal, y, z):
    objects = [dict(shape="hexagon", color="brown", at=[45, 20])]
    objects += [dict(shape="cube", color="red", at=[45, at]) for at in (40, 70)]
    scene = scene_from_dict(dict(task="between", instruction="Go.", objects=objects, goals=[goal]))
    assert scene.to_dict()["goals"] == [goal]
    with Tabletop(scene) as table:
        for cell, gripper in ((45, 20, 17), 0), ((45, 20, 30), 0), ((45, y, z), 1):
            table.execute(Action(*cell, 0, 60, 90, gripper))
        return table.is_won()

goals = {"between": {"move": 0, "between": 1, "and": 2}, "stack": {"move": 0, "to": 2}}
print(json.dumps([list(TASKS), {task: [wins(goal, 55, 17), wins(goal, 70, 22)] for task, goal in goals.items()}]))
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
    (envs / "tasks" / "between.py").write_text(TASK)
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
def test_a_new_task_judges_its_own_goals_and_no_others(extended):
    tasks, wins = json.loads(python(extended, "-c", PLAY))
    assert tasks[:4] == ["pick", "stack", "sort", "wipe"] and "between" in tasks
    assert wins == {"between": [True, False], "stack": [False, True]}


@pytest.mark.slow
def test_a_new_suite_is_played_with_its_own_piece_and_colour(extended):
    python(
        extended,
        *["-m", "tablehand", "eval", "suite=extra", "model=expert", "episodes=2", "video=none", "workers=1", "out=r"],
    )
    between, pick = (json.loads(path.read_text()) for path in sorted(Path("r").glob("episodes/*/episode.json")))
    assert (between["task"], between["task_success"], pick["task"], pick["task_success"]) == ("between", 1, "pick", 1)
    assert {item["shape"] for item in between["scene"]["objects"]} == {"hexagon", "cube"}
    assert "brown" in {item["color"] for item in pick["scene"]["objects"]}
    assert "white, brown." in python(extended, *["-m", "tablehand", "prompt", "suite=extra", "n_shots=0", "out=p"])


@pytest.mark.slow
def test_a_new_task_is_played_by_its_name_and_its_losses_get_its_own_cause(extended):
    settings = "task=between", "model=random", "max_steps=2", "episodes=1", "video=none", "workers=1"
    python(extended, "-m", "tablehand", "eval", *settings, "out=r")
    assert "Precision: not between" in python(extended, "-m", "tablehand", "compare", "r", "out=c")
