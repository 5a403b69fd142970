"""`tablehand train`: fine-tuning and, with `qa`, scoring the result against its base."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from tablehand.agent.models.training_record import training_record
from tablehand.cli import qa
from tablehand.cli.configs import HfConfig, QaConfig
from tablehand.cli.models import arguments_of
from tablehand.cli.overrides import Settings, Variant
from tablehand.errors import InputError
from tablehand.files import fingerprint
from tablehand.recipe.samples import DataSet
from tablehand.recipe.scoring.study import STUDY_FILES, Entry
from tablehand.recipe.training import settings as training
from tablehand.recipe.training.folder import PLOT_FILE, TrainingFolder
from tablehand.recipe.training.index import Index
from tablehand.recipe.training.watcher import Watcher
from tablehand.terminal import Bar, note, say
from tablehand.workers import launched_processes

_RECENT_STEPS = 20


def prepare(settings: Settings) -> Callable[[], int]:
    if settings["model"]["_target_"] != HfConfig._target_:
        raise InputError("Only a local model can be trained. Use model=hf model.name=ID_OR_DIR.")
    if launched_processes() > 1 and settings["qa"]:
        raise InputError("qa takes one process. Once training is done, run the same command with qa and no launcher.")
    chosen = training.Settings(**{field.name: settings[field.name] for field in fields(training.Settings)})
    data, out = DataSet(Path(settings["data"]).expanduser()), Path(settings["out"])
    folder = TrainingFolder(out, {"command": "train", **settings, "fingerprints": {"data": data.fingerprint}})
    folder.check()
    exam = _exam(settings, out / "qa", name=str(out), revision=None)
    if settings["qa"]:
        # Now, so that a fault in the questions does not wait until the training is done.
        qa.prepare(exam)

    def execute() -> int:
        from tablehand.agent.models.hf_device import release_memory
        from tablehand.recipe.training.learner import Base
        from tablehand.recipe.training.train import train

        with _Progress() as progress:
            record = train(data, Base(**arguments_of(settings["model"])), chosen, folder, progress)
        # The next model, to score or to train, needs the room.
        release_memory()
        if os.environ.get("RANK", "0") == "0":
            _say_record(record, out)
        return qa.prepare(exam)() if settings["qa"] else 0

    return execute


def sweep_files(runs: Sequence[Settings], varied: Sequence[str]) -> Sequence[str]:
    return STUDY_FILES if any(run["qa"] for run in runs) else ()


def conclude_sweep(runs: Sequence[Variant], root: Path) -> None:
    """A sweep with `qa` is a study. Each base model is scored once, with the image settings of its training."""
    scored = [run for run in runs if run.settings["qa"]]
    if not scored:
        return
    exams = {fingerprint(_exam(run.settings, root)): run for run in scored}
    entries = []
    for run in exams.values():
        name = "base" if len(exams) == 1 else f"base of {run.name}"
        say(f"\n=== {name} ===")
        qa.prepare(exam := _exam(run.settings, root / name.replace(" ", "-")))()
        entries.append(Entry(name, qa.stored_scores(Path(exam["out"])), 0))
    for run in scored:
        out = Path(run.settings["out"])
        entries.append(Entry(run.name, qa.stored_scores(out / "qa"), training_record(str(out))["data"]["samples"]))
    qa.report(entries, runs[0].varied, root)


def _exam(settings: Settings, out: Path, **model: object) -> Settings:
    """The settings of `tablehand qa`. A model that learnt from text alone is still scored with images."""
    exam = QaConfig(data=settings["qa"], model=settings["model"] | model, circular=settings["circular"], out=str(out))
    return {key: value for key, value in vars(exam).items() if key != "defaults"}


class _Progress(Watcher):
    def __init__(self) -> None:
        self._bar = Bar("Checking samples", None)

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()

    def checked(self) -> None:
        self._bar.advance()

    def started(self, index: Index, steps: int, done: int) -> None:
        self._bar.close()
        skipped = f" Skipped as too long: {index.skipped:,}." if index.skipped else ""
        note(f"Samples: {len(index.training):,} to train on, {len(index.validation):,} held out.{skipped}")
        if done:
            note(f"Going on after step {done} of {steps}.")
        self._bar = Bar("Steps", steps, done)

    def stepped(self, log: list[dict[str, Any]]) -> None:
        recent = [entry["loss"] for entry in log[-_RECENT_STEPS:]]
        validation = next((entry["validation_loss"] for entry in reversed(log) if "validation_loss" in entry), None)
        validated = "" if validation is None else f", validation {validation:.3f}"
        self._bar.advance(f"(loss {sum(recent) / len(recent):.3f}{validated})")


def _say_record(record: dict[str, Any], out: Path) -> None:
    loss = "" if record["validation_loss"] is None else f" Validation loss: {record['validation_loss']:.3f}."
    say(f"Trained on {record['data']['samples']:,} samples, at {record['samples_per_second']:.1f} a second.{loss}")
    say(f"The loss is plotted in {out / PLOT_FILE}. To use the model: model=hf model.name={out}")
