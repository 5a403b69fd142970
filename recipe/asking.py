"""Putting many questions to a model, in batches, through its folder's reply cache."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import wait
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import TypeVar, cast

from tablehand.agent.models.budget import Budget
from tablehand.agent.models.cache import Meter, PaidReply, ReplyCache
from tablehand.agent.models.config import HfConfig, ModelConfig
from tablehand.agent.models.cost import Usage
from tablehand.agent.models.interface import (
    Completion,
    Flagged,
    Limit,
    Model,
    Outage,
    Parts,
    Refused,
    RefusedRequest,
    Request,
    info_of,
)
from tablehand.agent.models.training_record import ModelInfo
from tablehand.errors import InputError, TablehandError
from tablehand.runtime.workers import in_thread

T = TypeVar("T")

# What stands for the reply to a request that was refused for good. Only a question can end this way.
REFUSAL = Completion("", stopped_by=cast(Limit, "refusal"))
_FLAGGED = PaidReply(completion=Completion("", stopped_by="moderation"), usage=Usage(uncounted=1))
# After so many requests in a row without a reply, the fault is taken to be the server's or the settings'.
_MOST_OUTAGES, _MOST_REFUSALS = 3, 64


class Asker:
    """Gets one model's replies by key. The model is loaded only if `cache` lacks one.

    `refusals` has the causes of those that it would not give. They cost nothing, and the next command asks again.
    """

    def __init__(self, config: ModelConfig, seed: int, cache: ReplyCache) -> None:
        self._config, self._seed, self._cache, self.budget = config, seed, cache, Budget(config)
        self.refusals: dict[str, str] = {}
        self._has_replies = False

    @property
    def info(self) -> ModelInfo | None:
        """What the model said of itself."""
        stored = self._cache.model_info
        return ModelInfo.model_validate({"label": self._config.label, **stored}) if stored else None

    def replies(
        self, items: Iterable[tuple[str, T]], parts: Callable[[T], Parts], goes_on: bool = False
    ) -> Iterator[tuple[T, Completion]]:
        """Each item with its reply, in order. An outage raises, once the other replies of its batch are kept.

        With `goes_on`, the later items are first asked and stored too, for as long as the model answers.
        """
        items, outages, in_a_row = iter(items), list[Outage](), 0
        while batch := list(islice(items, self._config.batch_size)):
            lacking = {key: parts(item) for key, item in batch if self._known(key) is None}
            failed = self._ask(lacking) if lacking else []
            self._has_replies = self._has_replies or any(self._cache.get(key) for key, _ in batch)
            if len(self.refusals) >= _MOST_REFUSALS and not self._has_replies:
                raise self.refusal_error()
            outages += failed
            in_a_row = in_a_row + len(failed) if len(failed) == len(lacking) else 0
            if outages and (not goes_on or in_a_row >= _MOST_OUTAGES):
                break
            if not outages:
                yield from ((item, cast(Completion, self._known(key))) for key, item in batch)
        if outages:
            raise TablehandError(f"The model gave no reply: {outages[0].reason}")

    def refusal_error(self) -> InputError:
        return InputError(f"Requests that were refused: {len(self.refusals)}. {next(iter(self.refusals.values()))}")

    def _known(self, key: str) -> Completion | None:
        if key in self.refusals:
            return REFUSAL
        saved = self._cache.get(key)
        reply = saved.completion if saved else None
        # What a filter stopped halfway is no answer.
        return replace(reply, text="") if reply and reply.stopped_by else reply

    def _ask(self, prompts: Mapping[str, Parts]) -> list[Outage]:
        """Ask and store. Returns the outages."""
        requests = {key: self._config.request(parts, self._seed, key) for key, parts in prompts.items()}
        if getattr(self._model, "is_concurrent", False):
            futures = [in_thread(self._send, {key: request}) for key, request in requests.items()]
            # If one fails, the others are still paid for.
            wait(futures)
            replies = [future.result()[0] for future in futures]
        else:
            replies = self._send(requests)
        self._note_refused_parameters()
        outages = []
        for key, reply in zip(prompts, replies, strict=True):
            if isinstance(reply, Flagged):
                # It would be refused every time, and the other questions would never get their score.
                self._cache.update({key: _FLAGGED})
            elif isinstance(reply, Refused):
                self.refusals[key] = reply.reason
            elif isinstance(reply, Outage):
                outages.append(reply)
        if outages and self.budget.stop:
            raise TablehandError(self.budget.stop)
        return outages

    def _send(self, requests: Mapping[str, Request]) -> list[Completion | Outage]:
        try:
            return Meter(self._cache, self.budget).generate(self._model, list(requests.values()), list(requests))
        except RefusedRequest as error:
            if len(requests) == 1:
                return [Refused(str(error))]
            return [self._send({key: request})[0] for key, request in requests.items()]

    def _note_refused_parameters(self) -> None:
        stored, refused = self._cache.model_info or {}, info_of(self._model).get("refused_parameters")
        known = set(stored.get("refused_parameters", []))
        if isinstance(refused, list) and not known.issuperset(refused):
            self._cache.save_model_info(stored | {"refused_parameters": sorted(known.union(map(str, refused)))})

    @cached_property
    def _model(self) -> Model:
        config = self._config
        # The replies of format 1 are from one tile an image, and the rest must be alike.
        if isinstance(config, HfConfig) and self._cache.is_format_1:
            config = config.for_questions(False)
        model = config.load()
        # Each reply names its own server, which may change.
        info = {key: value for key, value in info_of(model).items() if key != "server"}
        if not self.info:
            self._cache.save_model_info({"is_model": bool(getattr(model, "is_model", True)), **info})
        elif (weights := self.info.get("weights")) != info.get("weights"):
            raise InputError(f"{self._cache.path.parent} has replies of other weights ({weights}). Choose another out.")
        return model
