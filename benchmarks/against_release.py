"""Whole commands beside those of release 0.1.0, which is taken from git."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whole_runs import Cost, cost_of

import tablehand

RELEASE = "2b570ca"
# Both sides get the release's own adapter, so that the code alone is compared.
ADAPTER = "tablehand/agent/models/tuned"
# The mix and the settings of that adapter's longest training.
LESSONS = "op=35 op_closeups=33 sip=16 naming=150 close_up=50 listing=100 heights=35 restating=60 comparing=30"
DATA = "actions=1 replies=brief rewordings=0.5 prompt=op_closeups prompt.ask_first=true bare=true recoveries=0.2"
TRAINING = "validation=0 tokens_per_pass=6000 model.max_image_size=256 batch_size=16 learning_rate=1e-3"


@contextmanager
def _release() -> Iterator[tuple[Path, Path]]:
    """A folder that holds it as a package, and one to work in."""
    with tempfile.TemporaryDirectory() as name:
        scratch, root = Path(name), Path(__file__).parents[1]
        archive = subprocess.run(["git", "archive", RELEASE], cwd=root, capture_output=True, check=True).stdout
        (scratch / "code").mkdir()
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        package = (scratch / "core").rename(scratch / "code/tablehand")
        for folder in "agent", "cli", "envs", "eval", "perception", "prompts", "recipe":
            (scratch / folder).rename(package / folder)
        yield package.parent, scratch


def _as_released(code: Path) -> tuple[str, ...]:
    return "model=tuned", f"model.name={code / ADAPTER}"


def _compared(then: Cost, now: Cost) -> str:
    return (
        f"{then.seconds:.0f} s in the release and {now.seconds:.0f} s now, {then.seconds / now.seconds:.2f} times as "
        f"fast; peak memory {then.peak_megabytes:.0f} MB and {now.peak_megabytes:.0f} MB."
    )


def same_replies(first: Path, second: Path) -> str:
    """On first turns, with the answers about their close-ups."""
    runs = (tablehand.load(each) for each in (first, second))
    replies = [[[x.reply for x in (each.turns[0], *each.turns[0].calls)] for each in run.episodes] for run in runs]
    same = sum(a == b for a, b in zip(*replies, strict=True))
    return f"the same replies in {same} of {len(replies[0])} episodes"


def videos(episodes: int) -> Iterator[str]:
    command = "eval", "model=expert", "split=dev", f"episodes={max(episodes // 2, 1)}"
    # Once after an install, numba compiles.
    cost_of(*command, "episodes=1")
    with _release() as (code, _):
        yield f"{command[-1]}, with videos: {_compared(cost_of(*command, code=code), cost_of(*command))}"


def shipped(episodes: int) -> Iterator[str]:
    command = "eval", "video=none", "split=dev", f"episodes={episodes}"
    with _release() as (code, scratch):
        then = cost_of(*command, out=scratch / "then", code=code)
        # The release's rules, so that a loss takes as many turns.
        now = cost_of(*command, *_as_released(code), "rules=original", out=scratch / "now")
        yield f"{episodes} episodes: {_compared(then, now)} It gives {same_replies(scratch / 'then', scratch / 'now')}."


def default(episodes: int) -> Iterator[str]:
    command = "eval", f"episodes={episodes}"
    with _release() as (code, _):
        then, now = cost_of(*command, code=code), cost_of(*command, *_as_released(code))
        yield f"{episodes} episodes: {_compared(then, now)}"


def tuning(episodes: int) -> Iterator[str]:
    with _release() as (code, scratch):
        lessons = (f"lessons.{each}" for each in LESSONS.split())
        cost_of("data", *DATA.split(), *lessons, f"samples={6 * episodes}", out=scratch / "data", code=code)
        command = "train", f"data={scratch / 'data'}", f"model.name={code / ADAPTER}", *TRAINING.split()
        costs = cost_of(*command, out=scratch / "then", code=code), cost_of(*command, out=scratch / "now")
        then, now = (json.loads((scratch / each / "training.json").read_bytes()) for each in ("then", "now"))
        rates = then["samples_per_second"], now["samples_per_second"]
        yield (
            f"{rates[0]:.2f} samples a second in the release and {rates[1]:.2f} now, {rates[1] / rates[0]:.2f} times "
            f"as many. As whole commands: {_compared(*costs)}"
        )
