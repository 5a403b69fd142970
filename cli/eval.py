"""`tablehand eval`: a suite, or one shard of it."""

import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from tablehand.cli.display import rate_row, say_summary
from tablehand.cli.overrides import Variant
from tablehand.eval.config import RunConfig
from tablehand.eval.cost import dollars
from tablehand.eval.evaluation import Evaluation
from tablehand.eval.progress import ProgressBar, conclude, say_if_partial
from tablehand.eval.score_text import range_text
from tablehand.eval.shards import share_of, unmerged
from tablehand.eval.suite_table import SuiteGroup, SuiteTable, average
from tablehand.eval.summary import RunRate, Summary
from tablehand.files import as_json, write_text
from tablehand.terminal import how_to_resume, note, say, say_table


def prepare(config: RunConfig, only_merge: bool = False) -> Callable[[], int]:
    evaluation = Evaluation(config)
    episodes = len(evaluation.ids)

    def report(summary: Summary) -> None:
        say_summary(summary)
        say_if_partial(evaluation.suite)
        if summary.total_num_tasks > episodes:
            say(f"The folder holds more than the {episodes} episodes asked for, and the table counts them all.")

    def execute() -> int:
        with closing(ProgressBar(episodes, report)) as progress:
            return conclude(evaluation.run(progress, only_merge), config.path, evaluation.stop)

    def execute_shard() -> int:
        """A shard's rate is no result, so it gets no table."""
        if not episodes:
            say(f"Shard {config.shard} has nothing left to play.")
            return 0
        with closing(ProgressBar(episodes)) as progress:
            summary = evaluation.run(progress)
        if evaluation.stop:
            note(f"Shard {config.shard} has an equal part of what max_cost leaves. {evaluation.stop}")
        if lacking := summary.num_errors + summary.num_pending:
            note(f"Episodes of shard {config.shard} without a verdict: {lacking}. {how_to_resume(config.path)}")
        else:
            say(f"Shard {config.shard} is saved in {config.path / 'shards'} until a command without shard merges it.")
        return int(lacking > 0)

    return execute if config.shard is None else execute_shard


def jobs(config: RunConfig) -> list[RunConfig]:
    """Each part of a run that a process of its own can play."""
    evaluation = Evaluation(config)
    lacking = unmerged(evaluation.folder, evaluation.ids)
    if config.shards == 1:
        return [config]
    return [config.but(shard=shard) for shard in range(config.shards) if share_of(lacking, shard, config.shards)]


def announce_sweep(runs: Sequence[Variant[RunConfig]]) -> None:
    if len(caps := [run.config.max_cost for run in runs if run.config.max_cost is not None]) > 1:
        note(f"max_cost holds for each of these {len(caps)} runs. Together they may cost {dollars(sum(caps))}.")


def sweep_files(runs: Sequence[Variant[RunConfig]]) -> Sequence[str]:
    return ["suites.json"] if "suite" in runs[0].varied and runs[0].config.shard is None else []


def conclude_sweep(runs: Sequence[Variant[RunConfig]], root: Path) -> None:
    if sweep_files(runs):
        _report_suites(runs, root)
    summaries = (path for run in runs if (path := run.config.path / "summary.json").exists())
    costs = [cost for path in summaries if (cost := json.loads(path.read_bytes()).get("cost")) is not None]
    if len(costs) > 1:
        say(f"\nThe {len(costs)} runs have cost {dollars(sum(costs))} in all.")
    if runs[0].varied != ("suite",) and runs[0].config.shard is None:
        say(f"\nFor paired statistics and a report: tablehand compare {shlex.quote(str(root))}")


def _report_suites(runs: Sequence[Variant[RunConfig]], root: Path) -> None:
    groups: defaultdict[str, dict[str, RunRate]] = defaultdict(dict)
    for run in runs:
        others = ",".join(part for part in run.name.split(",") if not part.startswith("suite="))
        if (summary := run.config.path / "summary.json").exists():
            groups[others][run.config.suite] = RunRate.model_validate_json(summary.read_bytes())
    table = SuiteTable(groups=[SuiteGroup(name=name, suites=own, average=average(own)) for name, own in groups.items()])
    write_text(root / "suites.json", as_json(table))
    for group in table.groups:
        say(f"\n=== By suite{': ' * bool(group.name)}{group.name} ===")
        last = [rate_row("average of the original's five", group.average)] if group.average else []
        say_table(["", "Won", "Rate", "95% interval"], [rate_row(*each) for each in group.suites.items()], last)
        for name, row in [*group.suites.items(), ("the average", group.average)]:
            if row and row.possible_range:
                say(f"With the missing episodes, {name} could be {range_text(row.possible_range)}.")
    say(f"Saved {root / 'suites.json'}")
