"""Reading the answer out of a reply. Nothing is guessed: a reply that gives two answers has none."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from tablehand.recipe.scoring.mentions import with_letters_in_prose, with_mentions
from tablehand.recipe.scoring.number_choice import answered_number
from tablehand.recipe.scoring.number_mentions import Wanted
from tablehand.recipe.scoring.option_choice import (
    MENTION,
    NO_OPTION,
    chosen_options,
    is_bare,
    opening_choice,
    without_listed_options,
)
from tablehand.recipe.scoring.quantities import QUANTITY, as_quantity, with_plain_maths
from tablehand.recipe.scoring.topic import request_in, topic_of
from tablehand.recipe.words import plain
from tablehand.text.thinking import may_be_thinking, without_thinking

T = TypeVar("T")

_GLM_BOX = re.compile(r"<\|begin_of_box\|>(.{0,2000}?)<\|end_of_box\|>", re.DOTALL)
_TAGGED = re.compile(
    r"<answer>((?:(?!<answer>).){0,2000}?)</answer>|\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){0,2000})\}", re.I | re.S
)
_MARKUP = re.compile(r"[*`{}]|</?answer>|\\(?:boxed|text|textbf|mathrm)\b|\\[(),]")
_ANNOUNCED = re.compile(
    r"\b(?:answer|(?:correct|best|final) (?:option|choice))(?: (?:is|would be|should be)\b:?|\"?\s?:)|答案[是为:]+",
    re.IGNORECASE,
)
_OPENING_ANNOUNCED = re.compile(rf"^(?:the )?(?:{_ANNOUNCED.pattern})", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bsq\.)(?<!\bi\.e\.)(?<!\be\.g\.)(?<!approx\.)[ \t]+|(?<=。)|\n")
_STEP_NUMBER = re.compile(r"^[ \t]*\d{1,2}[.)] (?=\D)", re.MULTILINE)
_FIRST_STEP = re.compile(r"1[.)] \D+\d")


def final_part(reply: str) -> str:
    """What a reply gives as its answer, without its thinking."""
    text = _visible(reply)
    if tagged := _TAGGED.findall(text):
        text = "".join(tagged[-1])
    return _ANNOUNCED.split(_MARKUP.sub("", text))[-1].strip()


def read_choice(reply: str, options: Sequence[str], cut_off: bool = False, question: str = "") -> int | None:
    """The option that a reply chooses by its letter, its text or both. `question` is without the options."""
    asked = topic_of(request_in(question)) - topic_of(" ".join(options))

    def sentences(text: str) -> list[str]:
        text = without_listed_options(with_mentions(text, options, question), len(options))
        return _sentences(text if MENTION.search(text) else with_letters_in_prose(text, options))

    def in_opening(text: str) -> set[int]:
        return opening_choice("".join(sentences(text)[:1]))

    choice = _choice_by_number(reply, options, cut_off, question)
    if choice is None:
        choice = _read(reply, cut_off, lambda text: chosen_options(sentences(text), asked), in_opening)
    return None if choice == NO_OPTION else choice


def read_number(reply: str, unit: str | None = None, cut_off: bool = False, question: str = "") -> float | None:
    """The number with which a reply answers `question`, converted to `unit` or else to the unit that is asked for."""
    wanted = Wanted.of(question, unit)

    def sentences(text: str) -> list[str]:
        is_list = len(_STEP_NUMBER.findall(text)) > 1 or _FIRST_STEP.match(text)
        return _sentences(_STEP_NUMBER.sub("", text) if is_list else text)

    def answer(sentences: list[str]) -> set[float]:
        number = answered_number(sentences, wanted)
        return set() if number is None else {number}

    def in_opening(text: str) -> set[float]:
        # Something must follow it, since the token limit may have fallen inside the number.
        first, *rest = sentences(text) or [""]
        return answer([first]) if rest and is_bare(first, QUANTITY) else set()

    return _read(with_plain_maths(reply), cut_off, lambda text: answer(sentences(text)), in_opening)


def _choice_by_number(reply: str, options: Sequence[str], cut_off: bool, question: str) -> int | None:
    """Where the options are counts or measures and the reply has no letter, the one that equals the reply's number."""
    quantities = [quantity for option in options if (quantity := as_quantity(option))]
    if len(quantities) < len(options) or re.search(r"\{[A-Z]\}", with_mentions(final_part(reply), options, question)):
        return None
    unit = quantities[0].unit
    if (number := read_number(reply, unit, cut_off, question)) is None:
        return None
    values = [quantity.to(unit) for quantity in quantities]
    if values.count(number) == 1:
        return values.index(number)
    # Otherwise the options may be the numbers of objects, which are never read as an answer.
    return NO_OPTION if unit or Wanted.of(question, None).counted else None


def _read(
    reply: str, cut_off: bool, anywhere: Callable[[str], set[T]], in_opening: Callable[[str], set[T]]
) -> T | None:
    """The one answer in a reply. One that may be all thinking counts only if it opens with its answer."""
    found = set() if may_be_thinking(reply, cut_off) else anywhere(final_part(reply))
    found = found or in_opening(_OPENING_ANNOUNCED.sub("", _MARKUP.sub("", _visible(reply)).strip()))
    return found.pop() if len(found) == 1 else None


def _visible(reply: str) -> str:
    return plain(without_thinking(_GLM_BOX.sub(r"<answer>\1</answer>", reply)))


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if any(map(str.isalnum, sentence))]
