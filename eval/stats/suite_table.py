"""The form of `suites.json`: each suite's rate, and the average that EmbodiedBench reports."""

from collections.abc import Mapping
from statistics import fmean

from tablehand.envs.suites.suite import ORIGINAL_SUITES
from tablehand.eval.stats.summary import RunRate
from tablehand.intervals import wilson_interval
from tablehand.storage.records import Record


class SuiteGroup(Record):
    """Runs that differ only in their suite."""

    name: str
    suites: dict[str, RunRate]
    average: RunRate | None


class SuiteTable(Record):
    format_version: int = 1
    groups: list[SuiteGroup]


def average(suites: Mapping[str, RunRate]) -> RunRate | None:
    rates = [suites[name] for name in ORIGINAL_SUITES if name in suites and suites[name].total_num_tasks]
    if len(rates) < len(ORIGINAL_SUITES):
        return None
    shares = [rate.success_rate or 0.0 for rate in rates]
    # Three of the five share their scenes. So the episodes count as those of three suites, which is cautious:
    # with weights of 3/5, 1/5 and 1/5, that is 25/11 times one suite's. Repeats add nothing, which is cautious too.
    scenes = [rate.num_scenes or rate.total_num_tasks for rate in rates]
    mean, episodes = sum(shares) / len(shares), min(scenes) * 25 / 11
    bounds = [rate.possible_range or [share] * 2 for rate, share in zip(rates, shares, strict=True)]
    return RunRate(
        total_num_tasks=sum(rate.total_num_tasks for rate in rates),
        num_success=sum(rate.num_success for rate in rates),
        success_rate=mean,
        ci95=list(wilson_interval(mean * episodes, episodes)),
        num_scenes=sum(scenes) if any(rate.num_scenes for rate in rates) else None,
        possible_range=list(map(fmean, zip(*bounds, strict=True))) if any(r.possible_range for r in rates) else None,
    )
