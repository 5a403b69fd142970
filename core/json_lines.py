"""Streaming a user's JSON Lines file, with each fault reported by its line."""

import codecs
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tablehand.documents import check_depth, too_deep, without_repeats
from tablehand.errors import InputError

T = TypeVar("T")

_SHOWN_PROBLEMS = 10
# Past this many, the file is something else altogether, and reading on would only take time.
_MOST_PROBLEMS = 1000
_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Place(NamedTuple):
    """`line` counts from 1. `start` and `size` are in bytes."""

    line: int
    start: int
    size: int


@dataclass
class Problems:
    """Collects a file's faults, so that one run reports them together."""

    path: Path
    _shown: list[str] = field(default_factory=list)
    _count: int = 0

    def add(self, line: int, problem: object) -> None:
        self._count += 1
        if self._count <= _SHOWN_PROBLEMS:
            self._shown.append(f"{self.path}, line {line}: {problem}")
        if self._count == _MOST_PROBLEMS:
            raise InputError("\n".join([*self._shown, f"Stopped reading after {self._count} bad lines."]))

    def raise_if_any(self) -> None:
        if self._count:
            rest = [f"And {self._count - len(self._shown)} more."] * (self._count > len(self._shown))
            raise InputError("\n".join(self._shown + rest))


class JsonLines:
    """UTF-8, UTF-16 or Windows-1252, with any line endings. Blank lines are passed over."""

    def __init__(self, path: Path, max_line_megabytes: int) -> None:
        self.path, self._megabytes = path, max_line_megabytes
        try:
            with path.open("rb") as file:
                start = file.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        self._mark = next((mark for mark in _ENCODINGS if start.startswith(mark)), b"")
        self._encoding = _ENCODINGS.get(self._mark, "utf-8")
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "replace"

    def read(self, convert: Callable[[Any], T], problems: Problems) -> Iterator[tuple[Place, T]]:
        """Each good line. A line that is no JSON, or for which `convert` raises InputError, goes to `problems`."""
        for place, data in self._lines():
            try:
                value = convert(self._parse(data))
            except InputError as error:
                problems.add(place.line, error)
            else:
                yield place, value

    def at(self, place: Place) -> Any:
        with self.path.open("rb") as file:
            file.seek(place.start)
            return self._parse(file.read(place.size))

    def _lines(self) -> Iterator[tuple[Place, bytes]]:
        limit, start, number = self._megabytes * 2**20, 0, 0
        with self.path.open(encoding=self._encoding, errors=self._errors, newline="") as file:
            while text := file.readline(limit + 1):
                number += 1
                if len(text) > limit:
                    raise InputError(
                        f"{self.path}, line {number}: it is longer than the limit of {self._megabytes} MB."
                    )
                data = text.encode(self._encoding, self._errors)
                if text.strip().strip("\ufeff\x1a"):
                    yield Place(number, start, len(data)), data
                start += len(data)

    def _parse(self, data: bytes) -> Any:
        try:
            text = data.decode(self._encoding)
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
        try:
            # Files that were joined end to end have a byte order mark at each seam.
            return check_depth(json.loads(text.strip().lstrip("\ufeff"), object_pairs_hook=without_repeats))
        except json.JSONDecodeError as error:
            raise InputError(
                f"not valid JSON at column {error.colno} ({error.msg}). Each line must be one whole JSON object."
            ) from None
        except RecursionError:
            raise too_deep() from None
        except InputError:
            raise
        except ValueError:
            raise InputError("it has a number with too many digits.") from None


def fields(value: Any, what: str) -> dict[str, Any]:
    """A JSON object, with its keys in lower case."""
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object, in braces.")
    return without_repeats([(key.strip().lower(), child) for key, child in value.items()])


def as_line(value: object) -> str:
    return json.dumps(value) + "\n"
