"""The measures of the spatial benchmarks, with intervals that allow for questions sharing a scene."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tablehand.intervals import wilson_interval

Answer = Mapping[str, Any]

# VSI-Bench's ten tolerances, 50% down to 5%, in the arithmetic of lmms-eval so that scores agree to the last digit.
# It leaves those of 20% and 45% a hair short.
_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)


def relative_accuracy(guess: float, truth: float) -> float:
    """The share of the tolerances that the relative error does not exceed."""
    error = abs(guess - truth) / abs(truth) if truth else float(guess != 0)
    return float(np.mean(error <= _TOLERANCES))


def estimate(scored: Iterable[tuple[object, float]]) -> dict[str, Any] | None:
    """The mean of scores from 0 to 1, each with its scene.

    The interval is Wilson's at the effective sample size: fewer than there are questions if those of a scene agree.
    """
    scenes: defaultdict[object, list[float]] = defaultdict(list)
    for scene, score in scored:
        scenes[scene].append(score)
    if not scenes:
        return None
    count = sum(map(len, scenes.values()))
    mean = sum(map(sum, scenes.values())) / count
    spread = sum((sum(scores) - mean * len(scores)) ** 2 for scores in scenes.values()) / count**2
    variance = spread * len(scenes) / max(len(scenes) - 1, 1)
    # Where all scores are alike, or there is one scene, nothing shows that its questions are independent.
    shows_spread = len(scenes) > 1 and 0 < mean < 1
    effective = min(count, mean * (1 - mean) / max(variance, 1e-12)) if shows_spread else len(scenes)
    return {"value": mean, "ci95": list(wilson_interval(mean * effective, effective)), "count": count}


def measures(answers: Sequence[Answer]) -> dict[str, Any]:
    """A measure is None where no question has its form."""
    choices = [each for each in answers if each["form"] == "choice"]
    numbers = [each for each in answers if each["form"] == "number"]
    chance = sum(1 / len(each["options"]) for each in choices) / len(choices) if choices else None
    adjusted = estimate((each["scene"], each["score"]) for each in choices)
    if adjusted and chance:
        value, *bounds = ((share - chance) / (1 - chance) for share in (adjusted["value"], *adjusted["ci95"]))
        adjusted |= {"value": value, "ci95": bounds}
    return {
        "questions": len(answers),
        "unreadable": sum(each["read"] is None for each in answers),
        "accuracy": estimate((each["scene"], each["score"]) for each in answers if each["form"] != "number"),
        "chance": chance,
        "chance_adjusted": adjusted,
        "circular": estimate((each["scene"], each["circular"]) for each in choices if "circular" in each),
        "relative_accuracy": estimate((each["scene"], each["score"]) for each in numbers),
    }


def summarize(answers: Sequence[Answer], order: Sequence[str]) -> dict[str, Any]:
    """`order` puts capabilities in their usual order, before any others."""
    capabilities: dict[str, list[Answer]] = {name: [] for name in order}
    for answer in answers:
        capabilities.setdefault(answer["capability"], []).append(answer)
    kinds: dict[str, list[Answer]] = {}
    for answer in (each for group in capabilities.values() for each in sorted(group, key=lambda each: each["kind"])):
        kinds.setdefault(answer["kind"], []).append(answer)
    return {
        "scenes": len({answer["scene"] for answer in answers}),
        "all": measures(answers),
        "by_capability": {name: measures(group) for name, group in capabilities.items() if group},
        "by_kind": {name: measures(group) for name, group in kinds.items()},
    }
