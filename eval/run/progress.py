"""A run's progress, and what it lacks at its end."""

import sys
import threading
from collections.abc import Callable
from pathlib import Path

from tablehand.agent.models.cache import REPLIES_FILE
from tablehand.agent.models.cost import dollars
from tablehand.agent.policy import Policy
from tablehand.envs.suites.stored.folder import SIZES
from tablehand.envs.suites.suite import Suite
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.run.evaluation import Callbacks
from tablehand.eval.stats.score_text import range_text
from tablehand.eval.stats.summary import Summary, possible_range
from tablehand.text.terminal import Bar, how_to_resume, note, say

# What a stopped run resumes from, for `resumable`.
SAVED_WORK = {
    "episodes/*/episode.json": "The finished episodes are saved.",
    REPLIES_FILE: "The replies so far are saved.",
}


class ProgressBar(Callbacks):
    """A bar with the running score and cost. In a log it is a line for each episode, and in a notebook one line.

    `report` gets the summary as soon as the episodes are played, while their videos are still being drawn.
    """

    def __init__(self, total: int, report: Callable[[Summary], None] = lambda summary: None) -> None:
        self._report, self._bar, self._score = report, Bar("Episodes", total), "Episodes"
        self._total, self._ended, self._judged, self._won = total, 0, 0, 0
        # A bar takes over the process's stdout and stderr, so runs in other threads write lines.
        self._may_draw = threading.current_thread() is threading.main_thread()
        self._errors: set[str] = set()
        self._line_is_open, self._is_started, self._cost = False, False, ""

    def close(self) -> None:
        self._bar.close()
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
        self._bar, self._is_started = Bar(self._score + self._cost, self._total, self._ended), True
        self._draw(self._ended)

    def spent(self, cost: float) -> None:
        self._cost = f", {dollars(cost)} spent"
        if self._is_started:
            self._draw(self._ended, self._score + self._cost)

    def episode_ended(self, record: EpisodeRecord) -> None:
        self._count(record)
        self._draw(self._ended, self._score + self._cost)
        if record.error:
            self._errors.add(record.error)
        line = f"[{self._ended}/{self._total}] {record.id} {record.task}: {record.verdict}. {self._score}{self._cost}"
        if self._bar.is_in_notebook and self._may_draw:
            sys.stderr.write("\r")
            note(line.ljust(100), end="")
            self._line_is_open = True
        elif not self._is_drawn:
            note(line)

    def summarized(self, summary: Summary) -> None:
        self.close()
        self._report(summary)

    def videos_drawn(self, done: int, total: int) -> None:
        if total and not done:
            self._bar = Bar("Videos", total)
            if not self._is_drawn:
                note(f"The verdicts are saved. Finishing the videos ({total})...")
        if total:
            self._draw(done)

    @property
    def _is_drawn(self) -> bool:
        return self._may_draw and self._bar.is_drawn

    def _draw(self, done: int, text: str | None = None) -> None:
        if self._may_draw:
            self._bar.draw(done, text)

    def _count(self, record: EpisodeRecord) -> None:
        self._ended += 1
        self._judged += record.task_success is not None
        self._won += record.task_success == 1
        # Wins end first, so the rate of the episodes that have ended says little. What the whole run can come to does.
        if bounds := possible_range(self._won, self._judged, self._total - self._judged):
            lost = self._judged - self._won
            self._score = f"Won {self._won} and lost {lost} of {self._total} ({bounds[0]:.0%} to {bounds[1]:.0%})"
        else:
            self._score = f"Won {self._won} of {self._total} ({self._won / self._total:.0%})"


def say_if_partial(suite: Suite) -> None:
    if suite.original and (found := len(suite.stored)) != SIZES[suite.name]:
        say(
            f"{suite.original} has {found} episodes of {suite.name}, where EmbodiedBench has {SIZES[suite.name]}. "
            "The IDs count only those, and the rate is not the benchmark's."
        )


def say_if_unfinished(summary: Summary) -> None:
    if summary.possible_range and summary.total_num_tasks:
        note(
            "Losses take longest, so the rate of an unfinished run tends to be too high. "
            f"That of the whole run will be {range_text(summary.possible_range)}."
        )


def conclude(summary: Summary, out: Path, stop: str | None = None) -> int:
    """Say where the run is and what it lacks. Returns the exit status."""
    say(f"Saved in {out}")
    if stop:
        note(stop)
    if lacking := summary.num_errors + summary.num_pending:
        note(f"Episodes without a verdict: {lacking}. They are not in the rate. {how_to_resume(out)}")
        say_if_unfinished(summary)
    return int(lacking > 0)
