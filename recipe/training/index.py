"""Checking every sample before training starts, and keeping only where each one lies in the file."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, tee

import numpy as np
from numpy.typing import NDArray

from tablehand.agent.models.training_record import Mix
from tablehand.errors import InputError
from tablehand.recipe.samples import DataSet, Sample, mix_of
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.forked import forked_map
from tablehand.storage.json_lines import Place

Rows = NDArray[np.int64]

_STARTS_IMAGES, _STARTS_SCENE = 1, 2
_CHUNK = 64


@dataclass(frozen=True)
class SampleIndex:
    """Where the samples lie in their file. A row has a sample's Place, and whether it starts new images.

    `mix` counts the training samples by capability and kind. `skipped` counts those over the length limit.
    """

    validation: Rows
    training: Rows
    mix: Mix
    skipped: int

    def batches(self, config: TrainConfig) -> Iterator[Rows]:
        """All epochs' batches, shuffled. Samples on the same images stay together, as they share most of the work."""
        starts = np.flatnonzero(np.r_[True, self.training[1:, 3] > 0, True])
        for epoch in range(config.epochs):
            # The legacy generator, because its stream is frozen across NumPy versions.
            order = np.random.RandomState([config.seed, epoch]).permutation(len(starts) - 1)
            rows = (row for run in order for row in range(starts[run], starts[run + 1]))
            while batch := list(islice(rows, config.batch_size)):
                yield self.training[batch]

    def steps(self, config: TrainConfig) -> int:
        scheduled = self.scheduled_steps(config)
        return min(scheduled, config.stop_after or scheduled)

    def scheduled_steps(self, config: TrainConfig) -> int:
        return -(-len(self.training) // config.batch_size) * config.epochs


def places(rows: Rows) -> list[Place]:
    return [Place(*row) for row in rows[:, :3].tolist()]


def build_index(
    data: DataSet,
    config: TrainConfig,
    length_of: Callable[[Sample], int],
    limit: int,
    advance: Callable[[], None] = lambda: None,
) -> SampleIndex:
    """Check and index the samples. The first scenes are held out, so that a smaller run is validated on the same."""
    rows, labels, kinds = array("q"), array("i"), dict[tuple[str, str], int]()
    problems, skipped, held_out, last = data.problems(), 0, None, None
    chosen = config.chosen_capabilities

    def measured(entry: tuple[Place, Sample]) -> int | InputError:
        try:
            return length_of(entry[1])
        except InputError as error:
            return error

    read = data.read(lambda sample: sample, problems)
    entries, to_measure = tee(
        (place, sample) for place, sample in read if chosen is None or sample.capability.lower() in chosen
    )
    lengths = forked_map(measured, to_measure, config.workers or 0, _CHUNK)
    for (place, sample), length in zip(entries, lengths, strict=True):
        advance()
        if isinstance(length, InputError):
            problems.add(place.number, length)
            continue
        if length > limit:
            skipped += 1
            if config.too_long == "refuse":
                advice = f"{'Raise max_length, or set' if limit == config.max_length else 'Set'} too_long=skip."
                problems.add(place.number, f"it takes {length} tokens, and the limit is {limit}. {advice}")
            continue
        starts = _starts(last, sample)
        if held_out is None and len(labels) >= config.validation and starts == _STARTS_SCENE:
            held_out = len(labels)
        rows.extend((*place, starts))
        labels.append(kinds.setdefault((sample.capability, sample.kind), len(kinds)))
        last = sample
        if held_out is not None and len(labels) - held_out == config.samples:
            break
    problems.raise_if_any()
    table = np.frombuffer(rows, np.int64).reshape(-1, 4)
    if not len(table):
        raise InputError(f"{data.path} has no sample to train on" + (f" of {config.capabilities}." if chosen else "."))
    if config.samples is None and (held_out is None or held_out > len(table) // 5):
        held_out = int(np.flatnonzero(table[: len(table) // 5 + 1, 3] == _STARTS_SCENE)[-1])
    left = 0 if held_out is None else len(table) - held_out
    if left < (config.samples or 0):
        found = f"{left} samples besides those for validation, and not {config.samples}"
        raise InputError(f"{data.path} has {found}. Lower samples or validation.")
    counts = Counter(labels[held_out:])
    mix = mix_of((key, counts[label]) for key, label in sorted(kinds.items()) if counts[label])
    return SampleIndex(table[:held_out], table[held_out:], mix, skipped)


def _starts(last: Sample | None, sample: Sample) -> int:
    """Whether a sample starts new images, or a new scene. Unnamed scenes are the same if they share an image."""
    if last and sample.images and last.images == sample.images:
        return 0
    is_same = last and (last.scene == sample.scene if sample.scene else set(last.images) & set(sample.images))
    return _STARTS_IMAGES if is_same else _STARTS_SCENE
