"""When glibc gives freed memory back to the system. With any other C library these do nothing."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# From mallopt(3): M_TRIM_THRESHOLD and M_MMAP_MAX.
_KEEPING, _DEFAULTS = {-1: -1, -4: 0}, {-1: 128 * 1024, -4: 65536}


def trim_heap() -> None:
    """Give back the holes that freed tensors have left."""
    if _LIBC:
        _LIBC.malloc_trim(0)


@contextmanager
def freed_memory_kept() -> Iterator[None]:
    """For the next tensor. A fresh page costs a fault, and those can take a third of a training step on a CPU."""
    _set(_KEEPING)
    try:
        yield
    finally:
        _set(_DEFAULTS)
        trim_heap()


def _set(options: dict[int, int]) -> None:
    for option, value in options.items():
        if _LIBC:
            _LIBC.mallopt(option, value)
