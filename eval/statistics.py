"""Success rates with their intervals."""

from collections.abc import Sequence
from typing import Any

from tablehand.intervals import wilson_interval


def rate(wins: Sequence[bool]) -> dict[str, Any]:
    return {
        "total_num_tasks": len(wins),
        "num_success": sum(wins),
        "success_rate": sum(wins) / len(wins) if wins else None,
        "ci95": list(wilson_interval(sum(wins), len(wins))),
    }


def possible_range(won: int, judged: int, missing: int) -> list[float] | None:
    """The rate if every missing episode were lost, and if every one were won. None where none is missing."""
    return [won / (judged + missing), (won + missing) / (judged + missing)] if missing else None
