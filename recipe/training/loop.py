"""The training loop, in one process or in each of those that `accelerate launch` starts."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from tablehand.recipe.images import image_size
from tablehand.recipe.samples import DataSet
from tablehand.recipe.training.index import Index, Rows, places
from tablehand.recipe.training.learner import Learner
from tablehand.recipe.training.muon import Muon
from tablehand.recipe.training.packing import Pack
from tablehand.recipe.training.settings import Settings
from tablehand.recipe.training.state import Log, State

_MAX_GRADIENT_NORM = 1.0


class Loop:
    def __init__(self, accelerator: Accelerator, learner: Learner, data: DataSet, settings: Settings) -> None:
        self._accelerator, self._learner, self._data, self._settings = accelerator, learner, data, settings
        learning = [weight for weight in learner.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in learning if weight.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [weight for weight in learning if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = Muon(groups) if settings.uses_muon else torch.optim.AdamW(groups, fused=True)
        self.model, self._optimizer = accelerator.prepare(learner, optimizer)

    def run(self, index: Index, state: State, log: Log, on_step: Callable[[Log], None]) -> None:
        """Take the steps that `log` lacks, adding an entry for each."""
        settings, steps = self._settings, index.steps(self._settings)
        validated = {-(-steps * n // settings.validations) for n in range(1, settings.validations + 1)}
        for step, rows in islice(enumerate(index.batches(settings)), len(log), None):
            started, rate = time.perf_counter(), settings.learning_rate_at(step, steps)
            for group in self._optimizer.param_groups:
                group["lr"] = rate
            # So that any dropout is the same after a resume.
            torch.manual_seed(hash((settings.seed, step, self._accelerator.process_index)) % 2**63)
            entry = {"step": step + 1, "learning_rate": rate, **self._passes(rows, learn=True)}
            norm = self._accelerator.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
            if not norm.isfinite():
                raise FloatingPointError(step + 1)
            self._optimizer.step()
            self._optimizer.zero_grad()
            entry["seconds"] = time.perf_counter() - started
            if step + 1 in validated and len(index.validation):
                entry["validation_loss"] = self._validate(index.validation)
            log.append(entry)
            if (step + 1) % settings.save_every == 0 and step + 1 < steps:
                state.save(log)
            on_step(log)

    def _validate(self, rows: Rows) -> float:
        self.model.eval()
        with torch.no_grad():
            size = self._settings.batch_size
            results = [self._passes(rows[start : start + size], learn=False) for start in range(0, len(rows), size)]
        self.model.train()
        return float(np.average([each["loss"] for each in results], weights=[each["taught"] for each in results]))

    def _passes(self, rows: Rows, learn: bool) -> dict[str, Any]:
        """One batch, in as many passes as it takes. The loss is the mean over all its answer tokens."""
        accelerator = self._accelerator
        own = self._packs(np.array_split(rows, accelerator.num_processes)[accelerator.process_index])
        shares = gather_object([(len(own), sum(len(each.targets) for each in own))])
        passes, taught = max(count for count, _ in shares), sum(targets for _, targets in shares)
        total, right = 0.0, defaultdict[str, list[bool]](list)
        # The processes wait for each other in every pass, so one that has run out repeats a sample to no effect.
        fillers = self._packs(rows[:1]) * (passes - len(own)) if len(own) < passes else []
        for number, packed in enumerate(own + fillers):
            is_own = number < len(own)
            with nullcontext() if number == passes - 1 else accelerator.no_sync(self.model):
                losses, is_first_choice = self.model(packed)
                if learn:
                    # Gradients are averaged over the processes.
                    accelerator.backward(losses.sum() * is_own * accelerator.num_processes / taught)
            if is_own:
                total += losses.sum().item()
                _count_right(packed, is_first_choice.tolist(), right)
        return _merged(gather_object([(total, dict(right), sum(len(each.tokens) for each in own))]), len(rows), taught)

    def _packs(self, rows: Rows) -> list[Pack]:
        return list(
            self._learner.packs(self._learner.example(self._data.at(each), image_size) for each in places(rows))
        )


def _count_right(packed: Pack, is_first_choice: Sequence[bool], right: defaultdict[str, list[bool]]) -> None:
    """A sample is right if greedy decoding would have written its whole answer."""
    wrong = {target.example for target, is_right in zip(packed.targets, is_first_choice, strict=True) if not is_right}
    for number, example in enumerate(packed.examples):
        right[example.sample.kind].append(number not in wrong)


def _merged(parts: Sequence[tuple[float, dict[str, list[bool]], int]], samples: int, taught: int) -> dict[str, Any]:
    right: dict[str, list[int]] = {}
    for kind, results in (pair for _, each, _ in parts for pair in each.items()):
        before = right.get(kind, [0, 0])
        right[kind] = [before[0] + sum(results), before[1] + len(results)]
    loss, tokens = sum(part[0] for part in parts) / taught, sum(part[2] for part in parts)
    return {"loss": loss, "samples": samples, "tokens": tokens, "taught": taught, "right": right}
