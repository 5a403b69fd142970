"""Reasoning traces written by a model, which is not told the answer. Only those that end in it are kept."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tablehand.agent.models.interface import Parts
from tablehand.errors import InputError
from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.asking import Asker
from tablehand.recipe.data.entries import Entry
from tablehand.recipe.data.filter_counts import FilterCounts
from tablehand.recipe.data.traces import with_trace
from tablehand.recipe.images import load_image
from tablehand.recipe.samples import interleave
from tablehand.recipe.scoring.answers import read_choice, read_number
from tablehand.text.thinking import END_THINK, THINK, with_plain_marks

_STEPS = (
    "\nWork it out in steps: find the objects in each image, say how the images relate, place the objects as seen "
    'from above, and then decide. End with a line of its own that starts with "Answer:".'
)
# A length judged by eye is right if it is this close.
_TOLERANCE = 0.1
_PATIENCE = 100


def add_model_traces(entries: Iterable[Entry], teacher: Asker, root: Path, filters: FilterCounts) -> Iterator[Entry]:
    """The questions that the model got right, with its trace. Entries with no answer pass through."""
    waiting: list[Entry] = []

    def questions() -> Iterator[tuple[str, Entry]]:
        for entry in entries:
            if entry.answer is None:
                waiting.append(entry)
            else:
                yield entry.id, entry

    def parts(entry: Entry) -> Parts:
        return interleave(entry.conversations[0].value + _STEPS, (load_image(root / n) for n in entry.image))

    wrong_in_a_row = 0
    for entry, reply in teacher.replies(questions(), parts):
        trace = "" if reply.cut_off else _trace(reply.text)
        wrong_in_a_row += 1
        if filters.passes("trace ended wrongly", bool(trace) and _is_right(reply.text, entry)):
            wrong_in_a_row = 0
            question, answer = entry.conversations
            yield entry.with_changes(
                conversations=[question, answer.with_changes(value=with_trace(trace, answer.value))]
            )
        if wrong_in_a_row == _PATIENCE:
            raise InputError(
                f"{_PATIENCE} replies in a row had no reasoning or no right answer. "
                "Choose a stronger model, or raise model.max_tokens."
            )
        while waiting:
            yield waiting.pop(0)
    yield from waiting


def _trace(reply: str) -> str:
    """The reasoning in a reply: all but the last line, which has the answer."""
    return with_plain_marks(reply).replace(THINK, "").replace(END_THINK, "\n").strip().rpartition("\n")[0].strip()


def _is_right(reply: str, entry: Entry) -> bool:
    ending = reply.strip().rpartition("\n")[2]
    if entry.options:
        return read_choice(ending, entry.options) == LETTERS.index(str(entry.answer))
    number, length = read_number(ending, "cm"), float(entry.answer or 0)
    return number is not None and abs(number - length) <= _TOLERANCE * length
