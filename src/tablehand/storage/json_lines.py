"""Reading a user's JSON Lines file or JSON array, with each fault reported by its place."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeVar

from tablehand.errors import InputError
from tablehand.storage.documents import check_depth, not_unicode, too_deep, without_repeats
from tablehand.storage.files import plain

T = TypeVar("T")

# An array is held in memory as text, where JSON Lines are streamed.
MAX_ARRAY_MEGABYTES = 2048
_SHOWN_PROBLEMS = 10
# Past this many, the file is something else altogether, and reading on would only take time.
_MOST_PROBLEMS = 1000
# An array, or objects that are indented over several lines.
_SPANS_LINES = re.compile(r"\s*(?:\[|\{\s*[\r\n])")
_BETWEEN_ENTRIES = re.compile(r"[\s,\[\]\ufeff\x1a]*")


class Place(NamedTuple):
    """Where an entry is in its file: the `number` of its line or array entry, from 1, and its bytes."""

    number: int
    start: int
    size: int


@dataclass
class Problems:
    """Collects a file's faults, so that one run reports them together. `unit` is what a place's number counts."""

    path: Path
    unit: str = "line"
    _shown: list[str] = field(default_factory=list)
    _count: int = 0

    def add(self, number: int, problem: object) -> None:
        self._count += 1
        if self._count <= _SHOWN_PROBLEMS:
            self._shown.append(f"{self.path}, {self.unit} {number}: {problem}")
        if self._count == _MOST_PROBLEMS:
            raise InputError("\n".join([*self._shown, f"Stopped reading after {self._count} faults."]))

    def raise_if_any(self) -> None:
        if self._count:
            rest = [f"And {self._count - len(self._shown)} more."] * (self._count > len(self._shown))
            raise InputError("\n".join(self._shown + rest))


class JsonLines:
    """A reader of JSON Lines or one JSON array, in UTF-8 or UTF-16, with any line endings and blank lines."""

    def __init__(self, path: Path, max_entry_megabytes: int) -> None:
        self.path, self._megabytes = path, max_entry_megabytes
        try:
            with path.open("rb") as file:
                start = file.read(4)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        self._encoding = json.detect_encoding(start)
        self._byte_order_mark = start[: len("".encode(self._encoding))]
        with self._opened() as file:
            self._spans_lines = bool(_SPANS_LINES.match(file.read(1024)))

    def problems(self) -> Problems:
        return Problems(self.path, "entry" if self._spans_lines else "line")

    def read(self, convert: Callable[[Any], T], problems: Problems) -> Iterator[tuple[Place, T]]:
        """Each good entry. One that is no JSON, or for which `convert` raises InputError, goes to `problems`."""
        start = len(self._byte_order_mark)
        for number, (gap, text) in enumerate(self._entries() if self._spans_lines else self._lines(), start=1):
            if len(text) > self._megabytes * 2**20:
                problems.add(number, f"it is longer than the limit of {self._megabytes} MB.")
                problems.raise_if_any()
            place = Place(number, start + self._size(gap), self._size(text))
            start = place.start + place.size
            if not text.strip().strip("\ufeff\x1a"):
                continue
            try:
                value = convert(self._parse(text))
            except InputError as error:
                problems.add(number, error)
            else:
                yield place, value

    def at(self, place: Place) -> Any:
        with self.path.open("rb") as file, self._decoding():
            file.seek(place.start)
            return self._parse((self._byte_order_mark + file.read(place.size)).decode(self._encoding))

    def _lines(self) -> Iterator[tuple[str, str]]:
        with self._opened() as file:
            while text := file.readline(self._megabytes * 2**20 + 1):
                yield "", text

    def _entries(self) -> Iterator[tuple[str, str]]:
        """The text of each entry, after the brackets, commas and spaces that lead to it."""
        if self.path.stat().st_size > MAX_ARRAY_MEGABYTES * 2**20:
            raise InputError(
                f"{self.path} is larger than the limit of {MAX_ARRAY_MEGABYTES} MB for one JSON array. "
                "Put each entry on a line of its own: jq -c '.[]' OLD > NEW"
            )
        with self._opened() as file:
            text = file.read()
        end, decoder = 0, json.JSONDecoder()
        while (gap := _BETWEEN_ENTRIES.match(text, end)) and gap.end() < len(text):
            try:
                end = decoder.raw_decode(text, gap.end())[1]
            except json.JSONDecodeError as error:
                where = f"{self.path}, line {error.lineno}"
                raise InputError(f"{where}: not valid JSON at column {error.colno} ({error.msg}).") from None
            except (RecursionError, ValueError):
                raise InputError(f"{self.path} is nested too deep, or has a number with too many digits.") from None
            yield gap[0], text[gap.end() : end]
        if text[:1024].lstrip().startswith("[") and "]" not in text[end:]:
            raise InputError(f"{self.path} is cut short: its array has no closing bracket.")

    def _size(self, text: str) -> int:
        return len(text.encode(self._encoding)) - len(self._byte_order_mark)

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        with self.path.open(encoding=self._encoding, newline="") as file, self._decoding():
            yield file

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise not_unicode(str(self.path)) from None

    def _parse(self, text: str) -> Any:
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
    return json.dumps(value, default=plain) + "\n"
