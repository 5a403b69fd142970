"""The report of a large study, in a real Chromium."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from playwright.sync_api import sync_playwright

from tablehand.cli.main import run_command

EPISODES = 2000


def report(episodes: int) -> Iterator[str]:
    """Two runs of EPISODES each, in which the played ones repeat."""
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        runs, out = Path(scratch) / "runs", Path(scratch) / "report"
        run_command(["eval", "-m", "model=expert,guess", f"episodes={episodes}", "video=none", f"out={runs}"])
        for played in runs.glob("*/episodes"):
            for index in range(episodes, EPISODES):
                copy = shutil.copytree(played / f"{index % episodes:04d}", played / f"{index:04d}") / "episode.json"
                copy.write_text(json.dumps({**json.loads(copy.read_bytes()), "id": copy.parent.name}))
        seconds = {"compare": _timed(lambda: run_command(["compare", str(runs), f"out={out}"]))}
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            seconds["loading"] = _timed(lambda: page.goto((out / "index.html").as_uri()))
            seconds["filtering"] = _timed(page.get_by_label("The runs disagree").check)
            seconds["opening"] = _timed(
                page.locator("#grid .chip").first.click, page.locator("pre.reply").first.wait_for
            )
    yield ", ".join(f"{what} {each:.2f} s" for what, each in seconds.items())


def _timed(*steps) -> float:
    started = time.perf_counter()
    for step in steps:
        step()
    return time.perf_counter() - started
