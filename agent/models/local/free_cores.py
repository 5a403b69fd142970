"""Running a model on only the cores that other programs leave free.

Torch's threads wait for each other after every operation. If one has to share its core, all stand still while it is off
that core, and the model is many times slower than on one thread.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import psutil
import torch

_SECONDS_BETWEEN_LOOKS = 0.5
# A core counts as free if other programs use no more of it than this.
_TOLERATED_LOAD = 0.5


class _Usage(NamedTuple):
    """A time, and the processor seconds that other programs had used by then on the cores that this one may use."""

    time: float
    others: float
    cores: int


class FreeCores:
    """Sets torch's number of threads again and again while a model runs."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._last = _usage()
        self._free = self._last.cores
        self._most_threads: int | None = None
        # The time that the model has run since the last look, and what other programs have used meanwhile.
        self._seconds = self._others = 0.0
        # Each pass over tokens or over an image begins with one of these.
        for module in model.modules():
            if isinstance(module, torch.nn.Embedding | torch.nn.Conv2d | torch.nn.Conv3d):
                module.register_forward_pre_hook(lambda *_: self._adjust())

    @contextmanager
    def only(self) -> Iterator[None]:
        """The block uses no more threads than torch has now, and leaves it with as many."""
        self._most_threads = most = torch.get_num_threads()
        # What ran since the last block, such as the simulator, says nothing of this one.
        self._last = _usage()
        try:
            yield
        finally:
            self._measure()
            self._most_threads = None
            _set_threads(most)

    def _adjust(self) -> None:
        if self._most_threads is None:
            return
        if self._seconds + time.monotonic() - self._last.time > _SECONDS_BETWEEN_LOOKS:
            self._measure()
            self._free = int(self._last.cores - self._others / self._seconds + _TOLERATED_LOAD)
            self._seconds = self._others = 0.0
        _set_threads(max(1, min(self._free, self._most_threads)))

    def _measure(self) -> None:
        before, self._last = self._last, _usage()
        self._seconds += self._last.time - before.time
        self._others += self._last.others - before.others


@contextmanager
def one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    _set_threads(1)
    try:
        yield
    finally:
        _set_threads(before)


def _set_threads(count: int) -> None:
    # Setting it also empties a cache of kernels.
    if count != torch.get_num_threads():
        torch.set_num_threads(count)


def _usage() -> _Usage:
    cores = dict(enumerate(psutil.cpu_times(percpu=True)))
    allowed = os.sched_getaffinity(0) & cores.keys() if hasattr(os, "sched_getaffinity") else cores.keys()
    # Not the time of programs with a low priority, such as those that draw the videos: they give way.
    busy = sum(cores[number].user + cores[number].system for number in allowed)
    return _Usage(time.monotonic(), busy - time.process_time(), len(allowed))
