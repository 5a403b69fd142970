"""Saving and loading the state from which an unfinished training resumes."""

import json
import shutil
from pathlib import Path
from typing import Any

from accelerate import Accelerator, DistributedType
from safetensors.torch import load_file, save_file
from torch import nn

from tablehand.errors import InputError
from tablehand.files import flush_to_disk
from tablehand.json_lines import as_line
from tablehand.recipe.training.folder import STATES, Log
from tablehand.recipe.training.model import TrainableModel
from tablehand.records import Record

_WEIGHTS = "weights.safetensors"


class SavedLog(Record):
    """A state's `log.json`. `weights` identifies those that the training started from."""

    weights: str
    log: Log


class TrainingState:
    """The weights that learn, the optimizer and the log. A state appears whole or not at all."""

    def __init__(self, accelerator: Accelerator, trainable: TrainableModel, out: Path) -> None:
        self._accelerator, self._trainable, self._out, self._folder = accelerator, trainable, out, out / STATES
        # accelerate would save the frozen weights too, every time. A sharded model it must save in its own way.
        if accelerator.distributed_type != DistributedType.FSDP:
            accelerator.register_save_state_pre_hook(self._save_weights)
            accelerator.register_load_state_pre_hook(self._load_weights)

    def save(self, log: Log) -> None:
        partial = self._folder / "partial"
        self._accelerator.save_state(str(partial))
        self._accelerator.wait_for_everyone()
        if self._accelerator.is_main_process:
            (partial / "log.json").write_text(as_line(SavedLog(weights=self._trainable.weights, log=log)), "utf-8")
            for path in filter(Path.is_file, partial.rglob("*")):
                flush_to_disk(path)
            older = self._saved()
            partial.rename(self._folder / f"step-{len(log):09d}")
            for folder in older:
                shutil.rmtree(folder)
        self._accelerator.wait_for_everyone()

    def load(self) -> Log:
        """Restore the last saved state, and return its log, which has an entry for each step taken."""
        for folder in self._saved()[-1:]:
            saved = SavedLog.model_validate(json.loads((folder / "log.json").read_bytes()))
            if saved.weights != self._trainable.weights:
                raise InputError(f"{self._out} started from other weights ({saved.weights}). Choose another out.")
            self._accelerator.load_state(str(folder))
            return saved.log
        return []

    def _saved(self) -> list[Path]:
        return sorted(self._folder.glob("step-*"))

    def _save_weights(self, models: list[nn.Module], weights: list[Any], folder: str) -> None:
        weights.clear()
        if self._accelerator.is_main_process:
            save_file({name: each.detach() for name, each in self._learning().items()}, Path(folder, _WEIGHTS))

    def _load_weights(self, models: list[nn.Module], folder: str) -> None:
        models.clear()
        stored = load_file(Path(folder, _WEIGHTS))
        for name, weight in self._learning().items():
            weight.data.copy_(stored[name])

    def _learning(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self._trainable.named_parameters() if weight.requires_grad}
