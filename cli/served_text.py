"""What `eval` and `qa` print of a model's servers, and of its cost."""

from collections.abc import Sequence

from tablehand.agent.models.cost import dollars
from tablehand.agent.models.training_record import ModelInfo
from tablehand.text.escaping import one_line
from tablehand.text.terminal import say


def say_servers(model: ModelInfo) -> None:
    """Say where the replies did not all come from one model on one server, or under the settings that were given."""
    for key, heading, fewest in (
        ("server", "The replies came from different servers", 2),
        ("served_as", "The server gave the model different names", 2),
        ("refused_parameters", "The server did not take", 1),
    ):
        if isinstance(values := model.get(key), list) and len(values) >= fewest:
            say(f"{heading}: {one_line(', '.join(map(str, values)), 400)}.")


def say_cost(cost: float | None, uncounted: int | None, unanswered_cost: float | None) -> None:
    if cost is None:
        return
    lacking = f" Replies with no count of their tokens: {uncounted}." if uncounted else ""
    say(f"Cost: {'at least ' if uncounted else ''}{dollars(cost)}.{lacking}")
    if unanswered_cost:
        estimate = dollars(unanswered_cost)
        say(f"Requests that timed out or were interrupted may have been billed. They count {estimate} toward max_cost.")


def say_total_cost(runs: Sequence[tuple[float | None, int | None]]) -> None:
    """The sum over a sweep. Each run is its cost, and its number of replies with no count."""
    if len(costs := [cost for cost, _ in runs if cost is not None]) > 1:
        at_least = "at least " if any(uncounted for _, uncounted in runs) else ""
        say(f"\nThe {len(costs)} runs have cost {at_least}{dollars(sum(costs))} in all.")
