"""`tablehand eval`: a suite, or one shard of it."""

import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tablehand.cli.assemble import make_episodes, make_run, make_suite
from tablehand.cli.display import ProgressBar, conclude, conclude_shard, rate_row, say_if_partial, say_summary
from tablehand.cli.overrides import Settings, Variant
from tablehand.cli.terminal import say, say_table
from tablehand.envs.suites.suite import MAX_EPISODES, parse_indexes
from tablehand.errors import InputError, check_range
from tablehand.eval.compare.tables import range_text
from tablehand.eval.record import Record
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.runner import Job, run_job
from tablehand.eval.shards import MAX_SHARDS, shard_folder, share_of, unmerged
from tablehand.eval.suite_table import suite_table
from tablehand.files import as_json, write_text


def prepare(settings: Settings, play: bool = True) -> Callable[[], int]:
    """Without `play`, the command only merges and reports what other processes have played."""
    job, folder = _make_run(settings)
    suite = make_suite(settings)
    episodes, shard, shards = len(job.indexes), settings["shard"], settings["shards"]

    def report(summary: Record) -> None:
        say_summary(summary)
        say_if_partial(suite)
        if summary["total_num_tasks"] > episodes:
            say(f"The folder holds more than the {episodes} episodes asked for, and the table counts them all.")

    def execute() -> int:
        with folder, ProgressBar(episodes, report) as progress:
            summary = run_job(job if play else replace(job, load_policy=None), folder, progress)
        return conclude(summary, folder.path)

    def execute_shard() -> int:
        share = unmerged(folder, share_of(job.indexes, shard, shards))
        if not share:
            say(f"Shard {shard} has nothing left to play.")
            return 0
        with shard_folder(folder, shard, shards) as part, ProgressBar(len(share)) as progress:
            summary = run_job(replace(job, indexes=share), part, progress)
        return conclude_shard(summary, shard, folder.path)

    return execute if shard is None else execute_shard


def sweep_files(runs: Sequence[Settings], varied: Sequence[str]) -> Sequence[str]:
    return ["suites.json"] if "suite" in varied and runs[0]["shard"] is None else []


def conclude_sweep(runs: Sequence[Variant], root: Path) -> None:
    if runs[0].settings["shard"] is not None:
        return
    if "suite" in runs[0].varied:
        _report_suites(runs, root)
    if runs[0].varied != ("suite",):
        say(f"\nFor paired statistics and a report: tablehand compare {shlex.quote(str(root))}")


def _report_suites(runs: Sequence[Variant], root: Path) -> None:
    groups: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for run in runs:
        summary = Path(run.settings["out"]) / "summary.json"
        others = ",".join(part for part in run.name.split(",") if not part.startswith("suite="))
        if summary.exists():
            groups[others][run.settings["suite"]] = json.loads(summary.read_bytes())
    document = suite_table(groups)
    write_text(root / "suites.json", as_json(document))
    for group in document["groups"]:
        say(f"\n=== By suite{': ' * bool(group['name'])}{group['name']} ===")
        average = [rate_row("average of the original's five", group["average"])] if group["average"] else []
        say_table(["", "Won", "Rate", "95% interval"], [rate_row(*each) for each in group["suites"].items()], average)
        for name, row in [*group["suites"].items(), ("the average", group["average"])]:
            if row and row["possible_range"]:
                say(f"With the missing episodes, {name} could be {range_text(row['possible_range'])}.")
    say(f"Saved {root / 'suites.json'}")


def jobs(settings: Settings) -> list[Settings]:
    """The settings of each part of a run that a process of its own can play."""
    job, folder = _make_run(settings)
    lacking, shards = unmerged(folder, job.indexes), settings["shards"]
    if shards == 1:
        return [settings]
    return [{**settings, "shard": shard} for shard in range(shards) if share_of(lacking, shard, shards)]


def _make_run(settings: Settings) -> tuple[Job, RunFolder]:
    check_range("episodes", settings["episodes"], 1, MAX_EPISODES)
    check_range("shards", settings["shards"], 1, MAX_SHARDS)
    check_range(f"With shards={settings['shards']}, shard", settings["shard"] or 0, 0, settings["shards"] - 1)
    suite, task, named = make_suite(settings), settings["task"], settings["indexes"]
    if named and task:
        raise InputError("indexes and task both choose the episodes. Leave one out.")
    if named:
        return make_run("eval", settings, parse_indexes(named, "indexes", MAX_EPISODES), make_episodes(settings))
    indexes = list(islice(suite.indexes(task), settings["episodes"]))
    return make_run("eval", {**settings, "episodes": len(indexes)}, indexes, make_episodes(settings))
