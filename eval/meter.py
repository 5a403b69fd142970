"""Paying for replies: each is saved as it arrives, and none is asked for once the cost has reached the cap."""

import hashlib
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields

from PIL import Image

from tablehand.agent.models import Completion, Model, Outage, Request
from tablehand.agent.models.interface import Withheld, generate, info_of
from tablehand.eval.cost import Prices, Usage, dollars
from tablehand.eval.paid_replies import PaidReplies, PaidReply
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.run_folder import RunFolder
from tablehand.files import fingerprint

_NO_USAGE = (
    "Stopped, because a reply came without a count of its tokens, so max_cost cannot be kept. "
    "Have the server or your class report its usage, or leave out max_cost."
)


class Meter:
    """Stands between a policy and its model. `spent` is what the folder has cost so far, and `cap` its most.

    An episode that was cut off starts again. It then sends the same requests, which the saved replies answer.
    """

    def __init__(
        self,
        folder: RunFolder,
        replies: PaidReplies,
        prices: Prices | None,
        spent: float,
        cap: float | None,
        batch_size: int,
    ) -> None:
        self.spent, self._folder, self._replies, self._prices, self._cap = spent, folder, replies, prices, cap
        # Why a request was withheld, once one has been.
        self.stop: str | None = None
        self._lacks_usage = False
        self._sent = defaultdict[str, Counter[str]](Counter)
        self._seconds = defaultdict[str, float](float)
        # An agent with threads of its own could otherwise have any number in flight.
        self._lock, self._in_flight = threading.Lock(), threading.Semaphore(batch_size)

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
        return record.but(paid=self._replies.usage(record.id))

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
        with self._in_flight:
            if self._cap is not None and (self._lacks_usage or self.spent >= self._cap):
                at_cap = (
                    f"Stopped at the cap of {dollars(self._cap)}, with {dollars(self.spent)} spent. Raise max_cost."
                )
                self.stop = _NO_USAGE if self._lacks_usage else at_cap
                return [Withheld(self.stop)] * len(requests)
            started, replies = time.perf_counter(), generate(model, requests)
            seconds, sharing = time.perf_counter() - started, Counter(each.episode for each in requests)
            for request, key, reply in zip(requests, keys, replies, strict=True):
                if isinstance(reply, Completion):
                    usage, wait = self._charge(request, reply), seconds / sharing[request.episode]
                    with self._folder.writing():
                        self._replies.save(request.episode, key, PaidReply(completion=reply, usage=usage, seconds=wait))
            return replies

    def _charge(self, request: Request, reply: Completion) -> Usage:
        usage = Usage.of_reply(reply.prompt_tokens, reply.completion_tokens)
        # A server sends no usage with an error, and some report a reply that met the limit as one.
        is_error = not reply.text and (reply.cut_off or reply.stopped_by)
        if usage.uncounted and is_error and reply.cut_off:
            usage.completion = request.max_tokens
        usage = Usage.total([usage, Usage(prompt=reply.side_tokens[0], completion=reply.side_tokens[1])])
        with self._lock:
            self._lacks_usage |= bool(usage.uncounted and not is_error)
            self.spent = round(self.spent + (self._prices.cost(usage) if self._prices else 0), 10)
        return usage


def _plain(value: object) -> object:
    if isinstance(value, Image.Image):
        return value.mode, value.size, hashlib.sha256(value.tobytes()).hexdigest()
    return list(map(_plain, value)) if isinstance(value, tuple | list) else repr(value)
