"""Statistics of two runs on the same scenes. Only those on which one did better than the other tell them apart."""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use. They take half a second, and one run alone needs none.

from tablehand.eval.stats.rates import Tally, dispersion

ALPHA, POWER = 0.05, 0.8
MOST_EPISODES = 1_000_000
# With fewer, p cannot fall below ALPHA.
_FEWEST_SCENES = 6
_Z = float(scipy.special.ndtri(1 - ALPHA / 2))
# Differences are rounded to this many steps where theirs are finer, as between runs that were stopped halfway.
_MOST_STEPS = 420

# Each scene's verdicts in A and in B.
Scenes = Sequence[tuple[Tally, Tally]]


class PairedTest(NamedTuple):
    difference: float
    ci95: list[float]
    p_value: float


def paired_test(scenes: Scenes) -> PairedTest:
    """Without repeats, it is Tango's interval and McNemar's p."""
    only_a, only_b, spread = _leads(scenes)
    interval = difference_interval(only_a / spread, only_b / spread, len(scenes) / spread)
    p_value = sign_flip_p([b.share - a.share for a, b in scenes])
    if variance := _variance_if_uneven(scenes):
        p_value = max(p_value, 2 * float(scipy.stats.norm.sf(abs(only_b - only_a) / math.sqrt(variance))))
    return PairedTest((only_b - only_a) / len(scenes), list(interval), p_value)


def scenes_needed(scenes: Scenes) -> int | None:
    """As `episodes_needed`, for scenes with as many repeats as these."""
    only_a, only_b, spread = _leads(scenes)
    needed = episodes_needed(only_a, only_b, len(scenes))
    return needed and max(math.ceil(needed * spread), _FEWEST_SCENES)


def _leads(scenes: Scenes) -> tuple[float, float, float]:
    """The sums of A's leads in a scene's share of wins and of B's, and the dispersion of the differences."""
    counts = [(b.share - a.share, count) for (a, b), count in Counter(scenes).items()]
    only_a = float(sum(-lead * count for lead, count in counts if lead < 0))
    only_b = float(sum(lead * count for lead, count in counts if lead > 0))
    spread = dispersion([float(lead) for lead, count in counts for _ in range(count)])
    least = _variance_if_uneven(scenes) / (only_a + only_b) if only_a or only_b else 0
    return only_a, only_b, min(max(spread, least), 1)


def _variance_if_uneven(scenes: Scenes) -> float:
    """That of the summed differences if each scene's verdicts were dealt out again, or 0 where the repeats are equal.

    Where they are not, the differences are skewed: a good run with one play often loses nothing, and so leads one with
    five by many small steps. Their own spread then understates chance, and this is a floor for it.
    """
    if all(a.played == b.played for a, b in scenes):
        return 0.0
    pooled = ((a.won + b.won, a.played + b.played, a.played * b.played) for a, b in scenes)
    return sum(won * (played - won) / (pairs * (played - 1)) for won, played, pairs in pooled)


def sign_flip_p(differences: Sequence[Fraction]) -> float:
    """The exact two-sided permutation test: the chance of such a sum, if each scene could have gone to either run."""
    steps = min(math.lcm(*(difference.denominator for difference in differences)), _MOST_STEPS)
    whole = [size for difference in differences if (size := round(difference * steps))]
    sizes = Counter(map(abs, whole))
    if len(sizes) < 2:
        return mcnemar_p(sum(lead < 0 for lead in whole), sum(lead > 0 for lead in whole))
    # The chances of each sum of the sizes that go to one run.
    chances = np.ones(1)
    for size, count in sizes.items():
        of_size = np.zeros(size * count + 1)
        of_size[::size] = scipy.stats.binom.pmf(np.arange(count + 1), count, 0.5)
        chances = scipy.signal.convolve(chances, of_size)
    lesser = min(sum(lead for lead in whole if lead > 0), -sum(lead for lead in whole if lead < 0))
    return min(1.0, 2 * max(float(chances[: lesser + 1].sum()), 0.5 ** len(whole)))


def mcnemar_p(only_a: int, only_b: int) -> float:
    """The exact two-sided test."""
    return min(1.0, 2 * float(scipy.stats.binom.cdf(min(only_a, only_b), only_a + only_b, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, least = [0.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = least = max(least, min(1.0, (len(p_values) - rank) * p_values[place]))
    return adjusted


def difference_interval(only_a: float, only_b: float, episodes: float) -> tuple[float, float]:
    """Tango's 95% score interval for B's rate less A's. It keeps its width where the runs always agree."""
    return -_upper_bound(only_b, only_a, episodes), _upper_bound(only_a, only_b, episodes)


def _upper_bound(only_a: float, only_b: float, episodes: float) -> float:
    def excess(difference: float) -> float:
        # The likeliest share of episodes that A alone wins, given this difference, is the root of a quadratic.
        linear = (2 * episodes - only_b + only_a) * difference - only_a - only_b
        discriminant = linear**2 + 8 * episodes * only_a * difference * (1 - difference)
        share = (math.sqrt(max(discriminant, 0)) - linear) / (4 * episodes)
        variance = episodes * (2 * share + difference * (1 - difference))
        return episodes * difference - (only_b - only_a) - _Z * math.sqrt(max(variance, 0))

    if only_b == episodes:
        return 1.0
    # The variance can be 0 at the estimate, which would make that a root too.
    return float(scipy.optimize.brentq(excess, (only_b - only_a + 1e-6) / episodes, 1))


def power(share_a: float, share_b: float, episodes: int) -> float:
    """The chance that the exact test rejects, if these shares of all episodes are won by A alone and by B alone."""
    binom, differing = scipy.stats.binom, min(share_a + share_b, 1.0)
    reach = 8 * math.sqrt(episodes * differing * (1 - differing)) + 8
    counts = np.arange(max(1, int(episodes * differing - reach)), min(episodes, int(episodes * differing + reach)) + 1)
    # The most that the weaker run may win of each count.
    quantile = binom.ppf(ALPHA / 2, counts, 0.5)
    most = quantile - (binom.cdf(quantile, counts, 0.5) > ALPHA / 2)
    rejects = sum(binom.cdf(most, counts, share / (share_a + share_b)) for share in (share_a, share_b))
    return float(np.sum(binom.pmf(counts, episodes, differing) * rejects))


def episodes_needed(only_a: float, only_b: float, episodes: int) -> int | None:
    """The sample size for `POWER`, if the runs truly disagree as here. None if it is over `MOST_EPISODES`."""
    if only_a == only_b:
        return None
    too_few, enough = 0, 8
    while power(only_a / episodes, only_b / episodes, enough) < POWER:
        if enough == MOST_EPISODES:
            return None
        too_few, enough = enough, min(2 * enough, MOST_EPISODES)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if power(only_a / episodes, only_b / episodes, middle) < POWER:
            too_few = middle
        else:
            enough = middle
    return enough
