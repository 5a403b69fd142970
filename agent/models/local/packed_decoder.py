"""Writing a batch of replies on a CPU: a prefix cache, no padding, and several guessed tokens checked in a pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor
from transformers import AttentionInterface, RepetitionPenaltyLogitsProcessor

from tablehand.agent.models.local.generation import Generation
from tablehand.agent.models.local.hf_encoder import FAMILIES
from tablehand.agent.models.local.packed_attention import DecodeAttention, KeyValues, PrefillAttention, attention
from tablehand.agent.models.local.speculation import NgramTable, guess

# All their layers have plain causal attention.
_LANGUAGE_MODELS = {"llama", "qwen2", "qwen3", "qwen2_5_vl_text", "qwen3_vl_text"}
# A checkpoint that sets any other generation setting is left to `generate`, which knows them all.
_KNOWN_SETTINGS = {
    *("_from_model_config", "transformers_version", "use_cache", "output_attentions", "output_hidden_states"),
    *("bos_token_id", "eos_token_id", "pad_token_id", "max_length", "max_new_tokens"),
    *("do_sample", "num_beams", "temperature", "top_k", "top_p", "repetition_penalty", "suppress_tokens"),
}
# Short prompts share a pass. And a reply mostly quotes the end of its prompt.
_TOKENS_A_PASS, _QUOTED_TOKENS = 512, 1024


def can_pack(model: Any) -> bool:
    text = model.config.get_text_config()
    return (
        model.device.type == "cpu"
        and type(model).__module__.startswith("transformers.")
        and model.config.model_type in FAMILIES
        and text.model_type in _LANGUAGE_MODELS
        and set(getattr(text, "layer_types", None) or ()) <= {"full_attention"}
        # Within the context, these treat a position alike whatever else is in the batch.
        and text.rope_parameters["rope_type"] in ("default", "dynamic", "linear", "llama3", "yarn")
        and model.generation_config.to_diff_dict().keys() <= _KNOWN_SETTINGS
    )


def _common_start(*sequences: list[int]) -> list[int]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))]


class EncodedPrompt(NamedTuple):
    tokens: list[int]
    positions: Tensor
    images: list[Image.Image]


@dataclass
class _Row:
    """`tokens` are the prompt's and the reply's. The last `unread` of them go in next, at `position`."""

    generation: Generation
    tokens: list[int]
    position: int
    unread: int = 0
    ngrams: NgramTable = field(default_factory=NgramTable)


class PackedDecoder:
    """It takes over the model's attention, after which the model's own `generate` no longer works.

    `image_inputs` gives the model's arguments for images. It is called late, so that a batch's never fill the memory.
    """

    def __init__(self, model: Any, image_inputs: Callable[[Sequence[Image.Image]], dict[str, Any]]) -> None:
        AttentionInterface.register("tablehand_packed", attention)
        model.set_attn_implementation({"text_config": "tablehand_packed"})
        self._model, self._image_inputs = model, image_inputs
        self._prefix_tokens: list[int] = []
        self._prefix: list[KeyValues] = []
        self._replies = NgramTable()

    def write(self, prompts: Sequence[EncodedPrompt], generations: Sequence[Generation]) -> None:
        """Finish each generation."""
        self._read_prefix([prompt.tokens for prompt in prompts])
        start, longest = len(self._prefix_tokens), max(len(prompt.tokens) for prompt in prompts)
        batch, rows = DecodeAttention(self._prefix, len(prompts), longest - start), list[_Row]()
        size = max(_TOKENS_A_PASS // (longest - start), 1)
        for first in range(0, len(prompts), size):
            group = prompts[first : first + size]
            for prompt, scores in zip(group, self._read_prompts(group, batch), strict=True):
                rows.append(_Row(generations[len(rows)], list(prompt.tokens), int(prompt.positions.max()) + 1))
                rows[-1].ngrams.add(prompt.tokens, min(len(prompt.tokens), _QUOTED_TOKENS))
                self._extend(rows[-1], scores)
        while True:
            for number in reversed(range(len(rows))):
                if rows[number].generation.is_done:
                    batch.remove(number)
                    rows[number] = rows[-1]
                    rows.pop()
            if not rows:
                return
            self._step(rows, batch)

    def _read_prefix(self, prompts: Sequence[list[int]]) -> None:
        """The text that all prompts start with. What the last batch had in common with it is not read again."""
        image = self._model.config.image_token_id
        # Different images have the same tokens. And each prompt needs a token of its own, to give the first scores.
        shared = _common_start(*(tokens[: tokens.index(image) if image in tokens else -1] for tokens in prompts))
        kept = len(_common_start(shared, self._prefix_tokens))
        prefix = [layer.part(0, kept) for layer in self._prefix] if kept else []
        if kept < len(shared):
            reader = PrefillAttention(prefix, [len(shared) - kept])
            self._forward(reader, shared[kept:], torch.arange(kept, len(shared))[None], [0])
            prefix = list(map(KeyValues.followed_by, prefix, reader.prompts[0])) if kept else reader.prompts[0]
        self._prefix_tokens = shared
        self._prefix = [KeyValues(keys.contiguous(), values.contiguous()) for keys, values in prefix]

    def _read_prompts(self, prompts: Sequence[EncodedPrompt], batch: DecodeAttention) -> Tensor:
        """In one pass. Returns the scores of each one's first token."""
        start = len(self._prefix_tokens)
        lengths = [len(prompt.tokens) - start for prompt in prompts]
        reader = PrefillAttention(self._prefix, lengths)
        scores = self._forward(
            reader,
            [token for prompt in prompts for token in prompt.tokens[start:]],
            torch.cat([prompt.positions[..., start:] for prompt in prompts], dim=-1),
            [end - 1 for end in accumulate(lengths)],
            **self._image_inputs([image for prompt in prompts for image in prompt.images]),
        )
        for layers in reader.prompts:
            batch.add(layers)
        return scores

    def _step(self, rows: Sequence[_Row], batch: DecodeAttention) -> None:
        """One pass over each row's unread tokens and a guess at the next. A guess stands if it is chosen anyway."""
        guesses = [guess(row.tokens, (row.ngrams, self._replies), len(rows)) for row in rows]
        tokens, positions, wanted, counts = list[int](), list[int](), list[int](), list[int]()
        for row, guessed in zip(rows, guesses, strict=True):
            counts.append(row.unread + len(guessed))
            tokens += row.tokens[-row.unread :] + guessed
            positions += range(row.position, row.position + counts[-1])
            # The scores after the last sure token, and after each guessed one.
            wanted += range(len(tokens) - len(guessed) - 1, len(tokens))
        batch.expect(counts)
        scores = self._forward(batch, tokens, torch.tensor([positions]), wanted)
        for number, row_scores in enumerate(scores.split([len(guessed) + 1 for guessed in guesses])):
            row, guessed = rows[number], guesses[number]
            for right, token_scores in enumerate(row_scores):
                if self._extend(row, token_scores) != guessed[right : right + 1] or row.generation.is_done:
                    batch.forget(number, len(guessed) - right)
                    break

    def _extend(self, row: _Row, scores: Tensor) -> list[int]:
        settings = self._model.generation_config
        if settings.repetition_penalty not in (None, 1):
            penalty: Any = RepetitionPenaltyLogitsProcessor(float(settings.repetition_penalty))
            scores = penalty(torch.tensor([row.tokens]), scores[None])[0]
        if settings.suppress_tokens:
            scores[list(settings.suppress_tokens)] = -torch.inf
        new = row.generation.extend(scores)
        row.tokens += new
        row.position, row.unread = row.position + row.unread, len(new)
        for table in row.ngrams, self._replies:
            table.add(row.tokens, len(new))
        return new

    def _forward(
        self, reader: object, tokens: list[int], positions: Tensor, wanted: list[int], **images: Any
    ) -> Tensor:
        """The scores that follow the tokens at the places `wanted`."""
        inputs = {
            "input_ids": torch.tensor([tokens]),
            "position_ids": positions,
            "logits_to_keep": torch.tensor(wanted),
        }
        scores: Tensor = self._model(**inputs, **images, use_cache=False, reader=reader).logits[0].float()
        return scores
