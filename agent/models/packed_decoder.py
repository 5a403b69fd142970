"""Writing a batch of replies, with the prompts' common start computed once and finished replies dropped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface, RepetitionPenaltyLogitsProcessor

from tablehand.agent.models.cpu_linear import pack_linear_layers
from tablehand.agent.models.generation import Generation
from tablehand.agent.models.hf_encoder import FAMILIES
from tablehand.agent.models.packed_attention import DecodeAttention, KeyValues, PrefillAttention, attention, joined

# All their layers have plain causal attention.
_LANGUAGE_MODELS = {"llama", "qwen2", "qwen3", "qwen2_5_vl_text", "qwen3_vl_text"}
# A checkpoint that sets any other generation setting is left to `generate`, which knows them all.
_KNOWN_SETTINGS = {
    *("_from_model_config", "transformers_version", "use_cache", "output_attentions", "output_hidden_states"),
    *("bos_token_id", "eos_token_id", "pad_token_id", "max_length", "max_new_tokens"),
    *("do_sample", "num_beams", "temperature", "top_k", "top_p", "repetition_penalty", "suppress_tokens"),
}


def can_pack(model: Any) -> bool:
    text = model.config.get_text_config()
    return (
        type(model).__module__.startswith("transformers.")
        and model.config.model_type in FAMILIES
        and text.model_type in _LANGUAGE_MODELS
        and set(getattr(text, "layer_types", None) or ()) <= {"full_attention"}
        # Within the context, these treat a position alike whatever else is in the batch.
        and text.rope_parameters["rope_type"] in ("default", "dynamic", "linear", "llama3", "yarn")
        and model.generation_config.to_diff_dict().keys() <= _KNOWN_SETTINGS
    )


def _common_start(*sequences: list[int]) -> list[int]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))]


class Prompt(NamedTuple):
    """`images` gives the model's arguments for them. It is called late, so that a batch's never fill the memory."""

    tokens: list[int]
    positions: Tensor
    images: Callable[[], dict[str, Any]]


@dataclass
class _Row:
    """`unread` are the generation's latest tokens, which go in at `position`."""

    generation: Generation
    prompt: list[int]
    unread: list[int]
    position: int


class PackedDecoder:
    """It takes over the model's attention and linear layers, after which the model's own `generate` no longer works."""

    def __init__(self, model: Any) -> None:
        AttentionInterface.register("tablehand_packed", attention)
        model.set_attn_implementation({"text_config": "tablehand_packed"})
        pack_linear_layers(model, True)
        self._model = model
        self._prefix_tokens: list[int] = []
        self._prefix: list[KeyValues] = []

    def write(self, prompts: Sequence[Prompt], generations: Sequence[Generation]) -> None:
        """Finish each generation."""
        tokens = [prompt.tokens for prompt in prompts]
        self._read_prefix(tokens)
        batch = DecodeAttention(self._prefix, len(prompts), max(map(len, tokens)) - len(self._prefix_tokens))
        rows = []
        for prompt, prompt_tokens, generation in zip(prompts, tokens, generations, strict=True):
            scores, position = self._read_prompt(prompt, batch)
            rows.append(_Row(generation, prompt_tokens, [], position))
            self._extend(rows[-1], scores)
        while True:
            for number in reversed(range(len(rows))):
                if rows[number].generation.is_done:
                    batch.remove(number)
                    rows[number] = rows[-1]
                    rows.pop()
            if not rows:
                return
            for row, scores in zip(rows, self._read_on(rows, batch), strict=True):
                self._extend(row, scores)

    def _read_prefix(self, prompts: Sequence[list[int]]) -> None:
        """The text that all prompts start with. What the last batch had in common with it is not read again."""
        image = self._model.config.image_token_id
        # Different images have the same tokens. And each prompt needs a token of its own, to give the first scores.
        shared = _common_start(*(each[: each.index(image) if image in each else -1] for each in prompts))
        kept = len(_common_start(shared, self._prefix_tokens))
        prefix = [KeyValues(*(each[:, :kept] for each in layer)) for layer in self._prefix] if kept else []
        if kept < len(shared):
            reader = PrefillAttention(prefix)
            self._forward(reader, self._tensor(shared[kept:]), self._tensor(range(kept, len(shared))))
            prefix = list(map(joined, prefix, reader.layers)) if kept else reader.layers
        self._prefix_tokens = shared
        self._prefix = [KeyValues(*(each.contiguous() for each in layer)) for layer in prefix]

    def _read_prompt(self, prompt: Prompt, batch: DecodeAttention) -> tuple[Tensor, int]:
        """The scores of the first token, and its position."""
        start, reader = len(self._prefix_tokens), PrefillAttention(self._prefix)
        positions = prompt.positions[..., start:].to(self._model.device)
        scores = self._forward(reader, self._tensor(prompt.tokens[start:]), positions, **prompt.images())[0]
        batch.add(reader.layers)
        return scores, int(positions.max()) + 1

    def _read_on(self, rows: Sequence[_Row], batch: DecodeAttention) -> Tensor:
        counts = [len(row.unread) for row in rows]
        batch.expect(counts)
        return self._forward(
            batch,
            self._tensor([token for row in rows for token in row.unread]),
            self._tensor([row.position + n for row in rows for n in range(len(row.unread))]),
            logits_to_keep=self._tensor(list(accumulate(counts)))[0] - 1,
        )

    def _extend(self, row: _Row, scores: Tensor) -> None:
        settings = self._model.generation_config
        if settings.repetition_penalty not in (None, 1):
            penalty = RepetitionPenaltyLogitsProcessor(float(settings.repetition_penalty))
            scores = penalty(self._tensor(row.prompt + row.generation.tokens), scores[None])[0]
        if settings.suppress_tokens:
            scores[list(settings.suppress_tokens)] = -torch.inf
        row.position += len(row.unread)
        row.unread = row.generation.extend(scores)

    def _forward(self, reader: object, input_ids: Tensor, position_ids: Tensor, **inputs: Any) -> Tensor:
        inputs = {"logits_to_keep": 1, **inputs}
        output = self._model(input_ids=input_ids, position_ids=position_ids, use_cache=False, reader=reader, **inputs)
        scores: Tensor = output.logits[0].float()
        return scores

    def _tensor(self, values: Sequence[int]) -> Any:
        return torch.tensor([values], device=self._model.device)
