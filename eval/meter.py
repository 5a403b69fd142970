"""Paying for an episode's replies: each is saved as it arrives, and none is bought twice."""

import hashlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from secrets import token_hex

from PIL import Image

from tablehand.agent.models import Completion, Model, Outage, Request
from tablehand.agent.models.cost import Prices, Usage
from tablehand.agent.models.interface import info_of
from tablehand.eval.budget import Budget, Cap, usage_of
from tablehand.eval.paid_replies import PaidReplies, PaidReply
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.run.folder import RunFolder
from tablehand.storage.files import fingerprint


class Meter:
    """Stands between a policy and its model. `paid` is what the folder has cost so far.

    An episode that was cut off starts again. It then sends the same requests, which the saved replies answer.
    """

    def __init__(
        self,
        folder: RunFolder,
        replies: PaidReplies,
        prices: Prices | None,
        paid: Usage,
        cap: Cap | None,
        batch_size: int,
    ) -> None:
        self._folder, self._replies = folder, replies
        self.budget = Budget(prices, paid, cap, self, batch_size)
        self._sent = defaultdict[str, Counter[str]](Counter)
        self._seconds = defaultdict[str, float](float)
        self._lock = threading.Lock()

    def generate(self, model: Model, requests: Sequence[Request]) -> list[Completion | Outage]:
        weights = info_of(model).get("weights")
        keys = [self._key(request, weights) for request in requests]
        saved = [self._saved(request, key) for request, key in zip(requests, keys, strict=True)]
        lacking = [number for number, reply in enumerate(saved) if reply is None]
        bought = iter(self._buy(model, [requests[n] for n in lacking], [keys[n] for n in lacking]) if lacking else ())
        return [reply or next(bought) for reply in saved]

    def seconds_saved(self, episode: str) -> float:
        """How long an earlier command waited for the saved replies that this episode got since the last call."""
        with self._lock:
            return self._seconds.pop(episode, 0.0)

    def settled(self, record: EpisodeRecord) -> EpisodeRecord:
        """The record with all that was paid for its episode."""
        self._sent.pop(record.id, None)
        return record.with_changes(paid=self._replies.usage(record.id))

    def add_loss(self, request: Request, usage: Usage) -> Callable[[], None]:
        """Save the cost of a request without a reply among its episode's replies, under a key that no request has."""
        self._save(request.episode, key := token_hex(8), PaidReply(completion=None, usage=usage, seconds=0))
        return partial(self._replies.remove, request.episode, key)

    def _key(self, request: Request, weights: object) -> str:
        digest = fingerprint([weights, *(_plain(getattr(request, each.name)) for each in fields(request))])
        with self._lock:
            # The same request again wants another reply.
            self._sent[request.episode][digest] += 1
            return fingerprint([digest, self._sent[request.episode][digest]])

    def _saved(self, request: Request, key: str) -> Completion | None:
        if not (saved := self._replies.get(request.episode, key)):
            return None
        with self._lock:
            self._seconds[request.episode] += saved.seconds
        return saved.completion

    def _buy(self, model: Model, requests: Sequence[Request], keys: Sequence[str]) -> Sequence[Completion | Outage]:
        started, sharing = time.perf_counter(), Counter(request.episode for request in requests)

        def keep(number: int, reply: Completion) -> None:
            request = requests[number]
            usage = usage_of(reply, request.max_tokens)
            wait = (time.perf_counter() - started) / sharing[request.episode]
            self._save(request.episode, keys[number], PaidReply(completion=reply, usage=usage, seconds=wait))

        return self.budget.buy(model, requests, keep)

    def _save(self, episode: str, key: str, reply: PaidReply) -> None:
        with self._folder.writing():
            self._replies.save(episode, key, reply)


def _plain(value: object) -> object:
    if isinstance(value, Image.Image):
        return value.mode, value.size, hashlib.sha256(value.tobytes()).hexdigest()
    return list(map(_plain, value)) if isinstance(value, tuple | list) else repr(value)
