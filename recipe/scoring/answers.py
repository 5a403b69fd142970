"""Reading the answer out of a reply. Nothing is guessed: a reply that names two answers has none."""

import re
from collections.abc import Sequence

from tablehand.recipe.samples import LETTERS

_TAGGED = re.compile(r"<answer>((?:(?!<answer>).){0,2000}?)</answer>|\\boxed\{([^{}]{0,2000})\}", re.I | re.S)
_ANNOUNCED = re.compile(r"\banswer(?: is\b:?|\s?:)", re.IGNORECASE)
# "B", "B. left" or "b)" at the start; "(B)" or "option B" anywhere. A lone "A" in prose is an article.
_LETTER = re.compile(r"^\(?([A-Za-z])(?:[.):,](?!\w)|$|(?=\n))|\(([A-Z])\)|\b[Oo]ption ([A-Z])\b")
_NUMBER = re.compile(r"(?<![\w.])(-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30}(?!\d))(?:\.\d+)?|-?\.\d+) ?([a-z]*)", re.I)
_CENTIMETRES = {"mm": 0.1, "millimetre": 0.1, "m": 100, "metre": 100, "inch": 2.54, "inche": 2.54, "feet": 30.48}


def final_part(reply: str) -> str:
    """What a reply gives as its answer, without its thinking."""
    text = reply.rpartition("</think>")[2]
    if "<think>" in text:
        return ""
    if tagged := _TAGGED.findall(text):
        text = "".join(tagged[-1])
    return _ANNOUNCED.split(text.replace("*", "").replace("`", ""))[-1].strip()


def read_choice(reply: str, options: Sequence[str]) -> int | None:
    """The option that a reply names by its letter, its text or both."""
    text = final_part(reply)
    # The first line comes first: an explanation after it may well mention the other options.
    for part in text.partition("\n")[0].strip(), text:
        letters = {LETTERS.index("".join(groups).upper()) for groups in _LETTER.findall(part)}
        letters &= set(range(len(options)))
        named = _named(part, options)
        if letters or named:
            agreed = letters & named if letters and named else letters | named
            return agreed.pop() if len(agreed) == 1 and len(letters) < 2 else None
    return None


def _named(text: str, options: Sequence[str]) -> set[int]:
    """Longest first, so that "front left" is not also "left"."""
    rest, named = f" {normalised(text)} ", set()
    for index in sorted(range(len(options)), key=lambda n: -len(options[n])):
        words = normalised(options[index])
        # An option that is itself a letter could not be told from one.
        if words and words.upper() not in set(LETTERS) and f" {words} " in rest:
            named.add(index)
            rest = rest.replace(f" {words} ", " | ")
    return named


def read_number(reply: str, in_centimetres: bool = False) -> float | None:
    """The one number that a reply gives, in its last line or else in all of it."""
    text = final_part(reply)
    for part in text.rpartition("\n")[2], text:
        values = {_value(digits, unit.lower() if in_centimetres else "") for digits, unit in _NUMBER.findall(part)}
        if values:
            return values.pop() if len(values) == 1 else None
    return None


def _value(digits: str, unit: str) -> float:
    scale = _CENTIMETRES.get(unit.removesuffix("s").replace("meter", "metre"), 1)
    return round(float(digits.replace(",", "")) * scale, 9)


def normalised(text: str) -> str:
    """Without case or punctuation, apart from what belongs to a number."""
    return " ".join(re.findall(r"(?:(?<!\w)-)?\d+(?:\.\d+)?|[^\W\d_]+", text.casefold()))
