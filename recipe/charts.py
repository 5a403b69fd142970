"""The recipe's plots. They use no pyplot, and so need no display and leave a notebook's own figures alone."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from tablehand.recipe.training.folder import LogEntry
from tablehand.storage.files import replacing
from tablehand.text.escaping import one_line
from tablehand.text.typeface import chart_families

# A value and its interval, in percent.
Interval = tuple[float, float, float]

_WORST_ON_THE_RADAR = 0.2
_ADJUSTED = "Chance-adjusted accuracy (%)"


@contextmanager
def _axes(path: Path, size: tuple[float, float] = (7, 4.2), polar: bool = False) -> Iterator[Any]:
    # A dollar sign in a name is no formula, and `chart_families` tells of a missing glyph once, with its remedy.
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style), catch_warnings(action="ignore"):
        figure = Figure(figsize=size, dpi=110, layout="constrained")
        yield figure.add_subplot(polar=polar)
        for text in figure.findobj(Text):
            text.set_fontfamily(chart_families(text.get_text()))
        with replacing(path) as partial:
            figure.savefig(partial)


def _name(text: str) -> str:
    """A name, cut at its start, since its end is what tells one path from another."""
    return one_line(text[::-1], 44)[::-1]


def plot_loss(log: Sequence[LogEntry], path: Path) -> None:
    steps, losses = [entry.step for entry in log], [entry.loss for entry in log]
    window = max(len(log) // 25, 1)
    validated = [(entry.step, entry.validation_loss) for entry in log if entry.validation_loss is not None]
    with _axes(path) as axes:
        axes.plot(steps, losses, color="C0", alpha=0.25, linewidth=0.8)
        smooth = np.convolve(losses, np.ones(window) / window, "valid")
        middles = steps[(window - 1) // 2 :][: len(smooth)]
        axes.plot(middles, smooth, color="C0", label=f"training, mean of {window} steps")
        if validated:
            axes.plot(*zip(*validated, strict=True), "o-", color="C1", label="validation")
        axes.set(xlabel="Step", ylabel="Loss per answer token", ylim=(0, 1.5 * max(smooth.max(), 1e-6)))
        axes.legend(frameon=False)


def radar_values(scores: Sequence[Sequence[float]]) -> list[list[float]]:
    """Section A.2 of SenseNova-SI: on each axis the best model is at 1 and the worst at 0.2. A row is a model."""
    table = np.array(scores, float)
    spread = np.ptp(table, axis=0)
    share = np.divide(table - table.min(axis=0), spread, out=np.ones_like(table), where=spread > 0)
    return list((_WORST_ON_THE_RADAR + (1 - _WORST_ON_THE_RADAR) * share).tolist())


def plot_radar(scores: Mapping[str, Sequence[float]], capabilities: Sequence[str], path: Path) -> None:
    """A radar chart. Each axis is labelled with the scores at its ends, since scaling makes any gap look large."""
    angles = np.linspace(0, 2 * np.pi, len(capabilities) + 1)
    with _axes(path, (7, 6), polar=True) as axes:
        lines = []
        for values in radar_values(list(scores.values())):
            lines += axes.plot(angles, [*values, values[0]], "o-", markersize=4)
            axes.fill(angles, [*values, values[0]], alpha=0.08)
        columns = zip(capabilities, zip(*scores.values(), strict=True), strict=True)
        labels = [f"{_name(name)}\n{min(column):.0f} to {max(column):.0f}" for name, column in columns]
        axes.set_xticks(angles[:-1], labels)
        axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(0, 1.03), yticks=[0.2, 0.6, 1], yticklabels=[])
        axes.tick_params(pad=16)
        axes.set_title(f"{_ADJUSTED}, scaled from worst to best", fontsize=11, pad=14)
        axes.figure.legend(lines, list(map(_name, scores)), loc="outside lower center", ncols=2, frameon=False)


def plot_scaling(
    samples: Sequence[int], overall: Sequence[Interval], parts: Mapping[str, Sequence[float]], path: Path
) -> None:
    """Accuracy against the number of training samples, where zero is the base model."""
    values, lows, highs = zip(*overall, strict=True)
    with _axes(path) as axes:
        for name, scores in parts.items():
            axes.plot(samples, scores, ".-", linewidth=1, alpha=0.8, label=_name(name))
        axes.plot(samples, values, "o-", color="black", linewidth=2.2, label="all, with its\n95% interval")
        axes.fill_between(samples, lows, highs, color="black", alpha=0.1, linewidth=0)
        axes.axhline(0, color="gray", linewidth=0.8, linestyle=":")
        axes.set_xscale("symlog", linthresh=min(filter(None, samples)), linscale=0.5)
        axes.set_xticks(samples, [f"{count:,}" if count else "base" for count in samples])
        axes.set(xlabel="Training samples", ylabel=_ADJUSTED)
        axes.minorticks_off()
        axes.figure.legend(loc="outside right upper", frameon=False)


def plot_bars(estimates: Mapping[str, Interval], label: str, path: Path) -> None:
    values, lows, highs = np.array(list(estimates.values())).T
    with _axes(path, (7, 1.2 + 0.5 * len(estimates))) as axes:
        axes.barh(range(len(values)), values, height=0.6, xerr=[values - lows, highs - values], capsize=4)
        axes.set_yticks(range(len(values)), list(map(_name, estimates)))
        axes.axvline(0, color="gray", linewidth=0.8)
        axes.invert_yaxis()
        axes.set_xlabel(f"{label},\nwith 95% intervals")


def plot_matrix(base: Sequence[float], runs: Mapping[str, Sequence[float]], columns: Sequence[str], path: Path) -> None:
    table = np.array(list(runs.values())) - base
    reach = max(np.abs(table).max(), 1)
    with _axes(path, (7, 1.6 + 0.55 * len(runs))) as axes:
        axes.imshow(table, cmap="RdBu", vmin=-1.6 * reach, vmax=1.6 * reach, aspect="auto")
        for (row, column), change in np.ndenumerate(table):
            axes.text(column, row, f"{change:+.1f}", ha="center", va="center")
        axes.set_xticks(range(len(columns)), list(map(_name, columns)))
        axes.set_yticks(range(len(runs)), list(map(_name, runs)))
        axes.set(xlabel="Scored on", ylabel="Trained on")
        axes.set_title("Change in chance-adjusted accuracy from the base model (points)", fontsize=11)
