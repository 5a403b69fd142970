"""Several runs' scores side by side: a table, and the plots that suit what was varied."""

from collections.abc import Sequence
from pathlib import Path

from tablehand.recipe import charts
from tablehand.recipe.scoring.benchmarks import headline
from tablehand.recipe.scoring.evaluation import FORMAT_VERSION, Scores
from tablehand.recipe.scoring.metrics import Estimate
from tablehand.storage.files import as_json, write_text
from tablehand.storage.own_files import delete_own
from tablehand.storage.records import Record
from tablehand.text.escaping import one_line
from tablehand.text.tables import as_markdown

MEASURES = {"accuracy": "Accuracy", "chance_adjusted": "Adjusted", "circular": "Circular", "relative_accuracy": "MRA"}
STUDY_FILES = ("study.json", "study.md", "study.png", "radar.png")
_FEWEST_FOR_A_CURVE = 10


class ScoredRun(Record):
    """One row of a study. `training_samples` is 0 for the base model of those that the study trained."""

    name: str
    training_samples: int | None = None
    scores: Scores

    @property
    def adjusted(self) -> dict[str, Estimate]:
        """The chance-adjusted accuracy of each capability that has choice questions. A benchmark has none."""
        rows = {} if self.scores.benchmark else self.scores.by_capability
        return {name: row.chance_adjusted for name, row in rows.items() if row.chance_adjusted}

    def overall(self, measure: str) -> Estimate | None:
        if measure == "headline":
            return self.scores.benchmark.headline if self.scores.benchmark else None
        estimate: Estimate | None = getattr(self.scores.all, measure)
        return estimate


class Study(Record):
    """The form of `study.json`. Where models were trained, the first run is their base."""

    format_version: int = FORMAT_VERSION
    varied: Sequence[str] = ()
    runs: list[ScoredRun]

    @property
    def capabilities(self) -> list[str]:
        """The capabilities that have choice questions in every run."""
        return [name for name in self.runs[0].adjusted if all(name in run.adjusted for run in self.runs)]

    def table(self) -> list[list[str]]:
        """The headings, and a row for each run. A capability's column has its chance-adjusted accuracy."""
        if benchmarks := self._benchmarks():
            rows = [["", "Benchmark", "Measure", "Score"]]
            for run, benchmark in zip(self.runs, benchmarks, strict=True):
                measure = headline.MEASURES[benchmark.measure]
                rows.append([one_line(run.name, 150), benchmark.label, measure, percent(benchmark.headline)])
            return rows
        measures = [key for key in MEASURES if any(run.overall(key) for run in self.runs)]
        counted = [f"{name} ({self.runs[0].adjusted[name].count})" for name in self.capabilities]
        rows = [["", *(MEASURES[key] for key in measures), *counted]]
        for run in self.runs:
            parts = [f"{value:z.1f}" for value in self._adjusted(run)]
            rows.append([one_line(run.name, 150), *(percent(run.overall(key)) for key in measures), *parts])
        return rows

    def write(self, out: Path) -> list[Path]:
        """Write the table and the plots, and return their paths."""
        headings, *rows = self.table()
        write_text(out / "study.md", as_markdown(headings, rows))
        write_text(out / "study.json", as_json(self))
        self._plot(out / "study.png")
        return [out / "study.md", out / "study.json", out / "study.png", *self.write_radar(out)]

    def write_radar(self, out: Path) -> list[Path]:
        """Write a radar chart if there are three capabilities or more. One model alone is drawn against chance."""
        if len(self.capabilities) < 3:
            delete_own([out / "radar.png"])
            return []
        scores = {run.name: self._adjusted(run) for run in self.runs}
        chance = {"chance": [0.0] * len(self.capabilities)} if len(self.runs) == 1 else {}
        charts.plot_radar(scores | chance, self.capabilities, out / "radar.png")
        return [out / "radar.png"]

    def _benchmarks(self) -> list[headline.BenchmarkScores]:
        """Each run's, if every run has one."""
        found = [run.scores.benchmark for run in self.runs if run.scores.benchmark]
        return found if len(found) == len(self.runs) else []

    def _plot(self, path: Path) -> None:
        base, *trained = self.runs
        varied = list(self.varied) if base.training_samples == 0 and self.capabilities else []
        if self._benchmarks():
            charts.plot_bars(_intervals(self.runs, "headline"), "The benchmark's own measure (%)", path)
        elif varied == ["samples"]:
            runs = sorted(self.runs, key=lambda run: run.training_samples or 0)
            drawn = [name for name in self.capabilities if base.adjusted[name].count >= _FEWEST_FOR_A_CURVE]
            parts = {name: [100 * run.adjusted[name].value for run in runs] for name in drawn}
            overall = list(_intervals(runs, "chance_adjusted").values())
            charts.plot_scaling([run.training_samples or 0 for run in runs], overall, parts, path)
        elif varied == ["capabilities"]:
            after = {run.name.partition("=")[2]: self._adjusted(run) for run in trained}
            charts.plot_matrix(self._adjusted(base), after, self.capabilities, path)
        else:
            names = {"chance_adjusted": "Chance-adjusted accuracy", "accuracy": "Accuracy", "relative_accuracy": "MRA"}
            key = max(names, key=lambda key: len(_intervals(self.runs, key)))
            charts.plot_bars(_intervals(self.runs, key), f"{names[key]} (%)", path)

    def _adjusted(self, run: ScoredRun) -> list[float]:
        return [100 * run.adjusted[name].value for name in self.capabilities]


def percent(estimate: Estimate | None) -> str:
    if not estimate:
        return "-"
    low, high = (round(100 * bound) for bound in estimate.ci95)
    return f"{100 * estimate.value:z.1f} ({low} to {high})"


def _intervals(runs: Sequence[ScoredRun], measure: str) -> dict[str, charts.Interval]:
    """One measure in percent, for each run that has it."""
    intervals = {}
    for run in runs:
        if estimate := run.overall(measure):
            intervals[run.name] = 100 * estimate.value, 100 * estimate.ci95[0], 100 * estimate.ci95[1]
    return intervals
