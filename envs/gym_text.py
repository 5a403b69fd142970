"""A space for instructions in any language, which also works in Gymnasium's AsyncVectorEnv.

Gymnasium's own Text must know its characters beforehand, and a task file's are not known. It also reads its shared
memory once, before any observation is in it, and returns that ever after.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory, write_to_shared_memory
from numpy.typing import NDArray


class AnyText(spaces.Text):
    """Text of any characters. The `charset` is what `sample` draws from; `flatten` makes any other a question mark."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and self.min_length <= len(x) <= self.max_length

    def character_index(self, char: str) -> np.int32:
        return super().character_index(char if char in self.character_set else "?")


def _strings(space: AnyText, shared_memory: Any) -> NDArray[np.str_]:
    """Gymnasium sets aside 32 bits a character, which is what NumPy's strings take."""
    return np.frombuffer(shared_memory.get_obj(), f"U{space.max_length}")


def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    _strings(space, shared_memory)[index] = value


class _Texts(Sequence[str]):
    """A view of the memory, as the arrays of the other spaces are. A copy is a plain tuple."""

    def __init__(self, space: AnyText, shared_memory: Any, n: int = 1) -> None:
        self._strings = _strings(space, shared_memory)

    def __getitem__(self, index: Any) -> Any:
        return tuple(self._strings.tolist())[index]

    def __len__(self) -> int:
        return len(self._strings)

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self._strings.tolist())


write_to_shared_memory.register(AnyText, _write)
read_from_shared_memory.register(AnyText, _Texts)  # type: ignore[arg-type]
