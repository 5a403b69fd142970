"""Times every command and the Python API on a small and a large input, and prints a Markdown table.

    python benchmarks/commands.py [ROW ...] [--inputs DIR] [--code DIR]

Each figure is one new process with its start-up. CPU seconds include its workers. The inputs are made first, and are
not timed. The rows marked `model` need the shipped model's base or Segment Anything, which are downloaded once.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from chat_server import ChatServer, completion, solve, text_of

PLAYED, MANY_EPISODES, MANY_SAMPLES = 24, 2000, 1000


class Case(NamedTuple):
    """One timed process: a command line, or Python code. `{name}` in it stands for an input."""

    what: str
    text: str
    is_python: bool = False


def python(what: str, code: str) -> Case:
    return Case(what, f"import tablehand; {code}", is_python=True)


_EVAL = "eval split=dev video=none"
_REPLY = (
    json.dumps(json.dumps({"executable_plan": [[50, 50, 30, 0, 60, 0, 1]] * 8})).replace("{", "{{").replace("}", "}}")
)
ROWS = {
    "help": (Case("the commands", "--help"), Case("eval's settings", "eval --help")),
    "run": (
        Case("the expert, no video", "run model=expert video=none"),
        Case("the expert, with its video", "run model=expert task=sort"),
    ),
    "eval-script": (
        Case("1 episode", f"{_EVAL} model=expert episodes=1"),
        Case("96 episodes", f"{_EVAL} model=expert episodes=96"),
    ),
    "eval-served": (
        Case("1 episode", f"{_EVAL} {{served}} prompt=sip episodes=1"),
        Case("96 episodes", f"{_EVAL} {{served}} prompt=sip episodes=96"),
    ),
    "eval-model": (
        Case("1 episode", f"{_EVAL} task=pick episodes=1"),
        Case("8 episodes", f"{_EVAL} task=pick episodes=8"),
    ),
    "prompt": (
        Case("op", "prompt model=expert"),
        Case("gr3d, from 4 depth cameras", "prompt model=expert prompt=gr3d perception=rgbd"),
    ),
    "compare": (
        Case(f"2 runs of {PLAYED} episodes", "compare {runs}"),
        Case(f"2 runs of {MANY_EPISODES:,}", "compare {long_runs}"),
    ),
    "video": (
        Case("1 episode", "video {runs}/model=expert episode=0"),
        Case("a grid of 8", "video {runs} episode=0-3"),
    ),
    "export-embodiedbench": (
        Case(f"2 runs of {PLAYED} episodes", "export {runs}"),
        Case(f"2 runs of {MANY_EPISODES:,}", "export {long_runs}"),
    ),
    "export-lerobot": (
        Case("1 episode", "export {short_run} format=lerobot"),
        Case(f"{PLAYED} episodes", "export {runs}/model=expert format=lerobot"),
    ),
    "data": (Case("20 samples", "data samples=20"), Case(f"{MANY_SAMPLES:,} samples", f"data samples={MANY_SAMPLES}")),
    "train-model": (
        Case("8 samples", "train data={questions} samples=8 validation=0"),
        Case("48 samples", "train data={questions} samples=48 validation=0"),
    ),
    "qa-served": (
        Case("20 questions", "qa {questions} {served} samples=20"),
        Case(f"{MANY_SAMPLES:,} questions", "qa {questions} {served}"),
    ),
    "qa-model": (Case("1 question", "qa {questions} samples=1"), Case("8 questions", "qa {questions} samples=8")),
    "scene": (
        Case("a table, 1 view", "scene {table} frames=1 segmenter=builtin"),
        Case("a room, 24 views", "scene {room} views=24 segmenter=builtin"),
    ),
    "scene-model": (Case("a table, 1 view", "scene {table} frames=1"), Case("a table, 2 views", "scene {table}")),
    "selfplay-model": (
        Case("1 episode", "selfplay suites=base episodes=1"),
        Case("3 episodes", "selfplay suites=base episodes=3"),
    ),
    "api-import": (python("the package", "pass"), python("with its functions", "tablehand.evaluate")),
    "api-evaluate": (
        python("1 episode", "tablehand.evaluate(model='expert', split='dev', video='none', episodes=1)"),
        python("48 episodes", "tablehand.evaluate(model='expert', split='dev', video='none', episodes=48)"),
    ),
    "api-load": (
        python(f"the summary of {PLAYED} episodes", "tablehand.load('{runs}/model=guess').summary"),
        python(f"of {MANY_EPISODES:,}", "tablehand.load('{long_runs}/model=guess').summary"),
    ),
    "api-to_pandas": (
        python(f"2 runs of {PLAYED} episodes", "tablehand.to_pandas('{runs}')"),
        python(f"2 runs of {MANY_EPISODES:,}", "tablehand.to_pandas('{long_runs}')"),
    ),
    "api-compare": (
        python(f"2 runs of {PLAYED} episodes", "tablehand.compare('{runs}')"),
        python(f"1 run of {MANY_EPISODES:,}", "tablehand.compare('{long_runs}/model=expert')"),
    ),
    "api-parse_reply": (
        python("1 reply", f"assert tablehand.parse_reply({_REPLY}).plan"),
        python("10,000 replies", f"assert all(tablehand.parse_reply({_REPLY}).plan for _ in range(10_000))"),
    ),
}


def run_python(arguments: list[str], code: Path | None = None) -> tuple[float, float]:
    """The seconds and the CPU seconds of one Python process, which works in a new folder."""
    environment = os.environ | ({"PYTHONPATH": str(code.absolute())} if code else {})
    with tempfile.TemporaryDirectory() as folder:
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        command = [sys.executable, *arguments]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{result.stdout}{result.stderr}")
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Inputs:
    """The text for each `{name}` of a case. A folder is made on first use, by the method of that name."""

    def __init__(self, root: Path, server: ChatServer, code: Path | None) -> None:
        self._root, self._server, self._code = root, server, code

    def __getitem__(self, name: str) -> str:
        if name == "served":
            return " ".join(self._server.settings)
        folder = self._root / name
        if not folder.exists():
            make: Callable[[Path], None] = getattr(self, name)
            make(partial := folder.with_suffix(".partial"))
            partial.rename(folder)
        return str(folder)

    def short_run(self, out: Path) -> None:
        self._command(f"{_EVAL} model=expert episodes=1", out)

    def runs(self, out: Path) -> None:
        self._command(f"{_EVAL} -m model=expert,guess episodes={PLAYED}", out)

    def long_runs(self, out: Path) -> None:
        """The played episodes, repeated under further IDs."""
        shutil.copytree(self["runs"], out, dirs_exist_ok=True)
        for episodes in out.glob("*/episodes"):
            for index in range(PLAYED, MANY_EPISODES):
                source, copy = episodes / f"{index % PLAYED:04d}", episodes / f"{index:04d}"
                shutil.copytree(source, copy, copy_function=os.link, ignore=shutil.ignore_patterns("episode.json"))
                record = json.loads((source / "episode.json").read_bytes()) | {"id": copy.name}
                (copy / "episode.json").write_text(json.dumps(record, indent=2))

    def questions(self, out: Path) -> None:
        self._command(f"data samples={MANY_SAMPLES}", out)

    def table(self, out: Path) -> None:
        import numpy as np

        from tablehand.envs.suites.suite import Suite
        from tablehand.perception import sensor
        from tablehand.perception.gr3d.capture.folder import save_geometry

        out.mkdir(exist_ok=True)
        with Suite(split="dev").episode(0).tabletop() as tabletop:
            # The two cameras that see least of the arm.
            views = sensor.capture(tabletop.scene, tabletop.snapshot, 4, 1, 0)[::2]
        for number, view in enumerate(views, start=1):
            view.image.save(path := out / f"{number}-color.png")
            save_geometry(path, np.where(view.ignored, 0, view.depth), view.intrinsics, view.pose)

    def room(self, out: Path) -> None:
        from rooms import save

        save(out, frames=24)

    def _command(self, text: str, out: Path) -> None:
        run_python(["-m", "tablehand", *text.split(), f"out={out}"], self._code)


def answer(body: dict[str, object]) -> object:
    """The scripted server's reply: a plan for an episode, and always the same choice for a question."""
    return solve(body) if "Human Instruction" in text_of(body) else completion("The answer is A.")


def measured(case: Case, inputs: Inputs, code: Path | None) -> str:
    """A case's three cells of the table."""
    if case.is_python:
        arguments = ["-c", case.text.format_map(inputs)]
    else:
        arguments = ["-m", "tablehand"]
        for word in case.text.split():
            arguments += inputs["served"].split() if word == "{served}" else [word.format_map(inputs)]
    seconds, cpu_seconds = run_python(arguments, code)
    return f"{case.what} | {seconds:.1f} | {cpu_seconds:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs for the next time")
    parser.add_argument("--code", type=Path, help="the src folder of another version of the package to time")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"no row is called {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch, ChatServer() as server:
        server.answer = answer
        root = (arguments.inputs or Path(scratch)).absolute()
        root.mkdir(parents=True, exist_ok=True)
        inputs = Inputs(root, server, arguments.code)
        # Once after an install, Python and numba compile.
        run_python(["-m", "tablehand", "run", "model=expert"], arguments.code)
        print("| | Small input | Seconds | CPU seconds | Large input | Seconds | CPU seconds |")
        print("|---|---|--:|--:|---|--:|--:|")
        for name in arguments.rows or ROWS:
            cells = [measured(case, inputs, arguments.code) for case in ROWS[name]]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
            server.bodies.clear()


if __name__ == "__main__":
    main()
