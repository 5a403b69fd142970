"""What the cells of a benchmark's row hold: lists, options and the answer."""

import ast
import json
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tablehand.errors import InputError
from tablehand.recipe.answer_key import LETTERS, answer_key, marker, option_named
from tablehand.recipe.samples import MAX_IMAGES
from tablehand.recipe.scoring.options import listed_options
from tablehand.text.escaping import one_line

Cells = Mapping[str, str]

ANSWER_COLUMNS = ("answer", "ground_truth", "gt_answer")
# What pandas and spreadsheets write for a missing value.
_EMPTY = frozenset(("", "nan", "NaN", "<NA>", "#N/A", "[]"))
# Other programs write these for one. But they are also what a person writes as an option.
_WORDS_FOR_NOTHING = frozenset(("None", "null", "NULL", "NA", "N/A", "n/a"))
_MISSING = _EMPTY | _WORDS_FOR_NOTHING
_ITEM = re.compile(r"""\s*('(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[^\s,'"\[\]][^,'"\[\]]*+)\s*,?\s*""", re.DOTALL)


def first_given(cells: Cells, *columns: str) -> str:
    return next((cells[name] for name in columns if cells.get(name, "") not in _MISSING), "")


def as_list(cell: str) -> list[str]:
    """The items of a list as Python, JSON or NumPy prints it. Any other text is one item."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return [cell] if cell else []
    items, end = list[str](), 1
    while end < len(cell) - 1:
        if not (found := _ITEM.match(cell, end, len(cell) - 1)):
            raise InputError(f"{one_line(cell[:200], 60)} is not a list of texts, as in ['a', 'b'].")
        if len(items) == MAX_IMAGES:
            raise InputError(f"a list has more than the limit of {MAX_IMAGES} items.")
        items.append(_unquoted(found[1]).strip())
        end = found.end()
    return items


def answer_in(cells: Cells) -> str:
    if answer := next(filter(None, (cells.get(name) for name in ANSWER_COLUMNS)), None):
        return answer
    raise InputError("it has no answer. A split whose answers are withheld cannot be scored here.")


def options_in(cells: Cells) -> tuple[str, ...]:
    """The options without their letters: from the columns A, B and so on, from a list, or from the question's text."""
    texts = _option_columns(cells)
    if not texts:
        given = first_given(cells, "candidates", "options", "choices")
        texts = as_list(given)
        if len(texts) < 2 and (listing := listed_options("".join(texts) or cells["question"])):
            return listing.options
    # An empty one keeps its place, so that the answer's letter stays right.
    return answer_key({"options": [text or "(blank)" for text in texts]})[0]


def has_restored_option(cells: Cells) -> bool:
    """Whether the last option is one that earlier releases hid: a word such as None, where it is not the answer."""
    texts = _option_columns(cells)
    return bool(texts) and texts[-1] in _WORDS_FOR_NOTHING and LETTERS[len(texts) - 1] != answer_in(cells)


def right_option(answer: str, options: Sequence[str]) -> int:
    """The index of the option that an answer names. In `B. left` the letter decides, as it does in EASI."""
    index = option_named(answer.removesuffix(".0"), options)
    by_letter = (n for n, letter in enumerate(LETTERS[: len(options)]) if re.match(marker(letter), answer))
    if index is None and (index := next(by_letter, None)) is None:
        last = LETTERS[len(options) - 1]
        raise InputError(
            f"its answer {one_line(answer, 40)} is no letter from A to {last}, and no option's text. "
            "At the end of the options, an empty cell, nan or a repeated None is not an option."
        )
    return index


def _option_columns(cells: Cells) -> list[str]:
    """The columns A, B and so on, without the padding of a short row. The answer has no say, or it would show."""
    texts = [cells.get(letter, "") for letter in LETTERS]
    count = len(texts)
    while count and texts[count - 1] in _MISSING:
        count -= 1
    # A word such as None is an option, unless it follows a gap or fills several cells.
    while count < len(texts) and texts[count] in _WORDS_FOR_NOTHING and texts[count] not in texts[count + 1 :]:
        count += 1
    return [] if count == 1 and texts[0] in _MISSING else texts[:count]


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" in item:
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
                # Half of an escaped pair would stop the tokenizer.
                return str(parse(item)).encode(errors="replace").decode()
    return item[1:-1]
