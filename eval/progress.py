"""A run's progress, and what it lacks at its end."""

import sys
from collections.abc import Callable
from pathlib import Path

from tablehand.agent.policy import Policy
from tablehand.envs.suites.stored.folder import SIZES
from tablehand.envs.suites.suite import Suite
from tablehand.eval.evaluation import Callbacks
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.summary import Summary
from tablehand.terminal import how_to_resume, new_progress, note, say


class ProgressBar(Callbacks):
    """A bar with the running success rate. In a log it is a line for each episode, and in a notebook one line.

    `report` gets the summary as soon as the episodes are played, while their videos are still being drawn.
    """

    def __init__(self, total: int, report: Callable[[Summary], None] = lambda summary: None) -> None:
        self._report = report
        self._progress = new_progress()
        self._is_live = not self._progress.disable
        self._episodes = self._progress.add_task("Episodes", total=total, start=False)
        self._videos = self._progress.add_task("Videos", visible=False, start=False)
        self._total, self._ended, self._judged, self._won = total, 0, 0, 0
        self._errors: set[str] = set()
        self._line_is_open = False

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        self._end_bar()

    def _end_bar(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
        if self._line_is_open:
            note("")
            self._line_is_open = False
        for error in sorted(self._errors)[:3]:
            note(f"Outage: {error}")
        self._errors.clear()

    def resumed(self, record: EpisodeRecord) -> None:
        self._count(record)

    def started(self, policy: Policy) -> None:
        note(f"Playing {self._total - self._ended} of {self._total} episodes with {policy.label}")
        self._progress.start()
        self._progress.start_task(self._episodes)

    def episode_ended(self, record: EpisodeRecord) -> None:
        score = self._count(record)
        if record.error:
            self._errors.add(record.error)
        if not self._is_live:
            line = f"[{self._ended}/{self._total}] {record.id} {record.task}: {record.verdict}. {score}"
            self._line_is_open = self._progress.console.is_jupyter
            sys.stderr.write("\r" * self._line_is_open)
            note(line.ljust(100) if self._line_is_open else line, end="" if self._line_is_open else "\n")

    def summarized(self, summary: Summary) -> None:
        self._end_bar()
        self._report(summary)

    def videos_drawn(self, done: int, total: int) -> None:
        if total and not done:
            self._progress.update(self._episodes, visible=False)
            self._progress.start()
            self._progress.start_task(self._videos)
            if not self._is_live:
                note(f"The verdicts are saved. Finishing the videos ({total})...")
        self._progress.update(self._videos, completed=done, total=total, visible=total > 0)

    def _count(self, record: EpisodeRecord) -> str:
        self._ended += 1
        self._judged += record.task_success is not None
        self._won += record.task_success == 1
        score = f"Won {self._won} of {self._judged}" + (f" ({self._won / self._judged:.0%})" if self._judged else "")
        self._progress.update(self._episodes, completed=self._ended, description=score)
        return score


def say_if_partial(suite: Suite) -> None:
    if suite.original and (found := len(suite.stored)) != SIZES[suite.name]:
        say(
            f"{suite.original} has {found} episodes of {suite.name}, where EmbodiedBench has {SIZES[suite.name]}. "
            "The IDs count only those, and the rate is not the benchmark's."
        )


def conclude(summary: Summary, out: Path) -> int:
    """Say where the run is and what it lacks. Returns the exit status."""
    say(f"Saved in {out}")
    if lacking := summary.num_errors + summary.num_pending:
        note(f"Episodes without a verdict: {lacking}. They are not in the rate. {how_to_resume(out)}")
    return int(lacking > 0)
