"""Policies: what the loop asks for a reply."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from tablehand.agent.models import Completion, Model, Outage, Request
from tablehand.agent.models.interface import MIN_CONSTRAINED_TOKENS, generate, info_of, seed_for
from tablehand.agent.reply import CONSTRAINED_SCHEMA
from tablehand.agent.simulation import Peek
from tablehand.errors import InputError, check_range
from tablehand.perception.observation import Observation
from tablehand.prompts.feedback import History
from tablehand.prompts.names import Names
from tablehand.prompts.prompter import Prompt, Prompter


@dataclass(frozen=True)
class Situation:
    """`key` names this turn. `peeked` is what the policy's `peek` gave. `described` is the first turn's."""

    key: str
    instruction: str
    observation: Observation
    history: History
    peeked: Any
    described: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Call:
    """A question that was asked before the plan."""

    prompt: Prompt
    completion: Completion


@dataclass(frozen=True)
class Answer:
    """`names` are what the prompt called the objects. `seconds` is the wait for the reply, or for its whole batch.

    `described` has what the model said of each close-up, in this turn's `calls` or in the first turn's.
    """

    prompt: Prompt
    names: Names
    completion: Completion
    seconds: float
    calls: tuple[Call, ...] = ()
    described: tuple[str, ...] | None = None


class Policy(Protocol):
    """A concurrent policy is asked from several threads, about one situation at a time. No model has a `peek`."""

    label: str
    is_model: bool
    is_concurrent: bool
    peek: Peek | None
    prompter: Prompter

    @property
    def info(self) -> Mapping[str, object]: ...

    def answer(self, situations: Sequence[Situation]) -> list[Answer | Outage]: ...


@dataclass(frozen=True)
class Sampling:
    max_tokens: int = 1024
    temperature: float = 0.0
    seed: int = 0
    constrained: bool = False

    def __post_init__(self) -> None:
        check_range("model.max_tokens", self.max_tokens, 1, 1_000_000)
        check_range("model.temperature", self.temperature, 0, 10)
        if self.constrained and self.max_tokens < MIN_CONSTRAINED_TOKENS:
            raise InputError(f"model.constrained needs a model.max_tokens of at least {MIN_CONSTRAINED_TOKENS}.")

    def request(self, prompt: Prompt, key: str, is_plan: bool = True) -> Request:
        schema = CONSTRAINED_SCHEMA if self.constrained and is_plan else None
        return Request(
            prompt.parts, self.max_tokens, self.temperature, seed_for(self.seed, key), schema, prompt.earlier
        )


class _Look(NamedTuple):
    calls: tuple[Call, ...]
    described: tuple[str, ...] | None


class VlmPolicy:
    peek: Peek | None = None

    def __init__(self, model: Model, prompter: Prompter, sampling: Sampling, label: str) -> None:
        if prompter.style.chat_history and not getattr(model, "takes_chats", False):
            raise InputError(f"chat_history needs {label} to read request.messages, and to set takes_chats = True.")
        self._model, self.prompter, self._sampling = model, prompter, sampling
        self.is_model = bool(getattr(model, "is_model", True))
        self.is_concurrent = bool(getattr(model, "is_concurrent", False))
        self.label = label if self.is_model else f"scripted {label.rpartition('.')[2]} (no model)"
        # It changes what is measured, so every table and video says so.
        self.label += " (constrained)" if sampling.constrained else ""

    @property
    def info(self) -> Mapping[str, object]:
        return {**info_of(self._model), "constrained": self._sampling.constrained}

    def answer(self, situations: Sequence[Situation]) -> list[Answer | Outage]:
        started = time.perf_counter()
        looks = self._look(situations)
        ready = [
            (each.key, self.prompter.build(each.instruction, each.observation, each.history, look.described))
            for each, look in zip(situations, looks, strict=True)
            if isinstance(look, _Look)
        ]
        later = {each.key for each in situations if each.history.exchanges}
        requests = [replace(self._sampling.request(prompt, key), follows_replies=key in later) for key, prompt in ready]
        replies = zip((prompt for _, prompt in ready), self._ask(requests, len(situations)), strict=True)
        seconds = time.perf_counter() - started
        answers: list[Answer | Outage] = []
        for situation, look in zip(situations, looks, strict=True):
            if isinstance(look, Outage):
                answers.append(look)
                continue
            (prompt, reply), names = next(replies), self.prompter.names(situation.observation.objects)
            answers.append(reply if isinstance(reply, Outage) else Answer(prompt, names, reply, seconds, *look))
        return answers

    def _look(self, situations: Sequence[Situation]) -> list[_Look | Outage]:
        """Close-ups are asked about once in an episode, before the arm can hide anything. A scene, on every turn."""
        questions = [
            self.prompter.questions(each.observation) if each.described is None or self.prompter.describes else []
            for each in situations
        ]
        requests = [
            replace(
                self._sampling.request(question, f"{situation.key}/{number}", is_plan=False),
                follows_replies=bool(situation.history.exchanges),
            )
            for situation, own in zip(situations, questions, strict=True)
            for number, question in enumerate(own)
            if question
        ]
        replies = iter(self._ask(requests, len(situations)))
        return [_look_of(own, replies, each.described) for each, own in zip(situations, questions, strict=True)]

    def _ask(self, requests: Sequence[Request], most: int) -> list[Completion | Outage]:
        """A model never gets more requests at once than the loop would give it."""
        batches = (requests[start : start + most] for start in range(0, len(requests), most))
        return [reply for batch in batches for reply in generate(self._model, batch)]


def _look_of(
    questions: Sequence[Prompt | None], replies: Iterator[Completion | Outage], earlier: tuple[str, ...] | None
) -> _Look | Outage:
    """It takes one of `replies` for each question that was asked."""
    calls, described = [], []
    for question, reply in [(each, each and next(replies)) for each in questions]:
        if isinstance(reply, Outage):
            return reply
        calls += [Call(question, reply)] if question and reply else []
        described.append(reply.text if reply and not reply.stopped_by else "")
    return _Look(tuple(calls), tuple(described) or earlier)
