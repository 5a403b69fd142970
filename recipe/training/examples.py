"""From a sample to its tokens, and which of them the model is to learn."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from tablehand.agent.models.local.hf_encoder import Encoder, Message, Size
from tablehand.errors import InputError
from tablehand.recipe.samples import Sample, interleave


@dataclass(frozen=True)
class Example:
    """A tokenized sample. `answer_positions` are the places in `tokens` of each answer and of its stop token."""

    sample: Sample
    sizes: tuple[Size, ...]
    tokens: list[int]
    answer_positions: list[int]


def encode(sample: Sample, encoder: Encoder, stops: Collection[int], size_of: Callable[[Path], Size]) -> Example:
    sizes = tuple(map(size_of, sample.images))
    waiting = iter(sizes)
    messages: list[Message] = [
        (role, interleave(text, waiting) if role == "user" else [text]) for role, text in sample.turns
    ]
    tokens = encoder.tokens(messages)
    answer_positions: list[int] = []
    for number, (role, _) in enumerate(messages):
        if role == "assistant":
            cue = encoder.tokens(messages[:number])
            # The cue's last token can merge with the answer's first.
            start = len(cue) - (tokens[: len(cue)] != cue)
            end = next((place for place in range(start, len(tokens)) if tokens[place] in stops), None)
            if end is None or tokens[: len(cue) - 1] != cue[:-1]:
                raise InputError("the model's chat template does not show where this answer starts and ends.")
            answer_positions += range(start, end + 1)
    return Example(sample, sizes, tokens[: answer_positions[-1] + 1], answer_positions)
