"""Whole runs, each a `tablehand` command in a process of its own, start-up included."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil
from chat_server import ChatServer, solve

EXPERT = "model=expert", "split=dev"
REPLY_SECONDS = 2


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


def evaluate(*settings: str) -> Cost:
    return cost_of("eval", *settings)


def cost_of(*arguments: str, out: Path | None = None, code: Path | None = None) -> Cost:
    """The peak is that of the command and its workers together. `code` holds another version of the package."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "tablehand", *arguments, f"out={out or scratch}"]
        environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
        # Importing the package has set it here, and each version must do without that help.
        environment.pop("THP_MEM_ALLOC_ENABLE", None)
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, _memory_with_children(process))
                process.wait(0.25)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
        if not re.search("Saved |Trained on", output) or "without a verdict" in output:
            raise SystemExit(output)
    return Cost(seconds, peak / 1e6)


def _memory_with_children(parent: psutil.Process) -> int:
    return sum(process.memory_info().rss for process in (parent, *parent.children(recursive=True)))


def serving(episodes: int) -> Iterator[str]:
    def slowly(body: Any) -> Any:
        time.sleep(REPLY_SECONDS)
        return solve(body)

    for count in episodes, 4 * episodes:
        with ChatServer() as server:
            server.answer = slowly
            seconds = evaluate(*server.settings, "prompt=sip", "split=dev", "video=none", f"episodes={count}").seconds
        waited = REPLY_SECONDS * len(server.bodies)
        yield (
            f"{count} episodes from a server that takes {REPLY_SECONDS} s a reply: {seconds:.1f} s on the clock for "
            f"{waited} s of waiting, a share of {seconds / waited:.2f}."
        )


def workers(episodes: int) -> Iterator[str]:
    for video, count in ("none", episodes), ("none", 4 * episodes):
        one, two = (evaluate(*EXPERT, f"video={video}", f"episodes={count}", f"workers={n}").seconds for n in (1, 2))
        yield (
            f"{count} expert episodes, video={video}: {one / count:.2f} s an episode with one worker and "
            f"{two / count:.2f} s with two, {one / two:.2f} times as fast."
        )


def growth(episodes: int) -> Iterator[str]:
    few, many = (evaluate(*EXPERT, "video=none", "workers=2", f"episodes={n}") for n in (episodes, 10 * episodes))
    yield (
        f"From {episodes} to {10 * episodes} expert episodes: {few.seconds:.0f} s to {many.seconds:.0f} s, "
        f"{many.seconds / few.seconds:.1f} times as long; peak memory {few.peak_megabytes:.0f} MB to "
        f"{many.peak_megabytes:.0f} MB, {many.peak_megabytes / few.peak_megabytes - 1:+.1%}."
    )


def busy(episodes: int) -> Iterator[str]:
    played = f"episodes={max(episodes // 12, 1)}"
    idle = evaluate(played).seconds
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other_program:
        try:
            default = evaluate(played).seconds
            with patch.dict(os.environ, OMP_NUM_THREADS="1"):
                single = evaluate(played).seconds
        finally:
            other_program.kill()
    yield (
        f"{played}: {idle:.0f} s on an idle machine. With one core busy, {default:.0f} s by default "
        f"and {single:.0f} s with OMP_NUM_THREADS=1, a ratio of {default / single:.2f}."
    )
