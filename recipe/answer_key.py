"""A sample's options and its right answer, in the forms that question files give them."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from tablehand.errors import InputError
from tablehand.recipe.words import normalised, plain

LETTERS = ascii_uppercase
_FULL_WIDTH_SHIFT = 0xFEE0


def marker(letter: str) -> str:
    """The pattern of what stands before an option: A. A) (A) [A] A: or A - , in ordinary or full-width characters."""
    either = f"[{letter}{chr(ord(letter) + _FULL_WIDTH_SHIFT)}]"
    closing = r"(?:[)\]\uff09][.:]?|[:\uff1a\uff0e、]|\.(?![A-Za-z]\.)|[^\S\n]+[-\u2013\u2014](?=\s))"
    return rf"(?:\*\*)?(?:[(\[\uff08]|(?<![A-Za-z0-9'\u2019])){either}{closing}(?:\*\*)?\s*"


def answer_key(entry: Mapping[str, object]) -> tuple[tuple[str, ...], str | float | None]:
    """The options without their letters, and the answer, which is a letter where there are options."""
    options = _options(_first_given(entry, "options", "choices"))
    answer = _first_given(entry, "answer", "gt", "ground_truth")
    if type(answer) not in (str, int, float, type(None)):
        raise InputError("answer must be text or a number.")
    if isinstance(answer, int | float) and not abs(answer) < 1e100:
        raise InputError("answer must be a finite number.")
    if answer is None or not options:
        return options, answer
    if (index := option_named(answer, options)) is None:
        raise InputError(f"answer must be a letter from A to {LETTERS[len(options) - 1]}, or the text of one option.")
    return options, LETTERS[index]


def option_named(answer: str | float, options: Sequence[str]) -> int | None:
    """The index of the option named by its letter, its text or both. A number is no index: files count from 0 or 1."""
    text = plain(answer).strip() if isinstance(answer, str) else _as_text(answer)
    letters, words = LETTERS[: len(options)].lower(), normalised(text)
    texts = [normalised(option) for option in options]
    for matches in (
        [text.strip("()[].:* ").lower() == letter for letter in letters],
        [text == plain(option) for option in options],
        [words == option for option in texts],
        [words in (f"{letter} {option}", f"{option} {letter}") for letter, option in zip(letters, texts, strict=True)],
    ):
        if matches.count(True) == 1:
            return matches.index(True)
    return None


def _first_given(entry: Mapping[str, object], *keys: str) -> Any:
    """The first of these keys' values that is not empty, as the blank cells of a table saved as JSON are."""
    return next((entry[key] for key in keys if entry.get(key) not in (None, "", [], {})), None)


def _options(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, dict):
        by_letter = {normalised(key): option for key, option in value.items()}
        value = [by_letter.get(letter) for letter in LETTERS[: len(value)].lower()]
    if not (isinstance(value, list) and 2 <= len(value) <= len(LETTERS)):
        raise InputError(f"options must be a list of 2 to {len(LETTERS)} texts.")
    texts = [_as_text(option) for option in value if type(option) in (str, int, float)]
    if len(texts) < len(value) or not all(texts):
        raise InputError("each option must be a text, in a list or under its letter.")
    # Only if every one has its letter: "A. Smith" may be a name.
    bare = [re.fullmatch(f"(?is){marker(letter)}(.+)", text) for letter, text in zip(LETTERS, texts, strict=False)]
    return tuple(found[1] for found in bare if found) if all(bare) else tuple(texts)


def _as_text(value: str | float) -> str:
    """An option as text. A column of numbers saves 3 as 3.0."""
    return value.strip() if isinstance(value, str) else str(value).removesuffix(".0")
