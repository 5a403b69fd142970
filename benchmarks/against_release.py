"""Whole commands beside those of release 0.2.0, which is taken from git. The two sides take turns."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from chat_server import ChatServer
from whole_runs import cost_of

RELEASE = "c9b2731"
ROUNDS = 3


@contextmanager
def _release() -> Iterator[Path]:
    """A folder that holds the release as a package."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(__file__).parents[1]
        archive = subprocess.run(["git", "archive", RELEASE], cwd=root, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        yield Path(scratch, "src")


def _compared(*command: str, warm_up: str, rounds: int = ROUNDS, then: tuple = (), now: tuple = ()) -> str:
    """The median of each side. `warm_up` is a setting that makes the command small, and `then` and `now` add others."""
    with _release() as code:
        sides = (then, code), (now, None)
        # Once after an install, Python and numba compile.
        key = warm_up.partition("=")[0]
        for settings, folder in sides:
            cost_of(*(word for word in command if not word.startswith(f"{key}=")), *settings, warm_up, code=folder)
        costs = [[cost_of(*command, *settings, code=folder) for settings, folder in sides] for _ in range(rounds)]
    old, new = (median(cost.seconds for cost in side) for side in zip(*costs, strict=True))
    old_peak, new_peak = (max(cost.peak_megabytes for cost in side) for side in zip(*costs, strict=True))
    return (
        f"{old:.1f} s in the release and {new:.1f} s now, {old / new:.2f} times as fast; "
        f"peak memory {old_peak:.0f} MB and {new_peak:.0f} MB."
    )


def gym(episodes: int) -> Iterator[str]:
    script = [sys.executable, Path(__file__).with_name("gym_steps.py")]
    plans = subprocess.run([*script, "plan", str(episodes)], stdout=subprocess.PIPE, check=True).stdout

    def rates(code: Path | None) -> dict[str, float]:
        environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
        return json.loads(subprocess.check_output([*script, "play"], input=plans, env=environment))

    with _release() as code:
        then, now = rates(code), rates(None)
    for name in now:
        yield (
            f"{name}: {then[name]:.1f} steps a second in the release and {now[name]:.1f} now, "
            f"{now[name] / then[name]:.2f} times as many."
        )


def scripted(episodes: int) -> Iterator[str]:
    command = "eval", "model=expert", "split=dev", "video=none", f"episodes={4 * episodes}"
    yield f"{4 * episodes} episodes: {_compared(*command, warm_up='episodes=2')}"


def served(episodes: int) -> Iterator[str]:
    """The server answers at once, so that the time is ours."""
    with ChatServer() as server:
        command = "eval", *server.settings, "prompt=sip", "split=dev", "video=none", f"episodes={4 * episodes}"
        yield f"{4 * episodes} episodes: {_compared(*command, warm_up='episodes=2')}"


def videos(episodes: int) -> Iterator[str]:
    count = max(episodes // 2, 1)
    command = "eval", "model=expert", "split=dev", f"episodes={count}"
    yield f"{count} episodes: {_compared(*command, warm_up='episodes=1', rounds=1)}"


def data(episodes: int) -> Iterator[str]:
    yield f"{40 * episodes} samples: {_compared('data', f'samples={40 * episodes}', warm_up='samples=10', rounds=1)}"


def local(episodes: int) -> Iterator[str]:
    """The weights are the same on both sides. Wipes are left out, since only the release's judge ends them early."""
    command = "eval", "task=stack", "split=dev", "video=none", f"episodes={max(episodes // 2, 1)}"
    for then, now in ("bfloat16", "bfloat16"), ("int16", "float32"):
        dtypes = {"then": (f"model.dtype={then}",), "now": (f"model.dtype={now}",)}
        yield f"{command[-1]}, {then} and {now}: {_compared(*command, warm_up='episodes=1', rounds=1, **dtypes)}"
