"""Tables as Markdown, LaTeX and CSV. Whatever a cell says, it stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from tablehand.text.escaping import printable

Rows = Iterable[Sequence[str]]

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#]")
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    # After a row's end, LaTeX would read [ and * as options. The others form ligatures.
    **{char: f"{{{char}}}" for char in "[]*-`!?"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _flat(text))


def as_markdown(headings: Sequence[str], rows: Rows) -> str:
    lines = [map(markdown_text, headings), ["---"] * len(headings), *(map(markdown_text, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in _flat(text))


def as_latex(headings: Sequence[str], rows: Rows) -> str:
    """A `tabular` that needs no package."""
    head, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in (headings, *rows))
    start = rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}"
    return "\n".join([start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def as_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV, where text that a spreadsheet would run as a formula gets an apostrophe. Numbers are left as they are."""
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(map(_inert, row) for row in (headings, *rows))
    return written.getvalue()


def _inert(cell: object) -> object:
    return "'" * bool(_FORMULA.match(cell)) + printable(cell) if isinstance(cell, str) else cell


def _flat(text: str) -> str:
    return printable(" ".join(text.split()))
