"""Preparing a process's input in a thread or in workers, while the model works on what came before."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from accelerate import PartialState

from tablehand.recipe.images import image_size
from tablehand.recipe.samples import DataSet
from tablehand.recipe.training.forked import forked_map
from tablehand.recipe.training.index import Rows, places
from tablehand.recipe.training.model import ReadImages, TrainableModel
from tablehand.recipe.training.packing import Pack

T = TypeVar("T")
R = TypeVar("R")


class Batch(NamedTuple):
    """A process's share of a batch of `samples`. `passes` has each pack with its images, or else a stand-in."""

    samples: int
    packs: list[Pack]
    passes: Iterable[tuple[Pack, ReadImages]]


class Feed:
    """Tokens are made a batch ahead, and pixels only a pass ahead, as a whole batch's could fill the memory.

    One thread does it all, because a tokenizer and a processor cannot be shared between threads. A GPU can outrun that
    thread, and `workers` then prepare whole batches.
    """

    def __init__(self, trainable: TrainableModel, data: DataSet, workers: int) -> None:
        self._trainable, self._data, self._workers, self._processes = trainable, data, workers, PartialState()
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def batches(self, batches: Iterable[Rows]) -> Iterator[Batch]:
        if self._workers:
            return forked_map(self._whole_batch, batches, self._workers)
        return self._ahead(self._batch, batches)

    def _batch(self, rows: Rows) -> Batch:
        packs, (first, *rest) = self._share(rows)
        return Batch(len(rows), packs, self._ahead(self._pass, rest, self._pass(first)))

    def _whole_batch(self, rows: Rows) -> Batch:
        packs, passes = self._share(rows)
        return Batch(len(rows), packs, list(map(self._pass, passes)))

    def _share(self, rows: Rows) -> tuple[list[Pack], list[Pack]]:
        """This process's packs, and those that it runs: every process must run one, even if it has none."""
        packs = self._packs(np.array_split(rows, self._processes.num_processes)[self._processes.process_index])
        return packs, packs or self._packs(rows[:1])

    def _packs(self, rows: Rows) -> list[Pack]:
        examples = (self._trainable.example(self._data.at(place), image_size) for place in places(rows))
        return list(self._trainable.packs(examples))

    def _pass(self, pack: Pack) -> tuple[Pack, ReadImages]:
        return pack, self._trainable.read_images(pack)

    def _ahead(self, prepare: Callable[[T], R], items: Iterable[T], *ready: R) -> Iterator[R]:
        """What is `ready`, and then each item prepared. The next is begun before one is given out."""
        begun = (self._thread.submit(prepare, item) for item in items)
        coming = next(begun, None)
        yield from ready
        while current := coming:
            coming = next(begun, None)
            yield current.result()
