"""Reading the answer out of a reply. Nothing is guessed: a reply that gives two answers has none."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from tablehand.recipe.answer_key import LETTERS
from tablehand.recipe.scoring.mentions import with_letters_in_prose, with_mentions
from tablehand.recipe.scoring.quantities import QUANTITY, quantities_in, with_digits
from tablehand.recipe.words import plain
from tablehand.thinking import may_be_thinking, without_thinking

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
_SENTENCE_END = re.compile(r"(?<=[.!?])[ \t]+|(?<=。)|\n")
_MENTION = re.compile(r"\{([A-Za-z])\}")
# What a sentence may hold besides its answer, and still say nothing else.
_FILLER = re.compile(
    r"\b(?:so|thus|hence|therefore|actually|it|that|is|s|the|i|choose|pick|correct|final|option|answer|about|around"
    r"|roughly|approximately)\b|[\W_]",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(r"(?:(?:^|, )(?:so|overall|in conclusion|in summary)|\b(?:thus|hence|therefore))\b.*", re.I)
# Unless another letter follows, or words that stand as its own and may be another option's.
_LEADING_LETTER = re.compile(r"\W*?\{([A-Z])\}(?!\W*(?:(?:or|and|the) +)?(?:\{[A-Z]\}|\{[a-z]\} *(?:[^\w {]|$)))")
_CLOSING_LETTER = re.compile(r"\{[A-Z]\}[\W_]*(?:\{[a-z]\}[\W_]*)?$")
_REJECTED = re.compile(r"(?:\{\w\} *){1,2}(?:is|does|seems)(?: not| wrong| incorrect|n['\u2019]t)\b")
# A clause that denies an option, or brings it in for comparison or as a reason.
_ASIDE = re.compile(
    r"(?:\b(?:not|cannot|neither|than|instead of|unlike|compared|opposed to|while|whereas|although|because|since)"
    r"|n['\u2019]t)\b.*?(?=[,;:]|\bbut\b|$)",
    re.IGNORECASE,
)
_STEP_NUMBER = re.compile(r"^[ \t]*\d{1,2}[.)] (?=\D)", re.MULTILINE)


def final_part(reply: str) -> str:
    """What a reply gives as its answer, without its thinking."""
    text = _visible(reply)
    if tagged := _TAGGED.findall(text):
        text = "".join(tagged[-1])
    return _ANNOUNCED.split(_MARKUP.sub("", text))[-1].strip()


def read_choice(reply: str, options: Sequence[str], cut_off: bool = False) -> int | None:
    """The option that a reply chooses by its letter, its text or both."""

    def sentences(text: str) -> list[str]:
        text = _without_listed_options(with_mentions(text, options), len(options))
        return _sentences(text if _MENTION.search(text) else with_letters_in_prose(text, options))

    def in_opening(text: str) -> set[int]:
        first = "".join(sentences(text)[:1])
        return _chosen(first) if _is_bare(first, _MENTION) or re.match(r"\W*\{[A-Z]\}", first) else set()

    return _read(reply, cut_off, lambda text: _first_single(_choices(sentences(text))), in_opening)


def read_number(reply: str, unit: str | None = None, cut_off: bool = False) -> float | None:
    """The one number that a reply gives, converted to `unit`. Without a unit it may be a word, as counts often are."""

    def values(text: str) -> set[float]:
        return {quantity.to(unit) for quantity in quantities_in(text)}

    def sentences(text: str) -> list[str]:
        return _sentences(_STEP_NUMBER.sub("", text) if len(_STEP_NUMBER.findall(text)) > 1 else text)

    def in_opening(text: str) -> set[float]:
        # Something must follow it, since the token limit may have fallen inside the number.
        first, *rest = sentences(text) or [""]
        return values(first) if rest and _is_bare(first, QUANTITY) else set()

    def anywhere(text: str) -> set[float]:
        last = "".join(sentences(text)[-1:])
        ending = last if _is_bare(last, QUANTITY) else "".join(_CONCLUSION.findall(last))
        last_line = values(_STEP_NUMBER.sub("", text.rpartition("\n")[2]))
        return values(ending) or in_opening(text) or last_line or values(" ".join(sentences(text)))

    number = _read(reply, cut_off, anywhere, in_opening)
    if number is None and unit is None and not QUANTITY.search(final_part(reply)):
        return _read(with_digits(reply), cut_off, anywhere, in_opening)
    return number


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


def _without_listed_options(text: str, count: int) -> str:
    """The text without any list of all the options, a line for each, since that chooses none."""
    lines = (rf"^[ \t-]*\{{{letter}\}}[^\w\n]*\{{{letter.lower()}\}}.*" for letter in LETTERS[:count])
    return re.sub(r"\n+".join(lines), "", text, flags=re.MULTILINE)


def _choices(sentences: list[str]) -> Iterator[set[int]]:
    """The options named at each place where a reply may make its choice, the surest place first."""
    if bare := [sentence for sentence in sentences if _is_bare(sentence, _MENTION)]:
        yield set().union(*map(_chosen, bare))
        return
    naming = [sentence for sentence in sentences if _chosen(sentence)]
    conclusions = [_chosen(clause) for sentence in naming for clause in _CONCLUSION.findall(sentence)]
    yield from list(filter(None, conclusions))[-1:]
    yield from (_chosen(sentence) for sentence in naming[-1:] if _CLOSING_LETTER.search(sentence))
    *earlier, last = [_chosen(sentence) for sentence in naming] or [set()]
    # It went through the options, and came back to one.
    if last in earlier and len(set().union(*earlier)) > 2:
        yield last
    yield from (*map(_chosen, sentences[:1]), last)


def _is_bare(sentence: str, answer: re.Pattern[str]) -> bool:
    return bool(answer.search(sentence)) and not _FILLER.sub("", answer.sub("", sentence))


def _chosen(sentence: str) -> set[int]:
    """The options that a sentence chooses. Of several, a letter decides if its own words are among them."""
    sentence = _ASIDE.sub("", _REJECTED.sub(" ", sentence))
    if leading := _LEADING_LETTER.match(sentence):
        return {LETTERS.index(leading[1])}
    found = _MENTION.findall(sentence)
    by_letter = {LETTERS.index(each) for each in found if each.isupper()}
    by_words = {LETTERS.index(each.upper()) for each in found if each.islower()}
    return by_letter if by_letter and by_letter <= by_words else by_letter | by_words


def _first_single(candidates: Iterable[set[int]]) -> set[int]:
    """The first candidate that has one option, or else all the options that came up."""
    seen: set[int] = set()
    for found in candidates:
        if len(found) == 1:
            return found
        seen |= found
    return seen
