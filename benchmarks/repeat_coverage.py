"""How often the intervals of runs with repeats hold the truth, and the paired test finds what is not there.

python benchmarks/repeat_coverage.py [STUDIES]

Each scene has its own chance of a win, drawn from a beta distribution with a given mean and correlation of repeats.
"""

import sys
from collections.abc import Iterator
from itertools import product
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from tablehand.eval.stats.paired import ALPHA, paired_test
from tablehand.eval.stats.rates import Tally, rate_of, repeats_of
from tablehand.intervals import wilson_interval
from tablehand.text.tables import as_markdown

SCENES, RATES, CORRELATIONS = (12, 48, 192), (0.1, 0.5, 0.8, 0.95), (0.05, 0.5, 0.9)


def chances(rng: np.random.Generator, shape: tuple[int, int], rate: float, correlation: float) -> NDArray[np.float64]:
    weight = 1 / correlation - 1
    return rng.beta(rate * weight, (1 - rate) * weight, shape)


def coverage(studies: int, scenes: int, rate: float, correlation: float, repeats: int) -> dict[str, float]:
    """The share of studies whose interval holds the true rate or pass@2, and the same if episodes were the unit."""
    rng, held = np.random.default_rng([scenes, repeats]), []
    # One less the mean square of a scene's chance of a loss.
    pass_at_2 = 1 - (1 - rate) ** 2 - correlation * rate * (1 - rate)
    for wins in rng.binomial(repeats, chances(rng, (studies, scenes), rate, correlation)).tolist():
        tallies = [Tally(won, repeats) for won in wins]
        repeated = repeats_of(tallies)
        assert repeated
        found = rate_of(tallies).ci95, repeated.pass_at_k[1].ci95, wilson_interval(sum(wins), scenes * repeats)
        held.append([low <= true <= high for (low, high), true in zip(found, (rate, pass_at_2, rate), strict=True)])
    return dict(zip(("rate", "pass@2", "by episode"), np.mean(held, axis=0).tolist(), strict=True))


def paired(
    studies: int, scenes: int, rate: float, correlation: float, repeats: tuple[int, int], gain: float = 0
) -> dict[str, float]:
    """The share of studies with p below ALPHA, and of those whose interval holds the true difference.

    B has A's chance on half of the scenes, and one of its own on the others. Then it wins `gain` of what it would lose.
    """
    rng, found = np.random.default_rng([scenes, *repeats]), []
    first, other = (chances(rng, (studies, scenes), rate, correlation) for _ in range(2))
    second = np.where(rng.random(first.shape) < 0.5, first, other)
    a, b = rng.binomial(repeats[0], first), rng.binomial(repeats[1], second + gain * (1 - second))
    for wins in np.stack([a, b], axis=-1).tolist():
        test = paired_test([(Tally(x, repeats[0]), Tally(y, repeats[1])) for x, y in wins])
        found.append([test.p_value < ALPHA, test.ci95[0] <= gain * (1 - rate) <= test.ci95[1]])
    return dict(zip(("rejected", "difference"), np.mean(found, axis=0).tolist(), strict=True))


def _rows(studies: int) -> Iterator[list[str]]:
    grid = list(product(SCENES, RATES, CORRELATIONS))
    for repeats in 2, 5, 10:
        found = [coverage(studies, *each, repeats) for each in grid]
        yield from (_row(f"Coverage: {key}", str(repeats), [each[key] for each in found]) for key in found[0])
    for pair in (1, 1), (2, 2), (5, 5), (1, 5):
        named = "{} and {}".format(*pair)
        same, apart = ([paired(studies, *each, pair, gain) for each in grid] for gain in (0, 0.3))
        yield _row("Coverage: difference", named, [each["difference"] for each in same + apart])
        yield _row("False positives", named, [each["rejected"] for each in same])


def _row(what: str, repeats: str, shares: list[float]) -> list[str]:
    return [what, repeats, *(f"{each:.1%}" for each in (min(shares), fmean(shares), max(shares)))]


if __name__ == "__main__":
    print(as_markdown(["", "Repeats", "Least", "Mean", "Most"], _rows(int(sys.argv[1]) if sys.argv[1:] else 1000)))
