"""The two sets of rules, and the wrong placement that sets them apart."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

# Under the first, a wrong placement loses the episode. Under the second, it can be undone.
RULES = ("strict", "original")
# Raise it with any change that can give the same actions another verdict, and the runs' FORMAT_VERSION with it.
JUDGE_VERSION = 2


@dataclass(frozen=True)
class WrongPlacement:
    """A mistake: after the action `step`, from 1, the object `move` was in or on `to`, or had wiped it.

    With a `cause`, the object instead broke a rule of its task on the way to `to`. The task defines that cause.
    """

    step: int
    move: int
    to: int
    cause: Annotated[str | None, Field(exclude_if=lambda value: value is None)] = None
