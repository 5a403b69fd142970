"""Statistics of two runs on the same episodes. Only those that one won and the other lost tell them apart."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.stats import binom, norm

ALPHA, POWER = 0.05, 0.8
MOST_EPISODES = 1_000_000
_Z = float(norm.ppf(1 - ALPHA / 2))


def mcnemar_p(only_a: int, only_b: int) -> float:
    """The exact two-sided test."""
    return min(1.0, 2 * float(binom.cdf(min(only_a, only_b), only_a + only_b, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, least = [0.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = least = max(least, min(1.0, (len(p_values) - rank) * p_values[place]))
    return adjusted


def difference_interval(only_a: int, only_b: int, episodes: int) -> tuple[float, float]:
    """Tango's 95% score interval for B's rate less A's. It keeps its width where the runs always agree."""
    return -_upper_bound(only_b, only_a, episodes), _upper_bound(only_a, only_b, episodes)


def _upper_bound(only_a: int, only_b: int, episodes: int) -> float:
    def excess(difference: float) -> float:
        # The likeliest share of episodes that A alone wins, given this difference, is the root of a quadratic.
        linear = (2 * episodes - only_b + only_a) * difference - only_a - only_b
        discriminant = linear**2 + 8 * episodes * only_a * difference * (1 - difference)
        share = (math.sqrt(max(discriminant, 0)) - linear) / (4 * episodes)
        variance = episodes * (2 * share + difference * (1 - difference))
        return episodes * difference - (only_b - only_a) - _Z * math.sqrt(max(variance, 0))

    # The variance can be 0 at the estimate, which would make that a root too.
    return 1.0 if only_b == episodes else float(brentq(excess, (only_b - only_a + 1e-6) / episodes, 1))


def power(share_a: float, share_b: float, episodes: int) -> float:
    """The chance that the exact test rejects, if these shares of all episodes are won by A alone and by B alone."""
    differing = min(share_a + share_b, 1.0)
    reach = 8 * math.sqrt(episodes * differing * (1 - differing)) + 8
    counts = np.arange(max(1, int(episodes * differing - reach)), min(episodes, int(episodes * differing + reach)) + 1)
    # The most that the weaker run may win of each count.
    quantile = binom.ppf(ALPHA / 2, counts, 0.5)
    most = quantile - (binom.cdf(quantile, counts, 0.5) > ALPHA / 2)
    rejects = sum(binom.cdf(most, counts, share / (share_a + share_b)) for share in (share_a, share_b))
    return float(np.sum(binom.pmf(counts, episodes, differing) * rejects))


def episodes_needed(only_a: int, only_b: int, episodes: int) -> int | None:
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
