"""Checking every sample before training starts, and keeping only where each one lies in the file."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tablehand.errors import InputError
from tablehand.json_lines import Place
from tablehand.recipe.samples import DataSet, Sample
from tablehand.recipe.training.settings import Settings

Rows = NDArray[np.int64]

_STARTS_IMAGES, _STARTS_SCENE = 1, 2


@dataclass(frozen=True)
class Index:
    """A row has a sample's Place, and whether it starts a run of samples on the same images.

    `mix` counts the training samples by capability and kind. `skipped` counts those over the length limit.
    """

    validation: Rows
    training: Rows
    mix: dict[str, dict[str, int]]
    skipped: int

    def batches(self, settings: Settings) -> Iterator[Rows]:
        """Shuffled anew for each epoch. Samples on the same images stay together, since they share most of the work."""
        starts = np.flatnonzero(np.r_[True, self.training[1:, 3] > 0, True])
        for epoch in range(settings.epochs):
            # The legacy generator, because its stream is frozen across NumPy versions.
            waiting: list[int] = []
            for run in np.random.RandomState([settings.seed, epoch]).permutation(len(starts) - 1):
                for row in range(starts[run], starts[run + 1]):
                    waiting.append(row)
                    if len(waiting) == settings.batch_size:
                        yield self.training[waiting]
                        waiting = []
            if waiting:
                yield self.training[waiting]

    def steps(self, settings: Settings) -> int:
        return -(-len(self.training) // settings.batch_size) * settings.epochs


def places(rows: Rows) -> list[Place]:
    return [Place(*row) for row in rows[:, :3].tolist()]


def check(data: DataSet, settings: Settings, length_of: Callable[[Sample], int], limit: int) -> Index:
    """The first scenes are held out, so that a run on fewer samples is validated on the same ones."""
    rows, labels, kinds = array("q"), array("i"), dict[tuple[str, str], int]()
    problems, skipped, held_out, last = data.problems(), 0, None, None
    chosen = settings.chosen_capabilities

    def measured(sample: Sample) -> tuple[Sample, int | None]:
        return sample, length_of(sample) if chosen is None or sample.capability.lower() in chosen else None

    for place, (sample, length) in data.read(measured, problems):
        if length is None:
            continue
        if length > limit:
            skipped += 1
            if settings.too_long == "refuse":
                advice = (
                    "Raise max_length, or set too_long=skip." if limit == settings.max_length else "Set too_long=skip."
                )
                problems.add(place.number, f"it takes {length} tokens, and the limit is {limit}. {advice}")
            continue
        starts = _starts(last, sample)
        if held_out is None and len(labels) >= settings.validation and starts == _STARTS_SCENE:
            held_out = len(labels)
        rows.extend((*place, starts))
        labels.append(kinds.setdefault((sample.capability, sample.kind), len(kinds)))
        last = sample
        if held_out is not None and len(labels) - held_out == settings.samples:
            break
    problems.raise_if_any()
    table = np.frombuffer(rows, np.int64).reshape(-1, 4)
    if not len(table):
        raise InputError(
            f"{data.path} has no sample to train on" + (f" of {settings.capabilities}." if chosen else ".")
        )
    if settings.samples is None and (held_out is None or held_out > len(table) // 5):
        held_out = int(np.flatnonzero(table[: len(table) // 5 + 1, 3] == _STARTS_SCENE)[-1])
    if held_out is None or len(table) - held_out < (settings.samples or 0):
        raise InputError(
            f"{data.path} has {len(table) - (len(table) if held_out is None else held_out)} samples besides those for "
            f"validation, and not {settings.samples}. Lower samples or validation."
        )
    counts, mix = Counter(labels[held_out:]), dict[str, dict[str, int]]()
    for (capability, kind), label in sorted(kinds.items()):
        if counts[label]:
            mix.setdefault(capability, {})[kind] = counts[label]
    return Index(table[:held_out], table[held_out:], mix, skipped)


def _starts(last: Sample | None, sample: Sample) -> int:
    """Without a scene's name, a sample is of the last one's scene if they share an image."""
    if last and sample.images and last.images == sample.images:
        return 0
    is_same = last and (last.scene == sample.scene if sample.scene else set(last.images) & set(sample.images))
    return _STARTS_IMAGES if is_same else _STARTS_SCENE
