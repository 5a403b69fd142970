"""Policies: what the loop asks for a reply."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from tablehand.agent.models import Completion, Model, Outage, Request
from tablehand.agent.models.interface import MIN_CONSTRAINED_TOKENS, generate, seed_for
from tablehand.agent.reply import CONSTRAINED_SCHEMA
from tablehand.agent.simulation import Peek
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError, check_range
from tablehand.perception.observation import Observation
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.feedback import History
from tablehand.prompts.names import Names, Naming
from tablehand.prompts.prompter import Prompt, Prompter


@dataclass(frozen=True)
class Situation:
    """`key` names this turn. `peeked` is what the policy's `peek` gave."""

    key: str
    instruction: str
    observation: Observation
    history: History
    peeked: Any


@dataclass(frozen=True)
class Answer:
    """`names` are what the prompt called the objects. `seconds` is the wait for the reply, or for its whole batch."""

    prompt: Prompt
    names: Names
    completion: Completion
    seconds: float


class Policy(Protocol):
    """A concurrent policy is asked from several threads, about one situation at a time. No model has a `peek`."""

    label: str
    is_model: bool
    is_concurrent: bool
    peek: Peek | None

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

    def request(self, prompt: Prompt, key: str) -> Request:
        schema = CONSTRAINED_SCHEMA if self.constrained else None
        return Request(prompt.parts, self.max_tokens, self.temperature, seed_for(self.seed, key), schema)


class VlmPolicy:
    peek: Peek | None = None

    def __init__(self, model: Model, prompter: Prompter, sampling: Sampling, label: str) -> None:
        self._model, self._prompter, self._sampling = model, prompter, sampling
        self.is_model = bool(getattr(model, "is_model", True))
        self.is_concurrent = bool(getattr(model, "is_concurrent", False))
        self.label = label if self.is_model else f"scripted {label.rpartition('.')[2]} (no model)"
        # It changes what is measured, so every table and video says so.
        self.label += " (constrained)" if sampling.constrained else ""

    @property
    def info(self) -> Mapping[str, object]:
        return {**getattr(self._model, "info", {}), "constrained": self._sampling.constrained}

    def answer(self, situations: Sequence[Situation]) -> list[Answer | Outage]:
        prompts = [self._prompter.build(each.instruction, each.observation, each.history) for each in situations]
        requests = [self._sampling.request(prompt, each.key) for prompt, each in zip(prompts, situations, strict=True)]
        started = time.perf_counter()
        replies = generate(self._model, requests)
        seconds = time.perf_counter() - started
        answers: list[Answer | Outage] = []
        for situation, prompt, reply in zip(situations, prompts, replies, strict=True):
            names = self._prompter.names(situation.observation.objects)
            answers.append(reply if isinstance(reply, Outage) else Answer(prompt, names, reply, seconds))
        return answers


class ExpertPolicy:
    """The scripted upper bound. It does not read the prompt, which is built only to show what a model would get."""

    label = "scripted expert (no model)"
    is_model = False
    is_concurrent = True

    def __init__(self, prompter: Prompter) -> None:
        self._prompter = prompter
        self.peek: Peek | None = partial(_timed_expert_reply, prompter.names)

    @property
    def info(self) -> Mapping[str, object]:
        return {}

    def answer(self, situations: Sequence[Situation]) -> list[Answer | Outage]:
        answers: list[Answer | Outage] = []
        for situation in situations:
            prompt = self._prompter.build(situation.instruction, situation.observation, situation.history)
            names = self._prompter.names(situation.observation.objects)
            reply, seconds = situation.peeked
            answers.append(Answer(prompt, names, Completion(reply), seconds))
        return answers


def _timed_expert_reply(naming: Naming, table: Tabletop) -> tuple[str, float]:
    started = time.perf_counter()
    return expert_reply(table, naming(table.listed_objects())), time.perf_counter() - started
