"""The form of `summary.json`."""

import platform
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from importlib.metadata import version

from tablehand.envs.relations import RELATIONS
from tablehand.envs.tasks import TASKS
from tablehand.eval.record import FORMAT_VERSION, Record
from tablehand.eval.statistics import rate

_PACKAGES = ("tablehand", "pybullet", "numpy", "scipy", "shapely", "pillow", "torch", "transformers", "openai")


def summarize(records: Iterable[Record], wanted: Iterable[str], policy: Mapping[str, object]) -> Record:
    """Only episodes with a verdict count in rates and averages. `wanted` has the IDs that the run asks for."""
    pending = set(wanted)
    wins: defaultdict[str, list[bool]] = defaultdict(list)
    counts: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    for record in records:
        pending.discard(record["id"])
        if record["task_success"] is None:
            counts["errors" if record["outcome"] == "error" else "unjudged"] += 1
            continue
        won, readings = bool(record["task_success"]), [turn["reading"] for turn in record["turns"]]
        for group in {"all", record["task"], *record["relations"]}:
            wins[group].append(won)
        wins["first_plan"].append(won and len(readings) - readings.count("refused") == 1)
        outcomes[record["outcome"]] += 1
        counts.update(readings)
        counts.update(turns=len(readings), steps=record["num_steps"], with_refusal=int("refused" in readings))
        counts.update(cut_off=sum(turn["cut_off"] for turn in record["turns"]))
    judged = len(wins["all"])
    return {
        "format_version": FORMAT_VERSION,
        "policy": dict(policy),
        **rate(wins["all"]),
        "avg_planner_steps": counts["turns"] / judged if judged else None,
        "avg_num_steps": counts["steps"] / judged if judged else None,
        "output_format_error": counts["with_refusal"],
        "num_errors": counts["errors"],
        "num_pending": len(pending),
        "num_unjudged": counts["unjudged"],
        "first_plan": rate(wins["first_plan"]),
        "by_task": {task: rate(wins[task]) for task in TASKS if task in wins},
        "by_relation": {relation: rate(wins[relation]) for relation in RELATIONS if relation in wins},
        "outcomes": dict(outcomes.most_common()),
        "replies": {key: counts[key] for key in ("strict", "helped", "refused", "cut_off")},
        "versions": {
            **{package: version(package) for package in _PACKAGES},
            "python": platform.python_version(),
            "weights": policy.get("weights"),
        },
    }
