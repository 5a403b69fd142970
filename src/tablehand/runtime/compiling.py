"""Compiling loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function, **options: Any) -> Function:
    """It is compiled at its first call, and kept for later runs beside the source or in the user's cache."""
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy", **options))
    except RuntimeError:  # Neither folder can be written.
        return cast(Function, numba.njit(function, error_model="numpy", **options))
