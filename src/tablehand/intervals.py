"""The interval of a rate."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    """The 95% Wilson score interval, which keeps its width at 0 of n and at n of n."""
    if trials == 0:
        return 0.0, 1.0
    # Written out, because importing scipy.stats would add half a second to every command.
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    half = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - half if successes else 0.0, centre + half if successes < trials else 1.0
