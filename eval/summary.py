"""The form of `summary.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from tablehand.envs.scene.relations import RELATIONS
from tablehand.envs.tasks import TASKS
from tablehand.eval.record import FORMAT_VERSION, Record, versions
from tablehand.eval.statistics import possible_range, rate

# Two scores mean the same only where these agree.
PROTOCOL = ("source", "rules", "viewpoint")
_MAX_DISTINCT = 16


def summarize(records: Iterable[Record], wanted: Iterable[str], policy: Mapping[str, object]) -> Record:
    """Only episodes with a verdict count in rates and averages. `wanted` has the IDs that the run asks for.

    It follows from the records alone, however many processes wrote them. `policy` stands in until one is played.
    """
    pending = set(wanted)
    wins, by_task, by_relation = (defaultdict[str, list[bool]](list) for _ in range(3))
    counts: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    tokens: Counter[str] = Counter()
    players, libraries, protocols = _Agreement(), _Agreement(), _Agreement()
    for record in records:
        pending.discard(record["id"])
        protocols.add({key: record[key] for key in PROTOCOL})
        exchanges = [each for turn in record["turns"] for each in (turn, *turn["calls"])]
        for exchange, kind in product(exchanges, ("prompt", "completion")):
            if exchange[f"{kind}_tokens"] is not None:
                tokens[kind] += exchange[f"{kind}_tokens"]
        if record["outcome"] != "error":
            players.add(record["policy"])
            libraries.add(record["versions"])
        if record["task_success"] is None:
            counts["errors" if record["outcome"] == "error" else "unjudged"] += 1
            continue
        won, readings = bool(record["task_success"]), [turn["reading"] for turn in record["turns"]]
        for group in wins["all"], by_task[record["task"]], *(by_relation[each] for each in set(record["relations"])):
            group.append(won)
        wins["first_plan"].append(won and len(readings) - readings.count("refused") == 1)
        if record["strict_success"] is not None:
            wins["strict"].append(bool(record["strict_success"]))
        outcomes[record["outcome"]] += 1
        counts.update(readings)
        counts.update(turns=len(readings), steps=record["num_steps"], with_refusal=int("refused" in readings))
        counts.update(cut_off=sum(turn["cut_off"] for turn in record["turns"]))
    judged = len(wins["all"])
    played_by = players.merged() or dict(policy)
    protocol = dict.fromkeys(PROTOCOL) | protocols.merged()
    strict = rate(wins["strict"]) if len(wins["strict"]) == judged else None
    return {
        "format_version": FORMAT_VERSION,
        "policy": played_by,
        **protocol,
        **rate(wins["all"]),
        "possible_range": possible_range(sum(wins["all"]), judged, counts["errors"] + len(pending)),
        "avg_planner_steps": counts["turns"] / judged if judged else None,
        "avg_num_steps": counts["steps"] / judged if judged else None,
        "output_format_error": counts["with_refusal"],
        "num_errors": counts["errors"],
        "num_pending": len(pending),
        "num_unjudged": counts["unjudged"],
        "first_plan": rate(wins["first_plan"]),
        **({"strict": strict} if protocol["rules"] == "original" else {}),
        "by_task": _rates(by_task, TASKS),
        "by_relation": _rates(by_relation, RELATIONS),
        "outcomes": dict(outcomes.most_common()),
        "replies": {key: counts[key] for key in ("strict", "helped", "refused", "cut_off")},
        "tokens": {kind: tokens.get(kind) for kind in ("prompt", "completion")},
        "versions": {**(libraries.merged() or versions()), "weights": played_by.get("weights")},
    }


def _rates(wins: Mapping[str, list[bool]], usual: Iterable[str]) -> Record:
    return {name: rate(wins[name]) for name in dict.fromkeys([*usual, *sorted(wins)]) if name in wins}


class _Agreement:
    """What the episodes say of each key: the one value where they agree, and a list where they do not."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[Any]] = defaultdict(list)

    def add(self, facts: Mapping[str, Any]) -> None:
        for key, value in facts.items():
            if value not in self._values[key] and len(self._values[key]) < _MAX_DISTINCT:
                self._values[key].append(value)

    def merged(self) -> Record:
        merged = {}
        for key, values in self._values.items():
            items = [item for value in values for item in (value if isinstance(value, list) else [value])]
            merged[key] = values[0] if len(values) == 1 else [x for n, x in enumerate(items) if x not in items[:n]]
        return merged
