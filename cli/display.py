"""What playing episodes shows in the terminal."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tablehand.agent.episode import Episode
from tablehand.agent.policy import Policy
from tablehand.cli.terminal import how_to_resume, new_progress, note, say, say_table
from tablehand.envs.sim.motion import Snapshot
from tablehand.envs.suites.stored.folder import SIZES
from tablehand.envs.suites.suite import Suite
from tablehand.eval.compare.tables import range_text
from tablehand.eval.record import Record, turn_record, verdict
from tablehand.eval.runner import Watcher
from tablehand.prompts.references import DESCRIBE
from tablehand.text import one_line, shorten

_MAX_SHOWN_REPLY = 4000


class Transcript(Watcher):
    """One episode, turn by turn. After each, `show` gets its frames so far."""

    def __init__(self, show: Callable[[Sequence[Snapshot]], None] | None = None) -> None:
        self._show = show

    def resumed(self, record: Record) -> None:
        say(f"Played earlier by: {record['policy']['label']}")
        for number, turn in enumerate(record["turns"], start=1):
            _say_turn(turn, number)
        self.episode_ended(record)

    def started(self, policy: Policy) -> None:
        say(f"Played by: {policy.label}")

    def turn_ended(self, episode: Episode) -> None:
        _say_turn(turn_record(episode.turns[-1], len(episode.turns)), len(episode.turns))
        if self._show:
            self._show(episode.frames)

    def episode_ended(self, record: Record) -> None:
        say(f"\n{verdict(record)}. Actions: {record['num_steps']}. Replies: {record['planner_steps']}.")
        if record["error"]:
            note(record["error"])

    def videos_drawn(self, done: int, total: int) -> None:
        if done < total:
            note("Drawing the video...")


def _say_turn(turn: Record, number: int) -> None:
    for call, each in enumerate(turn.get("calls", ()), start=1):
        what = "Description" if DESCRIBE in each["prompt"] else f"Close-up {call}"
        say(f"{what}: {one_line(each['reply'], 200)}")
    # The bar keeps a reply from passing for our own lines.
    reply = shorten(turn["reply"], _MAX_SHOWN_REPLY).splitlines() or [""]
    say(f"\nReply {number} ({turn['seconds']:.1f} s):" + "".join(f"\n  | {line}" for line in reply))
    if turn["refusal"]:
        say(f"  Refused: {turn['refusal']}" + (" It met model.max_tokens." if turn["cut_off"] else ""))
    for result in turn["results"]:
        say(f"  {result['action']}  {result['feedback']}")


class ProgressBar(Watcher):
    """A bar with the running success rate. Where stderr is no terminal, it is a line for each episode.

    `report` gets the summary as soon as the episodes are played, while their videos are still being drawn.
    """

    def __init__(self, total: int, report: Callable[[Record], None] = lambda summary: None) -> None:
        self._report = report
        self._progress = new_progress()
        self._is_live = not self._progress.disable
        self._episodes = self._progress.add_task("Episodes", total=total, start=False)
        self._videos = self._progress.add_task("Videos", visible=False, start=False)
        self._total, self._ended, self._judged, self._won = total, 0, 0, 0
        self._errors: set[str] = set()

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        self._end_bar()

    def _end_bar(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
        for error in sorted(self._errors)[:3]:
            note(f"Outage: {error}")
        self._errors.clear()

    def resumed(self, record: Record) -> None:
        self._count(record)

    def started(self, policy: Policy) -> None:
        note(f"Playing {self._total - self._ended} of {self._total} episodes with {policy.label}")
        self._progress.start()
        self._progress.start_task(self._episodes)

    def episode_ended(self, record: Record) -> None:
        score = self._count(record)
        if record["error"]:
            self._errors.add(record["error"])
        if not self._is_live:
            note(f"[{self._ended}/{self._total}] {record['id']} {record['task']}: {verdict(record)}. {score}")

    def summarized(self, summary: Record) -> None:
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

    def _count(self, record: Record) -> str:
        self._ended += 1
        self._judged += record["task_success"] is not None
        self._won += record["task_success"] == 1
        score = f"Won {self._won} of {self._judged}" + (f" ({self._won / self._judged:.0%})" if self._judged else "")
        self._progress.update(self._episodes, completed=self._ended, description=score)
        return score


def say_summary(summary: Record) -> None:
    overall = {"all": summary, "on the first plan": summary["first_plan"]}
    if summary.get("strict"):
        overall["under strict rules"] = summary["strict"]
    sections = (
        [rate_row(*each) for each in part.items()] for part in (overall, summary["by_task"], summary["by_relation"])
    )
    say(f"\nPlayed by: {one_line(summary['policy']['label'], 200)}")
    if summary["source"]:
        say(f"Episodes: {summary['source']}. Rules: {summary['rules']}. Viewpoint: {summary['viewpoint']}.")
    say_table(["", "Won", "Rate", "95% interval"], *sections)
    if summary["possible_range"]:
        say(f"With the missing episodes, the rate could be {range_text(summary['possible_range'])}.")
    replies = summary["replies"]
    cut_off = f" {replies['cut_off']} met model.max_tokens." if replies["cut_off"] else ""
    say(f"Replies: {replies['strict']} strict JSON, {replies['helped']} helped, {replies['refused']} refused.{cut_off}")
    if counts := [f"{count:,} {kind}" for kind, count in summary["tokens"].items() if count is not None]:
        say(f"Tokens: {', '.join(counts)}.")


def say_if_partial(suite: Suite) -> None:
    if suite.original and (found := len(suite.stored)) != SIZES[suite.name]:
        say(
            f"{suite.original} has {found} episodes of {suite.name}, where EmbodiedBench has {SIZES[suite.name]}. "
            "The IDs count only those, and the rate is not the benchmark's."
        )


def rate_row(name: str, row: Record) -> list[str]:
    rate = "-" if row["success_rate"] is None else f"{row['success_rate']:.1%}"
    low, high = row["ci95"]
    return [name, f"{row['num_success']}/{row['total_num_tasks']}", rate, f"{low:.1%} to {high:.1%}"]


def conclude(summary: Record, out: Path) -> int:
    """Say where the run is and what it lacks. Returns the exit status."""
    say(f"Saved in {out}")
    if lacking := _without_verdict(summary):
        note(f"Episodes without a verdict: {lacking}. They are not in the rate. {how_to_resume(out)}")
    return int(lacking > 0)


def conclude_shard(summary: Record, shard: int, out: Path) -> int:
    """A shard's rate is no result, so it gets no table."""
    if lacking := _without_verdict(summary):
        note(f"Episodes of shard {shard} without a verdict: {lacking}. {how_to_resume(out)}")
    else:
        say(f"Shard {shard} is saved in {out / 'shards'} until a command without shard merges it.")
    return int(lacking > 0)


def _without_verdict(summary: Record) -> int:
    return int(summary["num_errors"] + summary["num_pending"])
