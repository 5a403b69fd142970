"""Errors that a user can act on. Their messages name the cause and the fix, and are shown without a traceback."""

import difflib
import reprlib
from collections.abc import Iterable

# The start of the note on an exception in a user's agent. Whatever its type, it is shown with its traceback.
RAISED_BY_AGENT = "Raised by the agent"


class TablehandError(Exception):
    """Something outside the model's control stopped the work."""


class InputError(TablehandError, ValueError):
    """A setting or a file is wrong."""


def unknown(what: str, value: object, choices: Iterable[str]) -> InputError:
    choices = list(choices)
    close = difflib.get_close_matches(str(value)[:80], choices, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return InputError(f"Unknown {what} {reprlib.repr(value)}.{hint} Choose from: {', '.join(choices)}.")


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low} and {high}, not {reprlib.repr(value)}.")


def is_agents(error: BaseException) -> bool:
    return any(note.startswith(RAISED_BY_AGENT) for note in getattr(error, "__notes__", ()))
