"""Runs and environments in several threads give what they give one after another."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import pytest
from runs import contents

import tablehand
from tablehand.envs.sim.connection import Connection


@pytest.fixture(autouse=True)
def _restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def together(function, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(function, items))


def test_connecting_loses_nothing_that_is_printed(capfd):
    def connect_and_print(_):
        for _ in range(20):
            Connection().close()
            os.write(1, b".")

    together(connect_and_print, range(3))
    assert capfd.readouterr().out == "." * 60


@pytest.mark.slow
def test_runs_in_threads_are_those_played_one_after_another():
    def play(settings):
        return contents(tablehand.evaluate(model="expert", n_shots=0, episodes=1, resolution=128, **settings).path)

    runs = [{"seed": 1, "workers": 1}, *({"seed": n + 1, "workers": n, "video": "none"} for n in (1, 2))]
    in_threads = together(play, runs)
    assert "episodes/0000/rollout.mp4" in in_threads[0]
    assert in_threads == list(map(play, runs))


@pytest.mark.slow
def test_environments_in_threads_draw_their_own_tables():
    def images(seed):
        with gymnasium.make("tablehand.envs:Tablehand/Base-v0", disable_env_checker=True) as env:
            return [env.reset(seed=seed + number)[0]["image"].tobytes() for number in range(3)]

    assert together(images, [0, 10]) == [images(0), images(10)]


def test_an_agent_that_two_threads_share_plays_one_run_at_a_time():
    class Noting:
        def __init__(self):
            self.threads = []

        def act(self, observation):
            self.threads.append(threading.get_ident())
            return "Hm."

    agent, settings = Noting(), {"n_shots": 0, "episodes": 2, "workers": 1, "video": "none", "resolution": 128}
    together(lambda seed: tablehand.evaluate(agent=agent, seed=seed, **settings), [1, 2])
    assert agent.threads == [agent.threads[0]] * 6 + [agent.threads[-1]] * 6


SCRIPT = """
import sys, tablehand
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
def play(seed):
    return tablehand.evaluate(model="expert", seed=seed, n_shots=0, episodes=1, workers=1, video="none", resolution=128)
runs = list(ThreadPoolExecutor().map(play, range(3)))
print([run.summary.num_success for run in runs], sys.stdout is sys.__stdout__, sys.stderr is sys.__stderr__)
"""


@pytest.mark.slow
def test_threads_may_be_the_first_to_use_the_package_and_leave_a_terminal_as_it_was():
    as_in_a_terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    ended = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, env=as_in_a_terminal)
    assert ended.stdout.endswith("[1, 1, 1] True True\n"), ended.stderr
