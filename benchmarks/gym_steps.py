"""Steps a second of the Gymnasium environment, with and without images, in this process's CPU time."""

import time
from collections.abc import Iterator
from unittest.mock import patch

import gymnasium
import numpy as np

from tablehand.envs.expert.planner import next_goal, plan
from tablehand.envs.sim import connection
from tablehand.envs.suites.suite import Suite

ID = "tablehand.envs:Tablehand/Spatial-v0"


def gym(episodes: int) -> Iterator[str]:
    """The resets count too. The two take turns at each episode, so that both meet the same load."""
    random = np.random.default_rng(0)
    with gymnasium.make(ID, split="dev") as drawn, gymnasium.make(ID, split="dev", images=False) as plain:
        workloads = {
            "The expert's": [_experts(index) for index in range(episodes)],
            "Random": random.integers(drawn.action_space.nvec, size=(max(episodes // 3, 1), 15, 7)),
        }
        # The first pictures also pay for the room and the arm's meshes.
        _play(drawn, 0, workloads["Random"][0])
        for name, plans in workloads.items():
            totals = np.sum([[_play(env, *each) for env in (drawn, plain)] for each in enumerate(plans)], axis=0)
            (steps, with_images), (_, without) = totals
            engine = sum(_seconds_in_engine(plain, *each) for each in enumerate(plans))
            yield (
                f"{name} actions, {steps:.0f} steps: {steps / with_images:.1f} a second with images and "
                f"{steps / without:.1f} without, {with_images / without:.1f} times as many. "
                f"stepSimulation alone would allow {steps / engine:.1f}, or {with_images / engine:.1f} times."
            )


def _experts(index: int) -> list:
    with Suite(split="dev").episode(index).tabletop() as table:
        return [step.action for step in plan(table, next_goal(table))]


def _play(env: gymnasium.Env, index: int, actions) -> tuple[int, float]:
    started, steps = time.process_time(), 0
    env.reset(options={"episode": index})
    for action in actions:
        steps += 1
        if any(env.step(np.array(action))[2:4]):
            break
    return steps, time.process_time() - started


def _seconds_in_engine(env: gymnasium.Env, index: int, actions) -> float:
    """In a play of its own, since reading the clock this often takes time."""
    seconds, step = 0.0, connection.pybullet.stepSimulation

    def timed(client: int) -> None:
        nonlocal seconds
        started = time.process_time()
        step(client)
        seconds += time.process_time() - started

    with patch.object(connection.pybullet, "stepSimulation", timed):
        _play(env, index, actions)
    return seconds
