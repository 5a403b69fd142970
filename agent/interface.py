"""What an agent sees, and what it returns."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from PIL import Image

from tablehand.agent.model_handle import ModelHandle
from tablehand.agent.models import Completion
from tablehand.prompts.prompter import Prompt


class NamedObject(NamedTuple):
    """An entry of the object list, under the prompt's name for it. `at` is its X, Y and Z on the action grid."""

    name: str
    at: list[int]


class PastAction(NamedTuple):
    """An executed action. `status` is reached, blocked or unreachable, and `feedback` is what a model is told."""

    action: list[int]
    status: str
    feedback: str


@dataclass(frozen=True)
class AgentObservation:
    """All that the configured prompt shows a model on one turn, and no more. It never holds the goal.

    `refusal` says why the last reply was refused. `oracle` is None but for the built-in scripts.
    """

    instruction: str
    image: Image.Image | None
    objects: list[NamedObject]
    history: list[PastAction]
    refusal: str | None
    actions_left: int
    prompt: Prompt = field(repr=False)
    oracle: str | None = field(default=None, repr=False)


class Agent(Protocol):
    """The protocol of the VLM agent, the scripts and a user's class. `act` may leave out `model`.

    An agent plays one episode at a time, and may have `reset()`, which is called before each. One that keeps no state
    can set `is_concurrent = True`, and then plays several episodes at once, from threads.
    """

    def act(self, observation: AgentObservation, model: ModelHandle) -> object:
        """A list of actions, a reply's text, or a Completion."""
        ...


class VlmAgent:
    """Asks the model once, with the configured prompt."""

    is_concurrent = True

    def act(self, observation: AgentObservation, model: ModelHandle) -> Completion:
        return model.ask(observation.prompt)


def reply_text(returned: object) -> str:
    """What `act` returned, as a reply. Whatever is no plan is left for the parser to refuse."""
    if isinstance(returned, str):
        return returned
    return json.dumps(returned if isinstance(returned, dict) else {"executable_plan": returned}, default=_listed)


def _listed(value: object) -> object:
    if hasattr(value, "tolist"):  # An array or a tensor, or one of their numbers.
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else f"a {type(value).__name__}"
