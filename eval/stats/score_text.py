"""A run's scores as text. Apart from `compare`, whose statistics take half a second to import."""

from collections.abc import Collection, Sequence

from tablehand.agent.models.cost import dollars
from tablehand.eval.stats.summary import Scores

_ROUND_KS = (2, 3, 5, 10, 20, 50)


def range_text(bounds: Sequence[float] | None) -> str:
    return f"{bounds[0]:.1%} to {bounds[1]:.1%}" if bounds else "-"


def shown_ks(counts: Collection[int]) -> list[int]:
    """The k of pass@k that tables show for runs with these repeats. pass@1 is the rate itself."""
    return sorted({*counts, *(k for k in _ROUND_KS if k < max(counts, default=0))})


def cost_text(run: Scores) -> str:
    return "-" if run.cost is None else "at least " * bool(run.uncounted_replies) + dollars(run.cost)
