"""A comparison's figures for a paper: one column wide, with text as text, and readable without colour."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from warnings import catch_warnings

from matplotlib import style
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tablehand.eval.report.causes import GROUPS, WORDING
from tablehand.eval.report.comparison import Comparison, Pair
from tablehand.eval.report.row_chart import FAINT, SIZE, Row, RowChart
from tablehand.eval.report.scored_run import RunScores
from tablehand.eval.run.controls import CONTROLS
from tablehand.eval.stats.rates import PassAtK
from tablehand.eval.stats.score_text import cost_text
from tablehand.storage.files import replacing
from tablehand.storage.own_files import delete_own
from tablehand.text.typeface import chart_families, is_truetype

_FOLDER, _FORMATS = "figures", ("svg", "pdf")
# More would not fit on a page.
_MOST_PAIRS = 10
# From Okabe and Ito's colours. They differ in lightness too, for print in grey. Each has the colour of text on it.
_BLUE = "#0072b2"
_FILLS = {
    "format": ("#333333", "white"),
    "recognition": ("#e69f00", "black"),
    "spatial_reasoning": (_BLUE, "white"),
    "precision": ("#a8d8f5", "black"),
    None: ("white", "black"),
}
_DOT: dict[str, Any] = {"marker": "o", "color": _BLUE, "markersize": 4.5, "linestyle": ""}
_DIAMOND: dict[str, Any] = _DOT | {"marker": "D", "markerfacecolor": "white", "markersize": 5}
_STYLE = {
    "font.size": SIZE,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "xtick.major.size": 2.5,
    # A dollar sign in a name is no formula.
    "text.parse_math": False,
    "text.hinting": "none",
    "svg.fonttype": "none",
    "svg.hashsalt": "tablehand",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def figure_files(comparison: Comparison, out: Path) -> list[Path]:
    return [out / _FOLDER / f"{name}.{kind}" for name in _charts(comparison) for kind in _FORMATS]


def _charts(comparison: Comparison) -> dict[str, Callable[[], RowChart]]:
    """What draws each figure. With no paired runs there is no `pairs`."""
    runs, pairs = comparison.runs, [pair for pair in comparison.pairs if pair.ci95]
    charts: dict[str, Callable[[], RowChart]] = {"rates": lambda: _rates(runs), "causes": lambda: _causes(runs)}
    if pairs:
        charts["pairs"] = lambda: _pairs(pairs)
    if variations := comparison.variations:
        charts["variations"] = lambda: _pairs(variations, most=0 if len({pair.a for pair in variations}) == 1 else None)
    return charts


def write_figures(comparison: Comparison, out: Path) -> list[str]:
    """Write them under `out`, and give their names."""
    runs, charts = comparison.runs, _charts(comparison)
    stale = [name for name in ("pairs", "variations") if name not in charts]
    delete_own(out / _FOLDER / f"{name}.{kind}" for name in stale for kind in _FORMATS)
    (out / _FOLDER).mkdir(exist_ok=True)
    names = "".join(run.name for run in runs)
    # TrueType (42) where possible, since publishers refuse matplotlib's usual Type 3.
    settings: Any = _STYLE | {"font.family": chart_families(names), "pdf.fonttype": 42 if is_truetype(names) else 3}
    # `chart_families` has told of any missing glyph, and a user's own style must not change the layout.
    with style.context(settings, after_reset=True), catch_warnings(action="ignore"):
        for name, draw in charts.items():
            figure = draw().figure
            for kind in _FORMATS:
                with replacing(out / _FOLDER / f"{name}.{kind}") as partial:
                    figure.savefig(partial, metadata=_UNDATED[kind])
    return list(charts)


def widest_pass(run: RunScores) -> PassAtK | None:
    """pass@k for the largest k that all its scenes have, if that is above 1."""
    passes = run.repeats.pass_at_k[1:] if run.repeats else ()
    return next((estimate for estimate in reversed(passes) if estimate.scenes == run.num_scenes), None)


def _rates(runs: Sequence[RunScores]) -> RowChart:
    key, title = [], ["Success (%), with 95% interval" + "s" * (len(runs) > 1)]
    if any(map(widest_pass, runs)):
        key = [Line2D([], [], label="One attempt", **_DOT), Line2D([], [], label="pass@k", **_DIAMOND)]
    if any(run.repeats for run in runs):
        title.append("The scene is the unit of each interval")
    chart = RowChart(list(map(_rate_row, runs)), title, key)
    chart.set_scale(0, 100, range(0, 101, 25))
    for run, y in zip(runs, chart.places, strict=True):
        if best := widest_pass(run):
            chart.axes.plot(100 * best.rate, y, clip_on=False, zorder=2.5, **_DIAMOND)
        if run.success_rate is not None:
            _interval(chart, y, run.success_rate, run.ci95)
    return chart


def _rate_row(run: RunScores) -> Row:
    if not run.total_num_tasks:
        return Row(_name(run), "no verdict")
    facts = []
    if run.repeats:
        facts.append(f"{run.num_scenes:,} scene{'s' * (run.num_scenes != 1)}")
        facts += [f"pass@{best.k} {best.rate:.0%}"] if (best := widest_pass(run)) else []
        facts.append(f"flip rate {run.repeats.flip_rate:.0%}")
    if run.cost is not None:
        facts.append(cost_text(run).replace("at least ", "≥"))
    return Row(_name(run), f"{run.success_rate:.1%} ({run.num_success:,}/{run.total_num_tasks:,})", ", ".join(facts))


def _causes(runs: Sequence[RunScores]) -> RowChart:
    losses = [run.total_num_tasks - run.num_success for run in runs]
    counts: dict[str | None, list[int]] = {group: [run.cause_groups[group] for run in runs] for group in GROUPS}
    if any(unknown := [lost - sum(run.cause_groups.values()) for run, lost in zip(runs, losses, strict=True)]):
        counts[None] = unknown
    values = [f"{lost:,} of {run.total_num_tasks:,} lost" for run, lost in zip(runs, losses, strict=True)]
    key = [
        Patch(facecolor=_FILLS[group][0], edgecolor="black", lw=0.4, label=WORDING[group].label if group else "Unknown")
        for group in counts
    ]
    chart = RowChart(list(map(Row, map(_name, runs), values)), ["Lost episodes (% of all), with counts"], key)
    most = max(100 * lost / (run.total_num_tasks or 1) for run, lost in zip(runs, losses, strict=True))
    step = next(step for step in (1, 2, 5, 10, 20) if most <= 5 * step)
    end = step * max(math.ceil(most / step), 1)
    chart.set_scale(0, end, range(0, end + 1, step))
    for number, (run, y) in enumerate(zip(runs, chart.places, strict=True)):
        left = 0.0
        for group, count in ((group, by_run[number]) for group, by_run in counts.items() if by_run[number]):
            share, (fill, ink) = 100 * count / run.total_num_tasks, _FILLS[group]
            chart.axes.barh(y, share, 9, left, color=fill, edgecolor="black", linewidth=0.4, clip_on=False)
            if share / end * chart.axes.bbox.width > chart.width_of(str(count)) + 2:
                chart.axes.text(left + share / 2, y + 2.6, str(count), color=ink, ha="center", size=SIZE - 1)
            left += share
    return chart


def _pairs(pairs: Sequence[Pair], most: int | None = _MOST_PAIRS) -> RowChart:
    """Of more than `most`, only those with the first run."""
    tested, first = len(pairs), pairs[0].a
    title = [f"Difference in success (points), with 95% interval{'s' * (tested > 1)}"]
    names = [[pair.b, f"\N{MINUS SIGN} {pair.a}"] for pair in pairs]
    if most is not None and tested > most:
        pairs = [pair for pair in pairs if pair.a == first]
        names = [[pair.b] for pair in pairs]
        title.append(f"Each run \N{MINUS SIGN} {first}")
    if tested > 1:
        title.append(f"p has Holm's correction for {tested:,} pairs")
    values = [f"{_signed(100 * (pair.difference or 0))}, {_p_text(pair.p_holm or 0)}" for pair in pairs]
    chart = RowChart(list(map(Row, names, values)), title)
    bounds = [0, *(100 * bound for pair in pairs for bound in pair.ci95 or ())]
    step = next(step for step in (1, 2, 5, 10, 20, 25, 50) if max(bounds) - min(bounds) <= 5 * step)
    low, high = step * math.floor(min(bounds) / step), step * math.ceil(max(bounds) / step)
    chart.set_scale(low, high, range(low, high + 1, step))
    chart.rule(0, FAINT, 0.9)
    for pair, y in zip(pairs, chart.places, strict=True):
        _interval(chart, y, pair.difference or 0, pair.ci95 or ())
    return chart


def _name(run: RunScores) -> list[str]:
    """With what a reader must know of its score, since a figure travels without the report's notes."""
    remarks = ["no model"] * (not run.policy.is_model) + ["incomplete"] * bool(run.possible_range)
    remarks += [words for words in (name.replace("_", " ") for name in CONTROLS) if f"({words})" in run.policy.label]
    return [run.name, f"({', '.join(remarks)})"] if remarks else [run.name]


def _interval(chart: RowChart, y: float, value: float, bounds: Sequence[float]) -> None:
    line = [100 * bound for bound in bounds]
    chart.axes.plot(line, [y, y], "|-", color=_BLUE, linewidth=1.2, markersize=4, clip_on=False)
    chart.axes.plot(100 * value, y, clip_on=False, zorder=3, **_DOT)


def _signed(points: float) -> str:
    return f"{points:+z.1f}".replace("-", "\N{MINUS SIGN}")


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
