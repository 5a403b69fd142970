"""The threads of our own kernels."""

import numba
import torch


def use_torchs_threads() -> None:
    """Call it before a parallel kernel. Numba and torch share OpenMP, and numba's start would take all the cores."""
    count = torch.get_num_threads()
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(count)
