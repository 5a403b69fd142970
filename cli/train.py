"""`tablehand train`: fine-tuning and, with `qa`, scoring the result against its base."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from tablehand.agent.models.training_record import TrainingRecord, training_record
from tablehand.cli import qa
from tablehand.cli.overrides import Variant
from tablehand.recipe.samples import DataSet
from tablehand.recipe.scoring.config import QaConfig
from tablehand.recipe.scoring.evaluation import read_scores
from tablehand.recipe.scoring.study import STUDY_FILES, ScoredRun, Study
from tablehand.recipe.training.callbacks import Callbacks
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.folder import PLOT_FILE, STATES, Log, TrainingFolder
from tablehand.recipe.training.index import SampleIndex
from tablehand.text.terminal import Bar, note, say

SAVED = {f"{STATES}/step-*": "The training is saved up to a recent step."} | qa.SAVED
_RECENT_STEPS = 20


def prepare(config: TrainConfig) -> Callable[[], None]:
    data = DataSet(Path(config.data).expanduser())
    folder = TrainingFolder(config, {"data": data.fingerprint})
    folder.check()
    trained = config.with_changes(model=config.model.with_changes(name=str(config.path), revision=None))
    if config.qa:
        # Now, so that a fault in the questions does not wait until the training is done.
        qa.prepare(_qa_config(trained, config.path / "qa"))

    def execute() -> None:
        from tablehand.agent.models.local.hf_device import release_memory
        from tablehand.recipe.training.train import train

        with closing(_Progress()) as progress:
            train(config, data, folder, progress)
        # The next model, to score or to train, needs the room.
        release_memory()
        if os.environ.get("RANK", "0") == "0":
            _say_record(_record_in(config.path), config.path)
        if config.qa:
            qa.prepare(_qa_config(trained, config.path / "qa"))()

    return execute


def sweep_files(runs: Sequence[Variant[TrainConfig]]) -> Sequence[str]:
    return STUDY_FILES if any(run.config.qa for run in runs) else ()


def conclude_sweep(runs: Sequence[Variant[TrainConfig]], root: Path) -> None:
    """Report a sweep with `qa` as a study. Each base model is scored once, with the image settings of its training."""
    scored = [run for run in runs if run.config.qa]
    bases, rows = {_qa_config(run.config, root): run for run in scored}, []
    for run in bases.values():
        name = "base" if len(bases) == 1 else f"base of {run.name}"
        say(f"\n=== {name} ===")
        qa.prepare(base := _qa_config(run.config, root / name.replace(" ", "-")))()
        rows.append(ScoredRun(name=name, training_samples=0, scores=read_scores(base.path)))
    for run in scored:
        samples = _record_in(run.config.path).data.samples
        rows.append(ScoredRun(name=run.name, training_samples=samples, scores=read_scores(run.config.path / "qa")))
    if rows:
        qa.report(Study(varied=runs[0].varied, runs=rows), root)


def _qa_config(config: TrainConfig, out: Path) -> QaConfig:
    """The settings that score `config.model`. One that learnt from text alone is still scored with images."""
    return QaConfig(data=config.qa, model=config.model, circular=config.circular, out=out)


def _record_in(out: Path) -> TrainingRecord:
    record = training_record(str(out.absolute()))
    assert record, "The training has finished."
    return record


class _Progress(Callbacks):
    def __init__(self) -> None:
        self._bar = Bar("Checking samples", None)

    def close(self) -> None:
        self._bar.close()

    def on_sample_checked(self) -> None:
        self._bar.advance()

    def on_start(self, index: SampleIndex, steps: int, done: int) -> None:
        self._bar.close()
        skipped = f" Skipped as too long: {index.skipped:,}." if index.skipped else ""
        note(f"Samples: {len(index.training):,} to train on, {len(index.validation):,} held out.{skipped}")
        if done:
            note(f"Going on after step {done} of {steps}.")
        self._bar = Bar("Steps", steps, done)

    def on_step(self, log: Log) -> None:
        recent = [entry.loss for entry in log[-_RECENT_STEPS:]]
        losses = (entry.validation_loss for entry in reversed(log))
        validation = next((loss for loss in losses if loss is not None), None)
        validated = "" if validation is None else f", validation {validation:.3f}"
        self._bar.advance(f"(loss {sum(recent) / len(recent):.3f}{validated})")


def _say_record(record: TrainingRecord, out: Path) -> None:
    loss = "" if record.validation_loss is None else f" Validation loss: {record.validation_loss:.3f}."
    say(f"Trained on {record.data.samples:,} samples, at {record.samples_per_second:.1f} a second.{loss}")
    say(f"The loss is plotted in {out / PLOT_FILE}. To use the model: model=hf model.name={out}")
