"""What a model is asked, and what it answers."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Annotated, Any, Literal, Protocol, TypeVar, get_args

from PIL import Image
from pydantic import Field, JsonValue

from tablehand.config import optional
from tablehand.errors import InputError, unknown
from tablehand.storage.files import as_json
from tablehand.text.redaction import scrub, scrub_echoes

# Below this, the field names and a first action might not fit beside a constrained reply's text.
MIN_CONSTRAINED_TOKENS = 256

Parts = tuple[str | Image.Image, ...]
Limit = Literal["context_limit", "output_limit", "content_filter", "moderation"]
# A request or a prompt: a dataclass with `parts` and `earlier`.
_WithParts = TypeVar("_WithParts", bound=Any)


@dataclass(frozen=True)
class GenerateConfig:
    """How a reply is sampled. Each field is both a `model.*` setting and an attribute of a request."""

    max_tokens: Annotated[int, Field(description="of one reply", ge=1, le=1_000_000)] = 1024
    temperature: Annotated[float | None, Field(description="null sends a server none", ge=0, le=10)] = 0.0
    _: KW_ONLY
    top_p: Annotated[float | None, optional("sample only from the likeliest tokens", 0, 1)] = None


@dataclass(frozen=True)
class _Message:
    parts: Parts


@dataclass(frozen=True)
class Request(GenerateConfig, _Message):
    """One user message, whose `parts` are text and images in order. `seed` is for sampling at a temperature above 0.

    `schema` is the JSON schema that the reply must be held to, or None for free text. Under `chat_history`,
    `earlier` has the conversation so far: the parts of each user message, and the reply to it.

    `follows_replies` says that the model's own earlier replies shaped the prompt, as after an episode's first turn.
    `episode` is the ID of the one that asks, and `repeat` which play of its scene that is. `sample` counts the replies
    that an agent asks for at once. `seed` differs with all three.
    """

    seed: int = 0
    schema: Mapping[str, Any] | None = None
    earlier: tuple[tuple[Parts, str], ...] = ()
    follows_replies: bool = False
    system: str | None = None
    episode: str = field(default="", compare=False)
    repeat: int = 1
    sample: int = 0

    @property
    def messages(self) -> list[tuple[str, Parts]]:
        """The whole conversation, as roles and their parts."""
        before = [message for parts, reply in self.earlier for message in (("user", parts), ("assistant", (reply,)))]
        return [*([("system", (self.system,))] if self.system else []), *before, ("user", self.parts)]

    @property
    def images(self) -> list[Image.Image]:
        """The images of the whole conversation, in order."""
        return [part for _, parts in self.messages for part in parts if not isinstance(part, str)]


@dataclass(frozen=True)
class Completion:
    """A model's reply. `cut_off` says that it met the token limit. Counts are None where the back end has none.

    `stopped_by` says that the model brought a limit on itself, and has no reply. That loses the episode or question.
    `reasoning` is what a server sent apart from the reply. It is saved, and never read for a plan.
    `side_tokens` are the prompt and completion tokens of any other requests that the back end made to get it.
    `server` is the address that it came from, and `served_as` what that server called the model.
    """

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cut_off: bool = False
    stopped_by: Limit | None = None
    reasoning: str | None = None
    side_tokens: tuple[int, int] = field(default=(0, 0), compare=False, repr=False)
    server: str | None = field(default=None, compare=False, repr=False)
    served_as: str | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Outage:
    """No reply came, through no fault of the model. The episode gets no verdict."""

    reason: str


class Flagged(Outage):
    """Moderation refused a prompt in which the model had no part. Asking again will not help."""


class Refused(Outage):
    """The server will not take this request, though it takes others. Waiting will not help."""


class OverBudget(Outage):
    """The request was not sent, since the run may spend no more. Its episode is left for a later command."""


class RefusedRequest(InputError):
    """A request was refused, and nothing yet shows whether the fault is its own or that of the settings."""


class Model(Protocol):
    """The protocol of a back end. It may have `info`, a dict with its `weights` and more for `summary.json`.

    A script that only stands in for a model sets `is_model = False`, and is labelled so.

    With `is_concurrent = True`, `generate` is called from several threads at once, each with one request.

    With `takes_chats = True` it reads a request's `messages`, which `chat_history` and `prompt.system` need.
    """

    def generate(self, requests: Sequence[Request]) -> Sequence[Completion | Outage | str]:
        """One answer for each request, in order. Raise TablehandError to stop the run."""
        ...


def generate(model: Model, requests: Sequence[Request]) -> list[Completion | Outage]:
    """Ask a model that a user may have written, and hold it to the interface."""
    replies = model.generate([with_copied_images(request) for request in requests])
    is_valid = isinstance(replies, list | tuple) and len(replies) == len(requests)
    if not (is_valid and all(isinstance(reply, Completion | Outage | str) for reply in replies)):
        name = type(model).__name__
        raise InputError(f"{name}.generate must return a list with a str, Completion or Outage for each request.")
    return [_scrubbed(Completion(reply) if isinstance(reply, str) else reply) for reply in replies]


def with_copied_images(message: _WithParts) -> _WithParts:
    """A prompt or a request on whose images a user's code may draw, while the saved ones stay as they are."""

    def copied(parts: Parts) -> Parts:
        return tuple(part.copy() if isinstance(part, Image.Image) else part for part in parts)

    earlier = tuple((copied(parts), reply) for parts, reply in message.earlier)
    return replace(message, parts=copied(message.parts), earlier=earlier)


def info_of(model: object) -> dict[str, JsonValue]:
    """What a model or an agent says of itself, as it is saved."""
    return dict(json.loads(as_json(scrub_echoes(getattr(model, "info", {})))))


def servers_of(replies: Iterable[Completion]) -> dict[str, list[str]]:
    """The servers that these replies came from, and their names for the model, as entries of a model's `info`."""
    sources = {(reply.server, reply.served_as) for reply in replies}
    found = {"server": {server for server, _ in sources}, "served_as": {name for _, name in sources}}
    return {key: sorted(filter(None, values)) for key, values in found.items() if any(values)}


def _scrubbed(reply: Completion | Outage) -> Completion | Outage:
    if isinstance(reply, Outage):
        return replace(reply, reason=scrub(str(reply.reason), is_echo=True))
    if reply.stopped_by not in (None, *get_args(Limit)):
        raise unknown("stopped_by", reply.stopped_by, get_args(Limit))
    return replace(reply, text=scrub(reply.text, is_echo=True), reasoning=scrub_echoes(reply.reasoning))
