"""The training loop, in one process or in each of those that `accelerate launch` starts."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import islice

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object

from tablehand.errors import TablehandError
from tablehand.recipe.images import image_size
from tablehand.recipe.samples import DataSet
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.folder import Log, LogEntry
from tablehand.recipe.training.index import Rows, SampleIndex, places
from tablehand.recipe.training.model import TrainableModel
from tablehand.recipe.training.muon import Muon
from tablehand.recipe.training.packing import Pack
from tablehand.recipe.training.state import TrainingState

_MAX_GRADIENT_NORM = 1.0


class Loop:
    def __init__(self, accelerator: Accelerator, trainable: TrainableModel, data: DataSet, config: TrainConfig) -> None:
        self._accelerator, self._trainable, self._data, self._config = accelerator, trainable, data, config
        learning = [weight for weight in trainable.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in learning if weight.ndim > 1], "weight_decay": config.weight_decay},
            {"params": [weight for weight in learning if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        optimizer = Muon(groups) if config.uses_muon else torch.optim.AdamW(groups, fused=True)
        self.model, self._optimizer = accelerator.prepare(trainable, optimizer)

    def run(self, index: SampleIndex, state: TrainingState, log: Log, on_step: Callable[[Log], None]) -> None:
        """Take the steps that `log` lacks, adding an entry for each."""
        config, steps = self._config, index.steps(self._config)
        validated = {-(-steps * n // config.validations) for n in range(1, config.validations + 1)}
        for step, rows in islice(enumerate(index.batches(config)), len(log), None):
            started, rate = time.perf_counter(), config.learning_rate_at(step, steps)
            for group in self._optimizer.param_groups:
                group["lr"] = rate
            # So that any dropout is the same after a resume.
            torch.manual_seed(hash((config.seed, step, self._accelerator.process_index)) % 2**63)
            entry = self._run_batch(rows, learn=True)
            norm = self._accelerator.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
            if not norm.isfinite():
                raise TablehandError(
                    f"The gradient at step {step + 1} is not finite. Lower learning_rate, in another out."
                )
            self._optimizer.step()
            self._optimizer.zero_grad()
            entry.step, entry.learning_rate, entry.seconds = step + 1, rate, time.perf_counter() - started
            if step + 1 in validated and len(index.validation):
                entry.validation_loss = self._validate(index.validation)
            log.append(entry)
            if (step + 1) % config.save_every == 0 and step + 1 < steps:
                state.save(log)
            on_step(log)

    def _validate(self, rows: Rows) -> float:
        self.model.eval()
        with torch.no_grad():
            size = self._config.batch_size
            results = [self._run_batch(rows[start : start + size], learn=False) for start in range(0, len(rows), size)]
        self.model.train()
        return float(np.average([each.loss for each in results], weights=[each.answer_tokens for each in results]))

    def _run_batch(self, rows: Rows, learn: bool) -> LogEntry:
        """One batch, in as many passes as it takes. The loss is the mean over all its answer tokens."""
        accelerator = self._accelerator
        own = self._packs(np.array_split(rows, accelerator.num_processes)[accelerator.process_index])
        shares = gather_object([(len(own), sum(len(each.targets) for each in own))])
        passes, answer_tokens = max(count for count, _ in shares), sum(targets for _, targets in shares)
        loss, verdicts = 0.0, list[tuple[str, bool]]()
        # The processes wait for each other in every pass, so one that has run out repeats a sample to no effect.
        fillers = self._packs(rows[:1]) * (passes - len(own)) if len(own) < passes else []
        for number, packed in enumerate(own + fillers):
            is_own = number < len(own)
            with nullcontext() if number == passes - 1 else accelerator.no_sync(self.model):
                losses, is_first_choice = self.model(packed)
                if learn:
                    # Gradients are averaged over the processes.
                    accelerator.backward(losses.sum() * is_own * accelerator.num_processes / answer_tokens)
            if is_own:
                loss += losses.sum().item()
                verdicts += _verdicts(packed, is_first_choice.tolist())
        # Each process gives a list, and they are joined.
        counts = Counter(gather_object(verdicts))
        return LogEntry(
            loss=sum(gather_object([loss])) / answer_tokens,
            samples=len(rows),
            tokens=sum(gather_object([len(each.tokens) for each in own])),
            answer_tokens=answer_tokens,
            right={kind: [counts[kind, True], counts[kind, True] + counts[kind, False]] for kind, _ in counts},
        )

    def _packs(self, rows: Rows) -> list[Pack]:
        examples = (self._trainable.example(self._data.at(each), image_size) for each in places(rows))
        return list(self._trainable.packs(examples))


def _verdicts(packed: Pack, is_first_choice: Sequence[bool]) -> list[tuple[str, bool]]:
    """Each sample's kind, and whether greedy decoding would have written its whole answer."""
    wrong = {target.example for target, is_right in zip(packed.targets, is_first_choice, strict=True) if not is_right}
    return [(example.sample.kind, number not in wrong) for number, example in enumerate(packed.examples)]
