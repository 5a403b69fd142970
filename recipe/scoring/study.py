"""Several runs' scores side by side: a table, and the plots that suit what was varied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tablehand.files import as_json, write_text
from tablehand.recipe import charts
from tablehand.recipe.scoring.exam import FORMAT_VERSION
from tablehand.tables import as_markdown
from tablehand.text import one_line

Scores = Mapping[str, Any]

MEASURES = {"accuracy": "Accuracy", "chance_adjusted": "Adjusted", "circular": "Circular", "relative_accuracy": "MRA"}
STUDY_FILES = ("study.json", "study.md", "study.png", "radar.png")
_FEWEST_FOR_A_CURVE = 10


@dataclass(frozen=True)
class Entry:
    """`samples` is how many the model was trained on, and 0 for the base model."""

    name: str
    scores: Scores
    samples: int | None = None


def percent(estimate: Mapping[str, Any] | None, with_interval: bool = True) -> str:
    if not estimate:
        return "-"
    low, high = (round(100 * bound) for bound in estimate["ci95"])
    return f"{100 * estimate['value']:z.1f}" + (f" ({low} to {high})" if with_interval else "")


def table(entries: Sequence[Entry]) -> list[list[str]]:
    """The first row has the headings. A capability's column has its chance-adjusted accuracy."""
    measures = [key for key in MEASURES if any(entry.scores["all"][key] for entry in entries)]
    capabilities = _capabilities(entries)
    counted = [f"{name} ({_choices(entries[0], name)})" for name in capabilities]
    rows = [["", *(MEASURES[key] for key in measures), *counted]]
    for entry in entries:
        parts = [percent(entry.scores["by_capability"][name]["chance_adjusted"], False) for name in capabilities]
        rows.append([one_line(entry.name, 150), *(percent(entry.scores["all"][key]) for key in measures), *parts])
    return rows


def write_study(entries: Sequence[Entry], varied: Sequence[str], out: Path) -> list[Path]:
    """Where models were trained, the first entry is their base. Returns what it wrote."""
    headings, *rows = table(entries)
    write_text(out / "study.md", as_markdown(headings, rows))
    runs = [{"name": each.name, "training_samples": each.samples, "scores": each.scores} for each in entries]
    write_text(out / "study.json", as_json({"format_version": FORMAT_VERSION, "varied": list(varied), "runs": runs}))
    _plot(entries, varied, out / "study.png")
    return [out / "study.md", out / "study.json", out / "study.png", *write_radar(entries, out)]


def write_radar(entries: Sequence[Entry], out: Path) -> list[Path]:
    """It takes three capabilities. One model alone is drawn against chance."""
    capabilities = _capabilities(entries)
    if len(capabilities) < 3:
        return []
    scores = {entry.name: _adjusted(entry, capabilities) for entry in entries}
    chance = {"chance": [0.0] * len(capabilities)} if len(entries) == 1 else {}
    charts.plot_radar(scores | chance, capabilities, out / "radar.png")
    return [out / "radar.png"]


def _plot(entries: Sequence[Entry], varied: Sequence[str], path: Path) -> None:
    capabilities, is_trained = _capabilities(entries), entries[0].samples == 0
    if is_trained and capabilities and list(varied) == ["samples"]:
        ordered = sorted(entries, key=lambda entry: entry.samples or 0)
        drawn = [name for name in capabilities if _choices(entries[0], name) >= _FEWEST_FOR_A_CURVE]
        parts = {name: [_adjusted(each, [name])[0] for each in ordered] for name in drawn}
        overall = [_estimate(each.scores["all"]["chance_adjusted"]) for each in ordered]
        charts.plot_scaling([each.samples or 0 for each in ordered], overall, parts, path)
    elif is_trained and capabilities and list(varied) == ["capabilities"]:
        before = _adjusted(entries[0], capabilities)
        changes = {
            each.name.partition("=")[2]: [
                new - old for new, old in zip(_adjusted(each, capabilities), before, strict=True)
            ]
            for each in entries[1:]
        }
        charts.plot_matrix(changes, capabilities, path)
    else:
        labels = {"chance_adjusted": "Chance-adjusted accuracy", "accuracy": "Accuracy", "relative_accuracy": "MRA"}
        key = max(labels, key=lambda key: sum(bool(each.scores["all"][key]) for each in entries))
        bars = {each.name: _estimate(each.scores["all"][key]) for each in entries if each.scores["all"][key]}
        charts.plot_bars(bars, f"{labels[key]} (%)", path)


def _capabilities(entries: Sequence[Entry]) -> list[str]:
    """Those with choice questions in every run."""
    return [
        name
        for name in entries[0].scores["by_capability"]
        if all(entry.scores["by_capability"].get(name, {}).get("chance_adjusted") for entry in entries)
    ]


def _choices(entry: Entry, capability: str) -> int:
    return int(entry.scores["by_capability"][capability]["chance_adjusted"]["count"])


def _adjusted(entry: Entry, capabilities: Sequence[str]) -> list[float]:
    return [100 * entry.scores["by_capability"][name]["chance_adjusted"]["value"] for name in capabilities]


def _estimate(estimate: Mapping[str, Any]) -> charts.Estimate:
    return 100 * estimate["value"], 100 * estimate["ci95"][0], 100 * estimate["ci95"][1]
