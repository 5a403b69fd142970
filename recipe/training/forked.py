"""Mapping in forked processes, which inherit the tokenizer and the processor and hand tensors back in shared memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from tablehand.errors import TablehandError

T = TypeVar("T")
R = TypeVar("R")


class _Calls:
    """A data set for PyTorch's loader, whose item under a key is a function's result for that key."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __getitem__(self, item: Any) -> tuple[Any, TablehandError | None]:
        # The loader would replace an error's message with its traceback.
        try:
            return self._function(item), None
        except TablehandError as error:
            return None, error


def forked_map(function: Callable[[T], R], items: Iterable[T], workers: int, chunk: int = 1) -> Iterator[R]:
    """The results in order. Each worker is up to two chunks ahead. Without workers, it is `map`."""
    if not workers:
        yield from map(function, items)
        return
    # Late, so that a mistyped setting does not wait for torch.
    from torch.multiprocessing import set_sharing_strategy
    from torch.utils.data import DataLoader

    # Otherwise each tensor is an open file, and a batch of many images passes the limit on those.
    set_sharing_strategy("file_system")
    calls: Any = _Calls(function)
    loader = DataLoader(
        calls, chunk, sampler=items, num_workers=workers, collate_fn=list, multiprocessing_context="fork"
    )
    for results in loader:
        for result, error in results:
            if error:
                raise error
            yield result
