"""Finding the options in a question's text, so that they can be rotated where they stand."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

from tablehand.errors import InputError
from tablehand.recipe.answer_key import LETTERS, marker
from tablehand.recipe.words import normalised

Span = tuple[int, int]

_MOST_LISTS = 20
_LINE_START = r"^[ \t]*(?:[-*•][ \t]+)?"
# Both a word that opens an instruction and what it is about: "Pick up the cube" may be part of an option.
_INSTRUCTION = re.compile(
    r"(?<=\S)(?:\s+\(?|(?<=[。\uff0c]))"
    r"(?=(?:Answer|Please|Select|Choose|Pick|Reply|Respond|Give|Output|Return|Provide|Only|Just|(?<=\()[a-z])|请)"
    r"(?=.*(?:(?i:\b(?:answer|letter|option|choice|one)s?\b)|回答|选))"
)
# "St. Louis" is one sentence, and a short tail is no sentence of its own.
_NEXT_SENTENCE = re.compile(r"(?<=[.?!])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)\s+(?=[A-Z]\S*(?: \S+){2})")
_SEPARATOR = re.compile(r"(?:[\s,;|\uff0c\uff1b、]|(?<=\s)or\b){0,8}$")


class Listing(NamedTuple):
    """The options that a text lists. `frame` is the text cut at its options: one more piece than there are options."""

    frame: tuple[str, ...]
    options: tuple[str, ...]

    @property
    def has_a_line_each(self) -> bool:
        return all("\n" in piece for piece in self.frame[1:-1])


def listed_options(text: str) -> Listing | None:
    """The longest list of the form "A. this B. that", on one line or several. Of two as long, the last."""
    lists = [spans for markers in _marker_runs(text) if (spans := _option_spans(text, markers))]
    if not lists:
        return None
    # "A. point A." has a second marker, but not at the start of its line.
    return max((_cut(text, spans) for spans in lists[::-1]), key=lambda cut: (len(cut.options), cut.has_a_line_each))


def found_options(text: str, options: Sequence[str]) -> Listing | None:
    """The text cut at these options, if it lists them with their letters."""
    spans, end = list[Span](), len(text)
    for letter, option in reversed(list(zip(LETTERS, options, strict=False))):
        pattern = rf"{marker(letter)}({re.escape(option)})(?![\w+#])"
        if not (found := list(re.finditer(pattern, text[:end], re.IGNORECASE))):
            return None
        # More words before the next letter would stay behind when the options are rotated.
        if spans and normalised(text[found[-1].end() : end].partition("\n")[0]) not in ("", "or"):
            return None
        spans.append(found[-1].span(1))
        end = found[-1].start()
    return _cut(text, spans[::-1])


def with_options(text: str, options: Sequence[str]) -> Listing:
    """The text with these options, once: where it has them, or else at its end."""
    if listing := found_options(text, options):
        return listing
    if listed := listed_options(text):
        given, found = list(map(normalised, options)), list(map(normalised, listed.options))
        are_same = len(given) == len(found) and all(
            f"{whole} ".startswith(f"{start} ") for start, whole in zip(given, found, strict=True)
        )
        if are_same or given == list(LETTERS[: len(found)].lower()):
            return listed
        if set(given) & set(found):
            raise InputError("its text lists other options than options does, or in another order. Make them agree.")
    # A list without letters gives way to the one with them.
    items = r"\s*[,;/|\n]\s*".join(rf"(?:[-*•] |\d+[.)] )?{re.escape(option)}" for option in options)
    unlettered = re.search(rf"(?:\n|(?<=:))[ \t]*{items}\.?[ \t]*$", text, re.IGNORECASE | re.MULTILINE)
    start, end = unlettered.span() if unlettered else (len(text), len(text))
    first, *rest = (f"\n{letter}. " for letter in LETTERS[: len(options)])
    return Listing((text[:start] + first, *rest, text[end:]), tuple(options))


def _marker_runs(text: str) -> Iterator[list[re.Match[str]]]:
    """From each A, the markers of B, C and so on that follow it: at the starts of lines, and then anywhere."""
    for letters, on_lines in product((LETTERS, LETTERS.lower()), (True, False)):
        for start in list(_marker(letters[0], on_lines).finditer(text))[-_MOST_LISTS:]:
            run = [start]
            for letter in letters[1:]:
                if not (found := _marker(letter, on_lines).search(text, run[-1].end())):
                    break
                # A list does not go on in the middle of a later line of prose.
                _, new_line, before = text[run[-1].end() : found.start()].rpartition("\n")
                if new_line and normalised(before):
                    break
                run.append(found)
            if len(run) > 1:
                yield run


@cache
def _marker(letter: str, starts_a_line: bool) -> re.Pattern[str]:
    """The pattern of an option's letter. At the start of a line, it needs no punctuation."""
    return re.compile(rf"{_LINE_START}(?:{marker(letter)}|{letter}[ \t]+)" if starts_a_line else marker(letter), re.M)


def _option_spans(text: str, markers: list[re.Match[str]]) -> list[Span] | None:
    lines = [text[this.end() : following.start()].partition("\n")[0] for this, following in pairwise(markers)]
    options = [_SEPARATOR.sub("", line) for line in lines]
    last = text[markers[-1].end() :].partition("\n")[0]
    is_inline = "\n" not in text[markers[-2].end() : markers[-1].end()]
    for ending in (_INSTRUCTION, _NEXT_SENTENCE) if is_inline else (_INSTRUCTION,):
        if not any(map(ending.search, options)):
            last = ending.split(last)[0]
    # The mark that ends the sentence would travel with the option.
    last = last.rstrip(" \t,;" + "".join(mark for mark in ".?。" if not options[-1].endswith(mark)))
    options.append(last)
    if not all(options):
        return None
    return [(found.end(), found.end() + len(option)) for found, option in zip(markers, options, strict=True)]


def _cut(text: str, spans: list[Span]) -> Listing:
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    pieces = [text[start:end] for start, end in pairwise(edges)]
    return Listing(tuple(pieces[::2]), tuple(pieces[1::2]))
