"""A benchmark's rows, held without their inline images, which stay in the file until they are shown."""

import base64
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tablehand.errors import InputError
from tablehand.recipe.scoring.benchmarks.cells import ANSWER_COLUMNS, Cells, as_list, first_given
from tablehand.recipe.scoring.benchmarks.table import Row, Table
from tablehand.storage.json_lines import Problems
from tablehand.text.escaping import one_line

MAX_ROWS, MAX_TEXT_KILOBYTES = 1_000_000, 64
# VLMEvalKit takes anything up to this long for another row's index.
_LONGEST_INDEX = 64
_LONGEST_PATH = 4096
_MOST_STEPS = 8
_DATA_URL = re.compile(r"data:[\w/+.;=-]{0,100},")


@dataclass(frozen=True)
class Inline:
    """An image in base64: item `number` of the image cell of a row."""

    table: Table
    line: int
    position: int
    number: int
    digest: str

    def read(self) -> bytes:
        items = _image_cell(self.table, self.line, self.position)
        text = "".join(items[self.number : self.number + 1])
        if _digest(text) != self.digest:
            raise InputError(f"{self.table.path} has changed since it was checked. Start again.")
        try:
            # Spare padding is ignored, and some writers leave it out.
            return base64.b64decode(_DATA_URL.sub("", text, count=1) + "==")
        except ValueError:
            raise InputError(f"the image on line {self.line} is cut short, or is not base64.") from None


@dataclass(frozen=True)
class Entry:
    """A row. Each of `images` is inline, or else a path, a URL or another row's index. `cells` has the rest."""

    path: Path
    line: int
    index: str
    cells: Cells
    images: tuple[Inline | str, ...]

    @property
    def video(self) -> str:
        if name := first_given(self.cells, "video_path", "video"):
            return name
        # VSI-Bench's own table names a video by these two.
        parts = [first_given(self.cells, column) for column in ("dataset", "scene_name")]
        return "/".join(parts) + ".mp4" if all(parts) and not self.images else ""


class Rows:
    """The rows of one file, by their index."""

    def __init__(self, path: Path, advance: Callable[[], None]) -> None:
        table, problems = Table(path), Problems(path)
        self.path, self.columns, self.entries = path, table.columns, dict[str, Entry]()
        if not set(ANSWER_COLUMNS) & set(table.columns):
            raise InputError(f"{path} has no column answer. A split whose answers are withheld cannot be scored here.")
        for number, row in enumerate(table.rows()):
            if number == MAX_ROWS:
                raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
            try:
                self._add(table, row, row.cells.get("index", str(number)).removesuffix(".0"))
            except InputError as error:
                problems.add(row.line, error)
            advance()
        problems.raise_if_any()

    def images_of(self, entry: Entry) -> list[Inline | str]:
        """A row's images, with those of another row in the place of its index."""
        images = entry.images
        for _ in range(_MOST_STEPS):
            if not (len(images) == 1 and (other := self._row_named(images[0]))):
                return [found for image in images for found in self._own_or_lent(image)]
            if not (images := other.images):
                raise InputError(
                    f"its image is that of the row with index {one_line(other.index, 64)}, which has none."
                )
        raise InputError("its image is another row's index, and so is that row's, in a circle.")

    def _own_or_lent(self, image: Inline | str) -> tuple[Inline | str, ...]:
        if other := self._row_named(image):
            return other.images
        if isinstance(image, str) and image.removesuffix(".0").replace("-", "").replace("_", "").isalnum():
            raise InputError(f"its image {one_line(image, 64)} is no row's index, no file's name and no image.")
        return (image,)

    def _row_named(self, image: Inline | str) -> Entry | None:
        return self.entries.get(image.removesuffix(".0")) if isinstance(image, str) else None

    def _add(self, table: Table, row: Row, index: str) -> None:
        cells = {name: text.replace("\r\n", "\n") for name, text in row.cells.items() if name not in ("", "image")}
        if sum(map(len, cells.values())) > MAX_TEXT_KILOBYTES * 1024:
            raise InputError(f"it has more than the limit of {MAX_TEXT_KILOBYTES} KB outside the column image.")
        if not cells.get("question"):
            raise InputError("it has no question.")
        if other := self.entries.get(index):
            raise InputError(f"its index {one_line(index, 64)!r} is also that of line {other.line}.")
        images = [
            Inline(table, row.line, row.position, number, _digest(item)) if _is_inline(item) else item
            for number, item in enumerate(as_list(first_given(row.cells, "image")))
        ]
        linked = as_list(first_given(cells, "image_path", "image_url")) if not images else []
        self.entries[index] = Entry(self.path, row.line, index, cells, (*images, *linked))


@lru_cache(maxsize=1)
def _image_cell(table: Table, line: int, position: int) -> list[str]:
    """Kept, so that a row is read once for all its images."""
    return as_list(table.at(line, position).get("image", ""))


def _is_inline(item: str) -> bool:
    # Base64 has no dot and no colon.
    is_name = len(item) <= _LONGEST_INDEX or (len(item) <= _LONGEST_PATH and ("." in item or ":" in item))
    return bool(_DATA_URL.match(item)) or not is_name


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
