"""The layout that the figures share. A row's name is above its marks, so that long names leave them the full width."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from tablehand.text.escaping import one_line

# Lengths are in points. The width is 3.3 inches.
SIZE, FAINT, _GRID = 8, "#444444", "#cccccc"
_WIDTH, _MARGIN, _LINE, _MARKS = 237.6, 13, 10, 17
# Names get fewer lines where the rows would not fit on a page.
_MOST_LINES, _TALLEST, _MOST_CHARACTERS = 3, 560, 200
_BREAK = re.compile(r"[ ,/=_-]")


class Row(NamedTuple):
    """`name` is in parts, which share a line if they fit. `value` stands at its right, and `detail` below it."""

    name: Sequence[str]
    value: str
    detail: str = ""


class RowChart:
    """A chart of rows, each with room for marks at its entry in `places`. Each part of `title` starts a line."""

    def __init__(self, rows: Sequence[Row], title: Sequence[str], key: Sequence[Artist] = ()) -> None:
        self._font, inner = FontProperties(), _WIDTH - 2 * _MARGIN
        room = inner - max(self.width_of(row.value) for row in rows) - 8
        for most in range(_MOST_LINES, 0, -1):
            names = [self._lines(row.name, room, most) for row in rows]
            body = _LINE * sum(map(len, names)) + sum(_LINE * bool(row.detail) + _MARKS for row in rows)
            if body <= _TALLEST:
                break
        titles = [line for part in title for line in self._wrapped(one_line(part, 4096), _WIDTH - 4, _MOST_LINES)]
        above, below = 2 + (_LINE + 3) * math.ceil(len(key) / 2), 20 + _LINE * len(titles)
        height = above + body + below
        self.figure = Figure((_WIDTH / 72, height / 72), dpi=72)
        self.axes = self.figure.add_axes((_MARGIN / _WIDTH, below / height, inner / _WIDTH, body / height))
        self.axes.set_ylim(body, 0)
        self.axes.yaxis.set_visible(False)
        self.axes.spines[["left", "top", "right"]].set_visible(False)
        self.places: list[float] = []
        y, across = 0.0, self.axes.get_yaxis_transform()
        for lines, row in zip(names, rows, strict=True):
            for line in lines:
                y += _LINE
                self.axes.text(0, y, line, transform=across)
            self.axes.text(1, y, row.value, transform=across, ha="right", color=FAINT)
            if row.detail:
                y += _LINE
                self.axes.text(0, y, row.detail, transform=across, color=FAINT, size=SIZE - 1)
            self.places.append(y + 8)
            y += _MARKS
        for number, line in enumerate(titles):
            place = (below - 24 - _LINE * number) / height
            self.figure.text(
                0.5, place, line, ha="center", size=SIZE - bool(number), color=FAINT if number else "black"
            )
        if key:
            spacing = {"borderpad": 0, "borderaxespad": 0.4, "labelspacing": 0.35, "handlelength": 1.2}
            self.figure.legend(handles=key, loc="upper center", ncols=2, frameon=False, **spacing)

    def width_of(self, text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(text, self._font, ismath=False)[0])

    def set_scale(self, low: float, high: float, ticks: Iterable[int]) -> None:
        self.axes.set_xlim(low, high)
        self.axes.set_xticks(shown := list(ticks))
        for tick in shown:
            self.rule(tick, _GRID, 0.5)
        self.axes.hlines(self.places, low, high, color=_GRID, linewidth=0.5, zorder=0)

    def rule(self, x: float, color: str, width: float) -> None:
        """A vertical line that leaves out the names."""
        ys = [y for place in self.places for y in (place - 5, place + 5, math.nan)]
        self.axes.plot([x] * len(ys), ys, color=color, linewidth=width, zorder=0, clip_on=False, scalex=False)

    def _lines(self, parts: Sequence[str], room: float, most: int) -> list[str]:
        parts = [one_line(part, 4096) for part in parts]
        if self.width_of(whole := " ".join(parts)[:_MOST_CHARACTERS]) <= room:
            return [whole]
        return [line for part in parts for line in self._wrapped(part, room, most)]

    def _wrapped(self, rest: str, room: float, most: int) -> list[str]:
        """What is too long loses its middle, since the names of a sweep differ at their ends."""
        lines: list[str] = []
        while (end := self._fitting(rest, room)) < len(rest):
            if len(lines) == most - 1:
                return [*lines, "…" + rest[-self._fitting(rest[::-1], room - SIZE) :]]
            end = max((found.end() for found in _BREAK.finditer(rest, end // 2, end)), default=end)
            lines.append(rest[:end].rstrip())
            rest = rest[end:].lstrip()
        return [*lines, rest] if rest else lines

    def _fitting(self, text: str, room: float) -> int:
        """How many of its first characters fit."""
        lengths = range(1, min(len(text), _MOST_CHARACTERS) + 1)
        return max(bisect_right(lengths, room, key=lambda length: self.width_of(text[:length])), 1)
