"""Compiling loops with numba."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function, **options: Any) -> Function:
    """A function that numba compiles at its first call, and keeps beside the source or in the user's cache.

    Numba is not imported before then, which spares every process that calls none.
    """
    return cast(Function, _Deferred(function, {"nogil": True, "error_model": "numpy", **options}))


class _Deferred:
    def __init__(self, function: Callable[..., object], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self.jitted(*args, **kwargs)

    @cached_property
    def jitted(self) -> Callable[..., object]:
        import numba

        # Compiled code can call only what numba itself has wrapped, so its callees are unwrapped in their module.
        module = self._function.__globals__
        for name in self._function.__code__.co_names:
            if isinstance(callee := module.get(name), _Deferred) and callee is not self:
                module[name] = callee.jitted
        try:
            return cast(Callable[..., object], numba.njit(self._function, cache=True, **self._options))
        except RuntimeError:  # Neither folder can be written.
            return cast(Callable[..., object], numba.njit(self._function, **self._options))
