"""JSON as models write it: with comments, single or unescaped quotes, trailing commas and raw line breaks.

Repair libraries also close what was cut off and guess at values, which would execute plans that no model wrote.
"""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

MAX_DEPTH = 32

_GAP = r"(?:\s++|(?://|#)[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))*+"
_SPACE = re.compile(_GAP)
_DOUBLE_QUOTED = re.compile(r'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
# Inside single quotes, a quote that no delimiter follows is an apostrophe.
_SINGLE_QUOTED = re.compile(r"'((?:[^'\\]++|\\.|'(?!\s*+(?:[,:\]}]|\Z|//|/\*|# )))*+)'", re.DOTALL)
# What follows the quote that ends a text, in an object and in a list.
_AFTER_TEXT = {
    "}": re.compile(rf"""{_GAP}(?:,{_GAP})?(?:\}}|\Z)|{_GAP},{_GAP}(?:"(?:[^"\\]|\\.)*+"|'[^']*+'){_GAP}:"""),
    "]": re.compile(rf"{_GAP}(?:[,\]]|\Z)"),
}
_INSIDE_TEXT = re.compile(r'\\.|"\w++"\s*+:|["{}]', re.DOTALL)
_MOST_MARKS_IN_TEXT = 200
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
# It ends at a comment, but "34 // 2" is a sum.
_BARE = re.compile(r"""(?:[^,\[\]{}"'#/]++|/(?![/*])|//(?= ?\d++ ?[,\]\n]))++""")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,29})(?:\.[0-9]{1,60})?(?:[eE][+-]?[0-9]{1,2})?")
_WORDS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}


@dataclass(frozen=True)
class Unquoted:
    """Text in a value's place that is no JSON value, such as `NaN` or `17 + 5`. It is never evaluated."""

    text: str


class Unreadable(Exception):
    """`position` is how far the reader got."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem)
        self.position = position


class CutOff(Unreadable):
    pass


class TooDeep(Unreadable):
    pass


def read_value(text: str, start: int = 0) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends. A number with a point is a Decimal, so none is rounded."""
    reader = _Reader(text, start)
    return reader.value(0), reader.position


class _Reader:
    def __init__(self, text: str, position: int) -> None:
        self._text = text
        self.position = position

    def value(self, depth: int, within: str = "") -> Any:
        """`within` is the bracket that will close the list or object round it."""
        first = self._peek()
        if first == '"' and within and (end := self._end_of_text(_AFTER_TEXT[within])):
            start, self.position = self.position + 1, end
            return _unescaped(self._text[start : end - 1])
        if first in "\"'":
            return self._string()
        if first not in "[{":
            return self._bare()
        if depth >= MAX_DEPTH:
            raise TooDeep(f"nested more than {MAX_DEPTH} levels deep", self.position)
        self.position += 1
        closer, items = "]" if first == "[" else "}", []
        while self._peek() != closer:
            key = self._key() if first == "{" else None
            items.append((key, self.value(depth + 1, closer)))
            if self._peek() != closer:
                self._expect(",")
        self.position += 1
        return [value for _, value in items] if first == "[" else dict(items)

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self.position)
        self.position = space.end() if space else self.position
        if self.position >= len(self._text):
            raise CutOff("cut off", self.position)
        return self._text[self.position]

    def _unexpected(self, wanted: str) -> Unreadable:
        found = json.dumps(self._text[self.position : self.position + 20])
        return Unreadable(f"expected {wanted} before {found}", self.position)

    def _expect(self, char: str) -> None:
        if self._peek() != char:
            raise self._unexpected(f"'{char}'")
        self.position += 1

    def _key(self) -> str:
        if self._peek() not in "\"'":
            raise self._unexpected("a key in quotes")
        key = self._string()
        self._expect(":")
        return key

    def _string(self) -> str:
        match = (_DOUBLE_QUOTED if self._peek() == '"' else _SINGLE_QUOTED).match(self._text, self.position)
        if not match:
            raise CutOff("cut off", len(self._text))
        self.position = match.end()
        return _unescaped(match[1])

    def _end_of_text(self, after: re.Pattern[str]) -> int | None:
        """Where a text with unescaped quotes ends. It may quote a whole object, but never takes in the next key."""
        plain = _DOUBLE_QUOTED.match(self._text, self.position)
        if not plain or after.match(self._text, plain.end()):
            return None
        open_braces = 0
        for mark in islice(_INSIDE_TEXT.finditer(self._text, self.position + 1), _MOST_MARKS_IN_TEXT):
            open_braces += (mark[0] == "{") - (mark[0] == "}")
            if open_braces < 0 or (not open_braces and mark[0][0] == '"' and mark[0][-1] == ":"):
                break
            if not open_braces and mark[0] == '"' and after.match(self._text, mark.end()):
                return mark.end()
        return None

    def _bare(self) -> Any:
        match = _BARE.match(self._text, self.position)
        if not match:
            raise self._unexpected("a value")
        self.position = match.end()
        word = match[0].strip()
        if _NUMBER.fullmatch(word):
            return int(word) if word.lstrip("-").isdigit() else Decimal(word)
        return _WORDS.get(word, Unquoted(word))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else _ESCAPED.get(m[1], m[1]), text)
