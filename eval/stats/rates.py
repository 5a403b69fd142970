"""Success rates with the scene as the unit, so that repeats never pass for more scenes."""

from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from math import comb
from statistics import fmean
from typing import NamedTuple

from tablehand.intervals import wilson_interval
from tablehand.storage.records import Record, omitted_if_none

# A few scenes can look alike by chance. So many imagined ones, each always won or always lost, make up for that.
_IMAGINED_SCENES = 4


class Tally(NamedTuple):
    """The verdicts of one scene."""

    won: int
    played: int

    @property
    def share(self) -> Fraction:
        return Fraction(self.won, self.played)


class Rate(Record):
    """A success rate, with its 95% interval. `num_scenes` is there only if repeats make it less than the episodes."""

    total_num_tasks: int
    num_success: int
    success_rate: float | None
    ci95: list[float]
    num_scenes: int | None = omitted_if_none()


class PassAtK(Record):
    """The chance that at least one of k plays of a scene wins, over the `scenes` that have k verdicts or more."""

    k: int
    scenes: int
    rate: float
    ci95: list[float]


class Repeats(Record):
    """What playing scenes again shows. `count` is the most verdicts that a scene has, and `scenes` have two or more.

    Of those, `flipped` were both won and lost, which grows with `count`. `flip_rate` does not: it is the chance that
    two plays of a scene disagree.
    """

    count: int
    scenes: int
    flipped: int
    flip_rate: float
    pass_at_k: list[PassAtK]


def dispersion(values: Sequence[float]) -> float:
    """The variance of the scenes' values, which lie in -1 to 1, as a share of what it would be if each were whole.

    A scene counts as 1 / dispersion episodes. That is 1 without repeats, or where they always agree.
    """
    mean = fmean(values)
    most = fmean(map(abs, values)) - mean**2
    if all(value in (-1, 0, 1) for value in values):
        return 1.0
    squares = sum((value - mean) ** 2 for value in values)
    return min(1.0, (squares / most + _IMAGINED_SCENES) / (len(values) - 1 + _IMAGINED_SCENES))


def rate_of(scenes: Collection[Tally]) -> Rate:
    """Each scene weighs the same, however many verdicts it has."""
    won, played = sum(scene.won for scene in scenes), sum(scene.played for scene in scenes)
    if played == len(scenes):
        rate, interval = won / played if played else None, list(wilson_interval(won, played))
        return Rate(total_num_tasks=played, num_success=won, success_rate=rate, ci95=interval)
    rate = float(sum(scene.share * count for scene, count in Counter(scenes).items()) / len(scenes))
    interval = _interval([scene.won / scene.played for scene in scenes], played)
    return Rate(total_num_tasks=played, num_success=won, success_rate=rate, ci95=interval, num_scenes=len(scenes))


def repeats_of(scenes: Collection[Tally]) -> Repeats | None:
    if not (again := [scene for scene in scenes if scene.played > 1]):
        return None
    count = max(scene.played for scene in again)
    return Repeats(
        count=count,
        scenes=len(again),
        flipped=sum(0 < won < played for won, played in again),
        flip_rate=fmean(won * (played - won) / comb(played, 2) for won, played in again),
        pass_at_k=[_pass_at(k, [scene for scene in scenes if scene.played >= k]) for k in range(1, count + 1)],
    )


def _pass_at(k: int, scenes: Sequence[Tally]) -> PassAtK:
    # Over all ways to choose k of a scene's plays, which is unbiased where 1 - (1 - rate)^k is not.
    chances = [1 - comb(played - won, k) / comb(played, k) for won, played in scenes]
    interval = _interval(chances, sum(scene.played for scene in scenes) / k)
    return PassAtK(k=k, scenes=len(scenes), rate=fmean(chances), ci95=interval)


def _interval(shares: Sequence[float], most_trials: float) -> list[float]:
    """Wilson's, for the number of independent trials that the scenes are worth."""
    trials = min(len(shares) / dispersion(shares), most_trials)
    return list(wilson_interval(fmean(shares) * trials, trials))
