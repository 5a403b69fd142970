"""Reasoning traces written by a model, which is not told the answer. Only those that end in it are kept."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tablehand.errors import InputError
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.asking import Interview, Parts
from tablehand.recipe.data.tally import Tally
from tablehand.recipe.images import load_image
from tablehand.recipe.samples import interleave
from tablehand.recipe.scoring.answers import read_choice, read_number
from tablehand.thinking import END_THINK, THINK, with_plain_marks

Entry = dict[str, Any]

_STEPS = (
    "\nWork it out in steps: find the objects in each image, say how the images relate, place the objects as seen "
    'from above, and then decide. End with a line of its own that starts with "Answer:".'
)
# A length judged by eye is right if it is this close.
_TOLERANCE = 0.1
_PATIENCE = 100


def with_trace(trace: str, answer: str) -> str:
    return f"<think>\n{trace}\n</think>\n{answer}"


def taught(entries: Iterable[Entry], interview: Interview, root: Path, tally: Tally) -> Iterator[Entry]:
    """The questions that the model got right, with its trace. Demonstrations and drills pass through."""
    waiting: list[Entry] = []

    def questions() -> Iterator[tuple[str, Entry]]:
        for entry in entries:
            if "answer" not in entry:
                waiting.append(entry)
            else:
                yield entry["id"], entry

    def parts(entry: Entry) -> Parts:
        return interleave(entry["conversations"][0]["value"] + _STEPS, (load_image(root / n) for n in entry["image"]))

    wrong_in_a_row = 0
    for entry, reply in interview.replies(questions(), parts):
        trace = "" if reply.cut_off else _trace(reply.text)
        wrong_in_a_row += 1
        if tally.passes("trace ended wrongly", bool(trace) and _is_right(reply.text, entry)):
            wrong_in_a_row = 0
            question, answer = entry["conversations"]
            yield {**entry, "conversations": [question, {**answer, "value": with_trace(trace, answer["value"])}]}
        if wrong_in_a_row == _PATIENCE:
            raise InputError(
                f"{_PATIENCE} replies in a row had no reasoning or no right answer. "
                "Choose a stronger model, or raise model.max_tokens."
            )
        while waiting:
            yield waiting.pop(0)
    yield from waiting


def _trace(reply: str) -> str:
    """All but the last line, which has the answer."""
    return with_plain_marks(reply).replace(THINK, "").replace(END_THINK, "\n").strip().rpartition("\n")[0].strip()


def _is_right(reply: str, entry: Entry) -> bool:
    ending = reply.strip().rpartition("\n")[2]
    if "options" in entry:
        return read_choice(ending, entry["options"]) == LETTERS.index(entry["answer"])
    number = read_number(ending, "cm")
    return number is not None and bool(abs(number - entry["answer"]) <= _TOLERANCE * entry["answer"])
