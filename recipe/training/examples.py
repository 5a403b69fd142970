"""From a sample to its tokens, and which of them the model is to learn."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from tablehand.agent.models.local.hf_encoder import Encoder, Message, Size
from tablehand.errors import InputError
from tablehand.recipe.samples import Sample, interleave


@dataclass(frozen=True)
class Example:
    """A tokenized sample. `answer_positions` are the places in `tokens` of each answer and of its stop token.

    `image_starts` has each image under the place of its first token.
    """

    sample: Sample
    sizes: tuple[Size, ...]
    tokens: list[int]
    answer_positions: list[int]
    image_starts: dict[int, Path]

    @property
    def inputs(self) -> list[int]:
        """The tokens that the model reads. The last is only predicted."""
        return self.tokens[:-1]


def encode(
    sample: Sample, encoder: Encoder, stops: Collection[int], image_token: int, size_of: Callable[[Path], Size]
) -> Example:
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
            start = len(cue) if tokens[: len(cue)] == cue else len(cue) - 1
            end = next((place for place in range(start, len(tokens)) if tokens[place] in stops), None)
            if end is None or tokens[: len(cue) - 1] != cue[:-1]:
                raise InputError("the model's chat template does not show where this answer starts and ends.")
            answer_positions += range(start, end + 1)
    image_places, image_starts = [place for place, token in enumerate(tokens) if token == image_token], {}
    for path, size in zip(sample.images, sizes, strict=True):
        image_starts[image_places[0]] = path
        del image_places[: encoder.image_tokens(size).count(image_token)]
    return Example(sample, sizes, tokens[: answer_positions[-1] + 1], answer_positions, image_starts)
