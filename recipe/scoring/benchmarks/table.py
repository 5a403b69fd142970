"""Reading a table of any size row by row, and one of its rows again."""

import csv
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from tablehand.errors import InputError
from tablehand.storage.documents import not_unicode
from tablehand.text.escaping import one_line

MAX_ROW_MEGABYTES, MAX_COLUMNS = 128, 1000
_SEPARATORS = "\t,;|"
_LINES_ABOVE_THE_HEADER, _HEADER_SIZE = 20, 2**16


class Row(NamedTuple):
    """A row's cells by their columns' names. It starts on `line`, and `Table.at` finds it by `position`."""

    line: int
    position: int
    cells: dict[str, str]


class Table:
    """A TSV or CSV file in UTF-8 or UTF-16, whose header is the first line with a column `question`.

    Columns are named in lower case, but for those of one letter, which hold the options.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained(), path.open("rb") as file:
            self._encoding = json.detect_encoding(file.read(4))
        with self._opened() as file:
            self._header_line, self._separator, self.columns = self._header(file)
            self._start = file.tell()
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{path} has more than the limit of {MAX_COLUMNS} columns.")
        for name, count in Counter(filter(None, self.columns)).items():
            if count > 1:
                raise InputError(f"{path} has the column {one_line(name, 60)} twice. Keep one.")

    def rows(self) -> Iterator[Row]:
        return self._rows(self._header_line + 1, self._start)

    def at(self, line: int, position: int) -> dict[str, str]:
        return next((row.cells for row in self._rows(line, position)), {})

    def _header(self, file: TextIO) -> tuple[int, str, list[str]]:
        for number in range(1, _LINES_ABOVE_THE_HEADER + 2):
            text = file.readline(_HEADER_SIZE)
            if text.startswith("version https://git-lfs"):
                raise InputError(f"{self.path} only points to a file in Git LFS. Download the file itself.")
            for separator in _SEPARATORS:
                names = list(map(_column, next(csv.reader([text], delimiter=separator), [])))
                if "question" in names and len(names) > 1:
                    return number, separator, names
        raise InputError(f"{self.path} has no header with a column question, as VLMEvalKit's TSV files have.")

    def _rows(self, line: int, position: int) -> Iterator[Row]:
        # The module has one limit for the whole process, of 128 KB.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_MEGABYTES * 2**20))
        with self._opened() as file:
            file.seek(position)
            while True:
                where = f"{self.path}, line {line}"
                reader = csv.reader(_lines_of_a_row(file, where), delimiter=self._separator, strict=True)
                try:
                    cells = [cell.strip() for cell in next(reader)]
                except StopIteration:
                    return
                except csv.Error:
                    raise InputError(
                        f"{where}: a cell opens with a quote and does not end with one. The file is cut short, or "
                        "the cell must be put in quotes, with its own quotes doubled."
                    ) from None
                if any(cells[len(self.columns) :]):
                    raise InputError(f"{where}: it has {len(cells)} cells, and the header has {len(self.columns)}.")
                if any(cell.strip("\x1a") for cell in cells) and not self._is_header(cells):
                    yield Row(line, position, dict(zip(self.columns, cells, strict=False)))
                line, position = line + reader.line_num, file.tell()

    def _is_header(self, cells: list[str]) -> bool:
        """Files that were joined end to end have one at each seam."""
        return [_column(cell[:_HEADER_SIZE]) for cell in cells[1:]] == self.columns[1:]

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        with self._explained(), self.path.open(encoding=self._encoding, newline="") as file:
            yield file

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}. Check the path.") from None
        except UnicodeError:
            raise not_unicode(str(self.path)) from None


def _lines_of_a_row(file: TextIO, where: str) -> Iterator[str]:
    room = MAX_ROW_MEGABYTES * 2**20
    while text := file.readline(room + 1):
        if (room := room - len(text)) < 0:
            raise InputError(f"{where}: the row is longer than the limit of {MAX_ROW_MEGABYTES} MB.")
        yield text


def _column(name: str) -> str:
    name = "_".join(name.split())
    return name.upper() if len(name) == 1 else name.lower()
