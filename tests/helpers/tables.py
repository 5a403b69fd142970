"""Short ways to set a table and act on it."""

import json
from pathlib import Path

from tablehand.agent.actions.waypoints import WAYPOINTS
from tablehand.agent.interface import VlmAgent
from tablehand.agent.loop import play
from tablehand.agent.models.config import choose_model
from tablehand.agent.policy import Policy
from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.sim.action import Action
from tablehand.envs.tabletop import Tabletop
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.prompter import Prompter

ROOT = Path(__file__).parents[2]
OPEN, CLOSE = 1, 0


def thing(shape, *at, color="red", **options):
    return SceneObject(shape, color, at, **options)


def scene(*objects, goals=((0, 1),), instruction="Do it."):
    return Scene("pick", instruction, objects, tuple(Goal(goal) for goal in goals))


def table(*objects, **options):
    return Tabletop(scene(*objects, **options))


def go(tabletop, x, y, z, gripper, yaw=60):
    return tabletop.execute(Action(x, y, z, 0, 60, yaw, gripper))


def carry(tabletop, source, target, gripper=OPEN):
    """Grasp at the cell `source`, lift, and end at the cell `target`."""
    go(tabletop, *source, CLOSE)
    go(tabletop, *source[:2], max(30, target[2] + 5), CLOSE)
    return go(tabletop, *target, gripper)


class Replies:
    """A stand-in that gives these replies in turn."""

    is_model = False

    def __init__(self, *replies):
        self._replies = [r if isinstance(r, str) else json.dumps({"executable_plan": r}) for r in replies]
        self.requests = []

    def generate(self, requests):
        self.requests += requests
        return [self._replies.pop(0) for _ in requests]


def prompter_for(name="op", n_shots=4, template=None, ask_first=False, suite=None, **settings):
    prompt = {"name": name, "template": template, "ask_first": ask_first}
    return Prompter(PromptingConfig(prompt=prompt, n_shots=n_shots, **settings), WAYPOINTS, suite)


def vlm_policy(model, prompter, **settings):
    return Policy(VlmAgent(), prompter, model, choose_model({"_target_": "test", **settings}))


def hf_model(name=None, **settings):
    from tablehand.agent.models.local.hf import HfModel

    return HfModel(choose_model(settings | ({"name": name} if name else {})))


def play_with(model, specs, prompt="sip", batch_size=1, **options):
    return play(specs, vlm_policy(model, prompter_for(prompt, n_shots=0), batch_size=batch_size), **options)


def read_json(path):
    return json.loads(Path(path).read_text())
