"""Draws the README's rollouts from a run of the shipped model: its first win in three tasks, and its first loss."""

import sys
from pathlib import Path

import tablehand
from tablehand.cli.main import run_command
from tablehand.eval.run.saved import Run

VIDEOS = Path(__file__).parents[1] / "videos"
SHOWN = ("pick", "stack", "sort", "lost")


def main(run: Run) -> None:
    first: dict[str, str] = {}
    for record in run.episodes:
        if record.task_success is not None:
            first.setdefault(record.task if record.task_success else "lost", record.id)
    if missing := [name for name in SHOWN if name not in first]:
        raise SystemExit(f"{run.path} has no episode to show for: {', '.join(missing)}. Play more episodes.")
    for name in SHOWN:
        (out := VIDEOS / f"tuned-{name}.gif").unlink(missing_ok=True)
        if run_command(["video", str(run.path), f"episode={first[name]}", "size=300", "fps=8", f"out={out}"]):
            raise SystemExit(1)


if __name__ == "__main__":
    main(tablehand.load(sys.argv[1]))
