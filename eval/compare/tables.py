"""A comparison as tables of text, the same in the terminal, the exports and the report."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tablehand.eval.compare.causes import GROUPS
from tablehand.eval.compare.comparison import Comparison, Pair
from tablehand.eval.compare.paired import MOST_EPISODES, POWER
from tablehand.eval.compare.scored_run import RunScores
from tablehand.eval.summary import Rate
from tablehand.text import one_line

_LONG_HASH = re.compile(r"([0-9a-f]{10})[0-9a-f]{30,}")


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    legend: str = ""


def spoken(name: str) -> str:
    return name.replace("_", " ")


def rate_text(rate: Rate | None) -> str:
    if not rate or not rate.total_num_tasks:
        return "-"
    low, high = (100 * bound for bound in rate.ci95)
    return f"{rate.num_success}/{rate.total_num_tasks}, {rate.success_rate:.1%} ({low:.1f} to {high:.1f})"


def range_text(bounds: Sequence[float] | None) -> str:
    return f"{bounds[0]:.1%} to {bounds[1]:.1%}" if bounds else "-"


def tables(comparison: Comparison) -> dict[str, Table]:
    """A comparison's tables by name, without those that would be empty."""
    runs = comparison.runs
    settings = [[key, *map(_setting, values)] for key, values in comparison.differing_settings.items()]
    every = {
        "rates": _success(runs),
        "pairs": _pairs(comparison.pairs),
        "by_task": _rates_by("task", runs),
        "by_relation": _rates_by("relation", runs),
        "causes": _causes(runs),
        "replies": _replies(runs),
        "settings": Table("Settings that differ", ["Setting", *(run.name for run in runs)], settings),
    }
    return {key: table for key, table in every.items() if table.rows and len(table.headings) > 1}


def _success(runs: Sequence[RunScores]) -> Table:
    columns = {
        "Played by": [one_line(run.policy.label, 200) for run in runs],
        "Won": list(map(rate_text, runs)),
        "On the first plan": [rate_text(run.first_plan) for run in runs],
    }
    if any(run.strict and run.strict.total_num_tasks for run in runs):
        columns["Under strict rules"] = [rate_text(run.strict) for run in runs]
    if any(run.possible_range for run in runs):
        columns["With the missing episodes"] = [range_text(run.possible_range) for run in runs]
    return _by_run("Success", runs, columns, "With 95% Wilson intervals.")


def _by_run(title: str, runs: Sequence[RunScores], columns: dict[str, list[str]], legend: str = "") -> Table:
    rows = [[run.name, *(cells[n] for cells in columns.values())] for n, run in enumerate(runs)]
    return Table(title, ["Run", *columns], rows, legend)


def _rates_by(what: str, runs: Sequence[RunScores]) -> Table:
    groups = dict.fromkeys(group for run in runs for group in getattr(run, f"by_{what}"))
    columns = {group: [rate_text(getattr(run, f"by_{what}").get(group)) for run in runs] for group in groups}
    return _by_run(f"By {what}", runs, columns)


def _pairs(pairs: Sequence[Pair]) -> Table:
    headings = ["A", "B", "Episodes", "Only A won", "Only B won", "B less A, in points", "p", "Holm's p", "Needed"]
    legend = (
        "The difference has Tango's 95% interval, and p is from the exact two-sided McNemar test. Needed is the number "
        f"of episodes that would find a true difference of this size {POWER:.0%} of the time."
    )
    return Table("Paired differences", headings, list(map(_pair_row, pairs)), legend)


def _pair_row(pair: Pair) -> list[str]:
    start = [pair.a, pair.b, str(pair.episodes)]
    if pair.ci95 is None or pair.difference is None:
        return [*start, "-", "-", "not paired", "-", "-", "-"]
    low, high = (100 * bound for bound in pair.ci95)
    p_values = ("<0.001" if p < 0.001 else f"{p:.3f}" for p in (pair.p_value, pair.p_holm) if p is not None)
    needed = f"{pair.episodes_needed:,}" if pair.episodes_needed else f">{MOST_EPISODES:,}"
    difference = f"{100 * pair.difference:+z.1f} ({low:+z.1f} to {high:+z.1f})"
    return [*start, str(pair.only_a), str(pair.only_b), difference, *p_values, needed if pair.difference else "-"]


def _causes(runs: Sequence[RunScores]) -> Table:
    rows = []
    for group, causes in GROUPS.items():
        if any(run.cause_groups[group] for run in runs):
            rows.append([f"{spoken(group)}, in all", *(str(run.cause_groups[group]) for run in runs)])
        for cause in (cause for cause in causes if any(run.causes[cause] for run in runs)):
            rows.append([f"{spoken(group)}: {spoken(cause)}", *(str(run.causes[cause]) for run in runs)])
    return Table("Lost episodes by cause", ["Cause", *(run.name for run in runs)], rows)


def _replies(runs: Sequence[RunScores]) -> Table:
    columns = {key.capitalize(): [f"{run.replies[key]:,}" for run in runs] for key in ("strict", "helped", "refused")}
    for kind in "prompt", "completion":
        columns[f"{kind.capitalize()} tokens"] = [_number(run.tokens[kind], ",") for run in runs]
    columns["Seconds a reply"] = [_number(run.seconds_per_reply, ".1f") for run in runs]
    return _by_run("Replies and cost", runs, columns, "A local model's reply waits for its whole batch.")


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _setting(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "-" if value is None else str(value).lower()
    return one_line(_LONG_HASH.sub(r"\1", str(value)), 160)
