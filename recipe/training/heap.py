"""Keeping freed memory for the next pass. A fresh page costs a fault, and those can take a third of a CPU's step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# From mallopt(3): each option, with its value for keeping memory and its default.
_TRIM_THRESHOLD, _MMAP_MAX = (-1, -1, 128 * 1024), (-4, 0, 65536)


@contextmanager
def freed_memory_kept() -> Iterator[None]:
    """With glibc, which otherwise returns each large tensor's pages to the system."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for option, keeping, _ in _TRIM_THRESHOLD, _MMAP_MAX:
        libc.mallopt(option, keeping)
    try:
        yield
    finally:
        for option, _, default in _TRIM_THRESHOLD, _MMAP_MAX:
            libc.mallopt(option, default)
        libc.malloc_trim(0)
