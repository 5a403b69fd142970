"""Success rates with their intervals."""

from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which keeps its width at 0 of n and at n of n."""
    if trials == 0:
        return 0.0, 1.0
    low, high = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def rate(wins: Sequence[bool]) -> dict[str, Any]:
    return {
        "total_num_tasks": len(wins),
        "num_success": sum(wins),
        "success_rate": sum(wins) / len(wins) if wins else None,
        "ci95": list(wilson_interval(sum(wins), len(wins))),
    }
