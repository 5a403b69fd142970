"""What a model is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from PIL import Image

# Below this, the field names and a first action might not fit beside a constrained reply's text.
MIN_CONSTRAINED_TOKENS = 256


@dataclass(frozen=True)
class Request:
    """One user message: text and images, in order. `seed` is for sampling at a temperature above 0.

    `schema` is the JSON schema that the reply must be held to, or None for free text.
    """

    parts: tuple[str | Image.Image, ...]
    max_tokens: int = 1024
    temperature: float = 0.0
    seed: int = 0
    schema: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Completion:
    """`cut_off` says that the reply met the token limit. Counts are None where the back end has none."""

    text: str
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cut_off: bool = False


@dataclass(frozen=True)
class Outage:
    """No reply came, through no fault of the model. The episode gets no verdict."""

    reason: str


class Model(Protocol):
    """A model may also have `info`, a dict with its `weights` and whatever else `summary.json` should record.

    A script that only stands in for a model sets `is_model = False`, and is labelled so.

    With `is_concurrent = True`, `generate` is called from several threads at once, each with one request.
    """

    def generate(self, requests: Sequence[Request]) -> Sequence[Completion | Outage | str]:
        """One answer for each request, in order. Raise TablehandError to stop the run."""
        ...
