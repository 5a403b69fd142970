"""Joining the model calls of several turns into batches, the same ones however long each turn takes."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

from tablehand.agent.model_handle import Generate
from tablehand.agent.models import Completion, Outage, Request
from tablehand.runtime.workers import in_thread

T = TypeVar("T")
_Waiting = tuple[Sequence[Request], Future[list[Completion | Outage]]]


def in_lockstep(turns: Sequence[Callable[[Generate], T]], generate: Generate) -> list[Future[T]]:
    """Run turns one at a time, each until it calls the model or ends. Then answer their calls together, and repeat."""
    # A thread puts its call here, or None when it ends.
    pauses: SimpleQueue[_Waiting | None] = SimpleQueue()

    def call(requests: Sequence[Request]) -> list[Completion | Outage]:
        replies: Future[list[Completion | Outage]] = Future()
        pauses.put((requests, replies))
        return replies.result()

    results, paused = [], []
    for turn in turns:
        results.append(in_thread(turn, call))
        results[-1].add_done_callback(lambda _: pauses.put(None))
        paused.append(pauses.get())
    while waiting := list(filter(None, paused)):
        try:
            replies = iter(generate([request for requests, _ in waiting for request in requests]))
        except BaseException:
            for _, future in waiting:
                future.cancel()
            raise
        paused = []
        for requests, future in waiting:
            future.set_result([next(replies) for _ in requests])
            paused.append(pauses.get())
    return results
