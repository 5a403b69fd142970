"""The training loop, in one process or in each of those that `accelerate launch` starts."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from statistics import fmean

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from torch.distributed.fsdp import FSDPModule
from torch.nn.parallel import DistributedDataParallel

from tablehand.errors import TablehandError
from tablehand.recipe.samples import DataSet
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.feed import Batch, Feed
from tablehand.recipe.training.folder import Log, LogEntry
from tablehand.recipe.training.index import Rows, SampleIndex
from tablehand.recipe.training.model import TrainableModel
from tablehand.recipe.training.muon import Muon
from tablehand.recipe.training.packing import Pack
from tablehand.recipe.training.sharding import whole
from tablehand.recipe.training.state import TrainingState

_MAX_GRADIENT_NORM = 1.0


class Loop:
    def __init__(self, trainable: TrainableModel, data: DataSet, config: TrainConfig, out: Path) -> None:
        self._trainable, self._data, self._config, self._processes = trainable, data, config, PartialState()
        self._learning = learning = [weight for weight in trainable.parameters() if weight.requires_grad]
        groups = [
            {"params": [weight for weight in learning if weight.ndim > 1], "weight_decay": config.weight_decay},
            {"params": [weight for weight in learning if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimizer = Muon(groups) if config.uses_muon else torch.optim.AdamW(groups, fused=True)
        self.state = TrainingState(trainable, self._optimizer, out)
        is_copied = self._processes.num_processes > 1 and not isinstance(trainable, FSDPModule)
        # A pass without images leaves the connector out.
        self._model = DistributedDataParallel(trainable, find_unused_parameters=True) if is_copied else trainable

    def run(self, index: SampleIndex, log: Log, on_step: Callable[[Log], None]) -> None:
        """Take the steps that `log` lacks, adding an entry for each."""
        config, steps = self._config, index.steps(self._config)
        validated = {-(-steps * n // config.validations) for n in range(1, config.validations + 1)}
        with closing(Feed(self._trainable, self._data, config.workers or 0)) as feed:
            batches = feed.batches(islice(index.batches(config), len(log), None))
            for step in range(len(log), steps):
                started = time.perf_counter()
                entry = self._step(next(batches), step, config.learning_rate_at(step, index.scheduled_steps(config)))
                entry.seconds = time.perf_counter() - started
                if step + 1 in validated and len(index.validation):
                    entry.validation_loss = self._validate(feed, index.validation)
                log.append(entry)
                if (step + 1) % config.save_every == 0 and step + 1 < steps:
                    self.state.save(log)
                on_step(log)

    def _step(self, batch: Batch, step: int, rate: float) -> LogEntry:
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        # So that any dropout is the same after a resume.
        torch.manual_seed(hash((self._config.seed, step, self._processes.process_index)) % 2**63)
        entry = self._run_batch(batch, learn=True)
        # Sharding gives them a gradient of 0, on which their momentum would move them.
        if not any(gather_object([bool(pack.images) for pack in batch.packs])):
            for weight in self._trainable.image_weights():
                weight.grad = None
        if not whole(torch.nn.utils.clip_grad_norm_(self._learning, _MAX_GRADIENT_NORM)).isfinite():
            raise TablehandError(f"The gradient at step {step + 1} is not finite. Lower learning_rate, in another out.")
        self._optimizer.step()
        self._optimizer.zero_grad()
        return entry.with_changes(step=step + 1, learning_rate=rate)

    def _validate(self, feed: Feed, rows: Rows) -> float:
        self._model.eval()
        with torch.no_grad():
            size = self._config.batch_size
            batches = feed.batches(rows[start : start + size] for start in range(0, len(rows), size))
            results = [self._run_batch(batch, learn=False) for batch in batches]
        self._model.train()
        return fmean([entry.loss for entry in results], weights=[entry.answer_tokens for entry in results])

    def _run_batch(self, batch: Batch, learn: bool) -> LogEntry:
        """One batch, in as many passes as it takes. The loss is the mean over all its answer tokens."""
        model, packs = self._model, batch.packs
        shares = gather_object([(len(packs), sum(len(pack.labels) for pack in packs))])
        passes, answer_tokens = max(count for count, _ in shares), sum(labels for _, labels in shares)
        results, waiting, last = [], iter(batch.passes), passes - 1
        current = next(waiting)
        for number in range(passes):
            # Shards exchange gradients in every pass: to put that off, each process would have to hold them whole.
            with model.no_sync() if isinstance(model, DistributedDataParallel) and number < last else nullcontext():
                losses, is_first_choice = model(*current)
                if learn:
                    # Gradients are averaged over the processes.
                    weight = self._processes.num_processes / answer_tokens if number < len(packs) else 0
                    (losses.sum() * weight).backward()
            results.append((losses.detach(), is_first_choice))
            # The processes wait for each other in every pass, so one that has run out repeats its last to no effect.
            current = next(waiting, current)
        # Only now are they read, since that waits for a GPU.
        loss, verdicts = 0.0, list[tuple[str, bool]]()
        for pack, (losses, is_first_choice) in zip(packs, results, strict=False):
            loss += losses.sum().item()
            verdicts += _verdicts(pack, is_first_choice.tolist())
        # Each process gives a list, and they are joined.
        counts = Counter(gather_object(verdicts))
        return LogEntry(
            loss=sum(gather_object([loss])) / answer_tokens,
            samples=batch.samples,
            tokens=sum(gather_object([pack.tokens for pack in packs])),
            answer_tokens=answer_tokens,
            right={kind: [counts[kind, True], counts[kind, True] + counts[kind, False]] for kind, _ in counts},
        )


def _verdicts(pack: Pack, is_first_choice: Sequence[bool]) -> Iterator[tuple[str, bool]]:
    """Each sample's kind, and whether greedy decoding would have given its whole answer."""
    start = 0
    for example in pack.examples:
        end = start + len(example.answer_positions)
        yield example.sample.kind, all(is_first_choice[start:end])
        start = end
