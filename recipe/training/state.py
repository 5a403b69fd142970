"""Saving and loading the state from which an unfinished training resumes."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from accelerate import PartialState
from safetensors.torch import load_file
from torch import Tensor
from torch.distributed.checkpoint.api import CheckpointException
from torch.distributed.checkpoint.filesystem import FileSystemReader
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import save

from tablehand.errors import InputError
from tablehand.recipe.training.folder import STATE_FOLDERS, STATES, Log, remove_state
from tablehand.recipe.training.model import TrainableModel
from tablehand.recipe.training.sharding import shared_like
from tablehand.storage.files import flush_to_disk
from tablehand.storage.json_lines import as_line
from tablehand.storage.own_files import list_as_own
from tablehand.storage.records import Record


class SavedLog(Record):
    """A state's `log.json`. `weights` identifies those that the training started from."""

    format_version: int = 1
    weights: str
    log: Log


class TrainingState:
    """The weights that learn, the optimizer and the log. A state appears whole or not at all.

    Each process writes its own share, and any number of processes can read them, sharded or not.
    """

    def __init__(self, trainable: TrainableModel, optimizer: torch.optim.Optimizer, out: Path) -> None:
        self._trainable, self._optimizer, self._out, self._folder = trainable, optimizer, out, out / STATES
        self._weights = {name: weight for name, weight in trainable.named_parameters() if weight.requires_grad}

    def save(self, log: Log) -> None:
        partial, processes = self._folder / ".partial-state", PartialState()
        with _plain_errors():
            save(self._tensors(), checkpoint_id=partial)
        if processes.is_main_process:
            saved = SavedLog(format_version=2, weights=self._trainable.weights, log=log)
            (partial / "log.json").write_text(as_line(saved), "utf-8")
            flush_to_disk(partial / "log.json")
            list_as_own(sorted(partial.iterdir()))
            older = self._saved()
            partial.rename(self._folder / f"step-{len(log):09d}")
            for folder in older:
                remove_state(folder)
        processes.wait_for_everyone()

    def load(self) -> Log:
        """Restore the last saved state, and return its log, which has an entry for each step taken."""
        for folder in self._saved()[-1:]:
            saved = SavedLog.model_validate(json.loads((folder / "log.json").read_bytes()))
            if saved.weights != self._trainable.weights:
                raise InputError(f"{self._out} started from other weights ({saved.weights}). Choose another out.")
            (self._load_format_1 if saved.format_version == 1 else self._load)(folder)
            return saved.log
        return []

    def _saved(self) -> list[Path]:
        return sorted(log.parent for log in self._folder.glob(f"{STATE_FOLDERS}/log.json"))

    def _tensors(self) -> dict[str, Tensor]:
        """Each weight under its name, and what the optimizer keeps for it under `name/slot`."""
        tensors = {name: weight.detach() for name, weight in self._weights.items()}
        for name, weight in self._weights.items():
            tensors |= {f"{name}/{slot}": tensor for slot, tensor in self._optimizer.state.get(weight, {}).items()}
        return tensors

    def _load(self, folder: Path) -> None:
        for key in FileSystemReader(folder).read_metadata().state_dict_metadata:
            name, _, slot = key.partition("/")
            if slot:
                weight = self._weights[name]
                empty = torch.zeros((), device=weight.device) if slot == "step" else torch.zeros_like(weight)
                self._optimizer.state[weight][slot] = empty
        with _plain_errors():
            load(self._tensors(), checkpoint_id=folder)

    def _load_format_1(self, folder: Path) -> None:
        """It has whole tensors, unless it was sharded. InternVL's images were tiled whatever the settings said."""
        trainable, path = self._trainable, folder / "weights.safetensors"
        if not path.exists() or (trainable.family == "internvl" and not trainable.image_settings["image_splitting"]):
            raise InputError(f"Only the older tablehand that began {self._out} can finish it. Choose another out.")
        for name, stored in load_file(path).items():
            weight = self._weights[name]
            weight.detach().copy_(shared_like(stored, weight))
        weights = [weight for group in self._optimizer.param_groups for weight in group["params"]]
        for number, slots in torch.load(folder / "optimizer.bin", weights[0].device)["state"].items():
            weight = weights[number]
            self._optimizer.state[weight] = {
                slot: tensor if slot == "step" else shared_like(tensor, weight) for slot, tensor in slots.items()
            }


@contextmanager
def _plain_errors() -> Iterator[None]:
    """PyTorch warns where there is only one, and wraps a full disk and all else in an error of its own."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except CheckpointException as error:
        raise next(iter(error.failures.values()))[0] from None
