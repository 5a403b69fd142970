"""The measures of the spatial benchmarks, with intervals that allow for questions sharing a scene."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from tablehand.intervals import wilson_interval
from tablehand.storage.records import Record, omitted_if_none

# VSI-Bench's ten tolerances, 50% down to 5%, in the arithmetic of lmms-eval so that scores agree to the last digit.
# It leaves those of 20% and 45% a hair short.
_TOLERANCES = 1 - np.linspace(0.5, 0.95, 10)


class Answer(Record):
    """A line of `answers.jsonl`: one question, its reply and its score."""

    line: int
    id: str
    capability: str
    kind: str
    scene: str
    prompt: str
    form: str
    options: tuple[str, ...]
    answer: str | float
    reply: str
    cut_off: bool
    stopped_by: str | None
    read: str | float | None
    score: float
    has_scene: bool | None = omitted_if_none()
    rotated_replies: list[str] | None = omitted_if_none()
    circular: float | None = omitted_if_none()


class Estimate(Record):
    value: float
    ci95: list[float]
    count: int


class Measures(Record):
    """The scores of a group of questions. A measure is None where no question has its form."""

    questions: int
    unreadable: int
    accuracy: Estimate | None
    chance: float | None
    chance_adjusted: Estimate | None
    circular: Estimate | None
    relative_accuracy: Estimate | None


def relative_accuracy(guess: float, truth: float) -> float:
    """The share of the tolerances that the relative error does not exceed."""
    error = abs(guess - truth) / abs(truth) if truth else float(guess != 0)
    return float(np.mean(error <= _TOLERANCES))


def estimate(scored: Iterable[tuple[object, float]], weights: Iterable[float] | None = None) -> Estimate | None:
    """The mean of scores from 0 to 1, each with its scene, and with its weight if they count differently.

    The interval is Wilson's at the effective sample size: fewer than there are questions if those of a scene agree.
    """
    sums, sizes, squares, count = defaultdict[object, float](float), defaultdict[object, float](float), 0.0, 0
    for (scene, score), weight in zip(scored, repeat(1.0) if weights is None else weights, strict=False):
        sums[scene] += weight * score
        sizes[scene] += weight
        squares, count = squares + weight**2, count + 1
    if not count:
        return None
    total = sum(sizes.values())
    mean = sum(sums.values()) / total
    spread = sum((sums[scene] - mean * size) ** 2 for scene, size in sizes.items()) / total**2
    variance = spread * len(sizes) / max(len(sizes) - 1, 1)
    # Where all scores are alike, or there is one scene, nothing shows that its questions are independent.
    shows_spread = len(sizes) > 1 and 0 < mean < 1
    # Unequal weights alone lower the sample size to Kish's.
    effective = min(total**2 / squares, mean * (1 - mean) / max(variance, 1e-12) if shows_spread else len(sizes))
    return Estimate(value=mean, ci95=list(wilson_interval(mean * effective, effective)), count=count)


def measures(answers: Sequence[Answer]) -> Measures:
    choices = [answer for answer in answers if answer.form == "choice"]
    chance = sum(1 / len(answer.options) for answer in choices) / len(choices) if choices else None
    adjusted = estimate((answer.scene, answer.score) for answer in choices)
    if adjusted and chance:
        adjusted.value, *adjusted.ci95 = ((share - chance) / (1 - chance) for share in (adjusted.value, *adjusted.ci95))
    return Measures(
        questions=len(answers),
        unreadable=sum(answer.read is None for answer in answers),
        accuracy=estimate((answer.scene, answer.score) for answer in answers if answer.form != "number"),
        chance=chance,
        chance_adjusted=adjusted,
        circular=estimate((answer.scene, answer.circular) for answer in choices if answer.circular is not None),
        relative_accuracy=estimate((answer.scene, answer.score) for answer in answers if answer.form == "number"),
    )


def measures_by(field: str, answers: Iterable[Answer]) -> dict[str, Measures]:
    """The measures for each value of a field, in the order in which those first come."""
    groups: defaultdict[str, list[Answer]] = defaultdict(list)
    for answer in answers:
        groups[getattr(answer, field)].append(answer)
    return {name: measures(group) for name, group in groups.items()}
