"""A text space that works in Gymnasium's AsyncVectorEnv.

Gymnasium reads a Text space's shared memory once, before any observation is in it, and returns that ever after.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory


class SharedText(spaces.Text):
    """A Text space whose shared memory is read anew for each observation."""


class _Texts(Sequence[str]):
    """A view of the memory, as the arrays of the other spaces are. A copy is a plain tuple."""

    def __init__(self, space: SharedText, shared_memory: Any, n: int = 1) -> None:
        self._read = partial(read_from_shared_memory.dispatch(spaces.Text), space, shared_memory, n)

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __len__(self) -> int:
        return len(self._read())

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self._read())


read_from_shared_memory.register(SharedText, _Texts)  # type: ignore[arg-type]
