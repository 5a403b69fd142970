"""The form of `suites.json`: each suite's rate, and the average that EmbodiedBench reports."""

from collections.abc import Mapping
from statistics import fmean

from tablehand.envs.suites.suite import ORIGINAL_SUITES
from tablehand.eval.record import Record
from tablehand.intervals import wilson_interval

FORMAT_VERSION = 1
_RATE = ("total_num_tasks", "num_success", "success_rate", "ci95", "possible_range")


def suite_table(groups: Mapping[str, Mapping[str, Record]]) -> Record:
    """Each group has the summaries of runs that differ only in their suite."""
    return {
        "format_version": FORMAT_VERSION,
        "groups": [
            {
                "name": name,
                "suites": {suite: {key: summary.get(key) for key in _RATE} for suite, summary in summaries.items()},
                "average": _average([summaries.get(suite, {}) for suite in ORIGINAL_SUITES]),
            }
            for name, summaries in groups.items()
        ],
    }


def _average(summaries: list[Record]) -> Record | None:
    if not all(each.get("total_num_tasks") for each in summaries):
        return None
    mean = sum(each["success_rate"] for each in summaries) / len(summaries)
    # Three of the five share their scenes. So the episodes count as those of three suites, which is cautious:
    # with weights of 3/5, 1/5 and 1/5, that is 25/11 times one suite's.
    episodes = min(each["total_num_tasks"] for each in summaries) * 25 / 11
    totals = {key: sum(each[key] for each in summaries) for key in _RATE[:2]}
    ranges = [each.get("possible_range") for each in summaries]
    bounds = [own or [each["success_rate"]] * 2 for own, each in zip(ranges, summaries, strict=True)]
    return {
        **totals,
        "success_rate": mean,
        "ci95": list(wilson_interval(mean * episodes, episodes)),
        "possible_range": [fmean(side) for side in zip(*bounds, strict=True)] if any(ranges) else None,
    }
