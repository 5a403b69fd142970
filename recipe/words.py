"""Cutting a text of any script into words, so that two can be compared without case or punctuation."""

import unicodedata
from typing import NamedTuple

import regex

# Chinese and Japanese have no spaces, so each character is a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
# The vowel signs of Indian scripts are marks. Signs such as those of C++, C#, -3 and +x change what is meant.
_WORD = regex.compile(
    rf"""
    (?:(?<![\w.)-])-)? (?:\d+(?:\.\d+)? | (?<![\w.])\.\d+)
    | (?<![\w.)-])-[xyzXYZ]\b
    | {_UNSPACED}
    | [[\p{{L}}\p{{M}}]--{_UNSPACED}]+ [+\#]*
    | [\p{{Sm}}--[|~]]
    """,
    regex.VERBOSE | regex.VERSION1,
)
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Variation_Selector}]")


class Word(NamedTuple):
    """A word in lower case, and its place in the text."""

    text: str
    start: int
    end: int


def composed(text: str) -> str:
    """The text with composed accents. macOS stores an accent apart from its letter, which looks the same."""
    return unicodedata.normalize("NFC", text)


def plain(text: str) -> str:
    """One spelling for what looks alike: composed accents, no full-width forms, and nothing invisible."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("\N{MINUS SIGN}", "-")


def words_in(plain_text: str) -> list[Word]:
    return [Word(found[0].casefold(), *found.span()) for found in _WORD.finditer(plain_text)]


def normalised(text: str) -> str:
    return " ".join(word.text for word in words_in(plain(text)))
