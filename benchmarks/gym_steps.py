"""Steps a second of the Gymnasium environment, resets included, in a process's CPU time.

`gym_steps.py plan N` prints actions for N episodes, and `gym_steps.py play` times those that it is given.
Playing uses only documented names, so that any release can be timed on the same actions.
"""

import io
import json
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout

import gymnasium
import numpy as np

import tablehand

ID = "tablehand.envs:Tablehand/Spatial-v0"


def plan(episodes: int) -> dict[str, list]:
    with tempfile.TemporaryDirectory() as out, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        run = tablehand.evaluate(model="expert", split="dev", episodes=episodes, video="none", out=out)
        experts = [[action for turn in episode.turns for action in turn.plan] for episode in run.episodes]
    with gymnasium.make(ID) as env:
        random = np.random.default_rng(0).integers(env.action_space.nvec, size=(max(episodes // 6, 1), 15, 7))
    return {"The expert's actions": experts, "Random actions": random.tolist()}


def play(workloads: dict[str, list]) -> dict[str, float]:
    rates = {}
    for images in True, False:
        with gymnasium.make(ID, split="dev", images=images) as env:
            # The first pictures also pay for the room and the arm's meshes.
            env.reset(options={"episode": 0})
            for name, plans in workloads.items():
                rates[f"{name}, images={images}"] = _rate(env, plans)
    return rates


def _rate(env: gymnasium.Env, plans: list) -> float:
    started, steps = time.process_time(), 0
    for index, actions in enumerate(plans):
        env.reset(options={"episode": index})
        for action in actions:
            steps += 1
            _, _, terminated, truncated, _ = env.step(np.array(action))
            if terminated or truncated:
                break
    return steps / (time.process_time() - started)


if __name__ == "__main__":
    print(json.dumps(plan(int(sys.argv[2])) if sys.argv[1] == "plan" else play(json.load(sys.stdin))))
