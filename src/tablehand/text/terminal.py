"""Messages, tables and progress, in a terminal, a log or a notebook."""

import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from tablehand.errors import InputError
from tablehand.text.escaping import printable

_SECONDS_BETWEEN_LINES = 30
# The command's own out. A sweep that was given the folder of one of its runs would start anew in there.
_root: ContextVar[Path] = ContextVar("root")


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def note(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, file=sys.stderr, flush=True)


def how_to_resume(out: Path) -> str:
    return f"To go on, run the same command with {shlex.quote(f'out={_root.get(out)}')}"


@contextmanager
def resumable(out: Path, saved: Mapping[str, str]) -> Iterator[None]:
    """Add a note to whatever stops the block, on what is saved and how to go on.

    `saved` has patterns of the files that a command resumes from, and a sentence for each. The first match is used.
    """
    token = _root.set(out)
    try:
        yield
    except BaseException as error:
        with suppress(OSError):
            sentence = next((text for pattern, text in saved.items() if any(out.rglob(pattern))), None)
            # An error in the settings would only come again.
            if sentence and not isinstance(error, InputError):
                error.add_note(f"{sentence} {how_to_resume(out)}")
        raise
    finally:
        _root.reset(token)


def say_table(headings: Sequence[str], *sections: Iterable[Sequence[str]]) -> None:
    """Print a table. No cell is ever cut or wrapped, however narrow the terminal."""
    table = Table(box=box.SIMPLE_HEAD)
    for number, heading in enumerate(headings):
        table.add_column(Text(printable(heading)), justify="right" if number else "left")
    for section in sections:
        for row in section:
            table.add_row(*(Text(printable(cell)) for cell in row))
        table.add_section()
    Console(highlight=False, width=400, force_jupyter=False).print(table, crop=False)


class Bar(AbstractContextManager["Bar"]):
    """A progress bar or, where stderr is no terminal, a line every half minute."""

    def __init__(self, what: str, total: int | None, done: int = 0) -> None:
        self._what, self._total, self._done, self._last_line = what, total, done, time.monotonic()
        console = Console(stderr=True)
        self.is_in_notebook, self.is_drawn = console.is_jupyter, console.is_terminal and not console.is_jupyter
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
        times = TimeElapsedColumn(), TimeRemainingColumn()
        self._progress = Progress(*columns, *times, console=console, disable=not self.is_drawn)
        self._task = self._progress.add_task(what, total=total, completed=done)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def draw(self, done: int, text: str | None = None) -> None:
        # Not before, so that it does not cover what loading a model prints.
        self._progress.start()
        self._progress.update(self._task, completed=done, description=text)

    def advance(self, remark: str = "") -> None:
        self._done += 1
        self.draw(self._done, text := f"{self._what} {remark}".strip())
        if not self.is_drawn and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            note(f"[{self._done}/{self._total or '?'}] {text}")
