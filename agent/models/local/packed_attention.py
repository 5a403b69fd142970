"""Attention for replies that share the start of their prompt, whose keys and values are kept and read once.

The model sees one sequence: the new tokens of all replies, end to end and unpadded. Only attention tells them apart.
Keys and values are shaped (key heads, tokens, head size).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

# Room is added in steps of this many tokens, since most replies end far short of their limit.
_GROWTH = 128
# What scaled_dot_product_attention calls on a CPU. It also gives the log of the weights' sum for joining parts.
_flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu


class KeyValues(NamedTuple):
    """One layer's keys and values."""

    keys: Tensor
    values: Tensor


def attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    """In the form that transformers' AttentionInterface takes. The model's caller passes `reader`."""
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    return options["reader"].attend(module.layer_idx, query[0], KeyValues(key[0], value[0]), scale)[None], None


def joined(first: KeyValues, second: KeyValues) -> KeyValues:
    return KeyValues(*(torch.cat(pair, dim=1) for pair in zip(first, second, strict=True)))


def _in_float32(memory: KeyValues) -> KeyValues:
    """Scores reach the hundreds, where bfloat16 rounds by whole units, and the softmax makes factors of those."""
    return KeyValues(*(each.float() for each in memory))


class PrefillAttention:
    """Reads prompts of these `lengths`, each on from `prefix`, and keeps each one's layers in `prompts`."""

    def __init__(self, prefix: Sequence[KeyValues], lengths: Sequence[int]) -> None:
        self._prefix, self._lengths = prefix, list(lengths)
        self.prompts: list[list[KeyValues]] = [[] for _ in lengths]

    def attend(self, layer: int, query: Tensor, new: KeyValues, scale: float) -> Tensor:
        outputs, dtype, query = [], query.dtype, query.float()
        parts = (each.split(self._lengths, dim=1) for each in (query, *new))
        for layers, own, *seen in zip(self.prompts, *parts, strict=True):
            layers.append(KeyValues(*seen))
            keys, values = (each.float().repeat_interleave(len(own) // len(each), dim=0)[None] for each in seen)
            outputs.append(_flash(own[None], keys, values, is_causal=True, scale=scale))
        output, total = (torch.cat(each, dim=2)[0].transpose(0, 1) for each in zip(*outputs, strict=True))
        prefix = _in_float32(self._prefix[layer]) if self._prefix else None
        return _with_prefix(output, total[..., None], query, prefix, scale).to(dtype)


class DecodeAttention:
    """Reads a few more tokens of every reply at once. Each reply has a row of memory for what follows the prefix."""

    def __init__(self, prefix: Sequence[KeyValues], rows: int, tokens: int) -> None:
        self._prefix, self._shape = list(map(_in_float32, prefix)), (rows, tokens + _GROWTH)
        self._layers: list[KeyValues] = []
        self._lengths: list[int] = []

    def add(self, layers: Sequence[KeyValues]) -> None:
        """Give the next row to a prompt that has been read."""
        layers = list(map(_in_float32, layers))
        if not self._layers:
            rows, room = self._shape
            self._layers = [
                KeyValues(*(each.new_zeros(rows, len(each), room, each.shape[2]) for each in layer)) for layer in layers
            ]
        length = layers[0].keys.shape[1]
        for stored, layer in zip(self._layers, layers, strict=True):
            stored.keys[len(self._lengths), :, :length] = layer.keys
            stored.values[len(self._lengths), :, :length] = layer.values
        self._lengths.append(length)

    def remove(self, row: int) -> None:
        """The last row takes its place."""
        last, length = len(self._lengths) - 1, self._lengths[-1]
        if row != last:
            for each in (each for layer in self._layers for each in layer):
                each[row, :, :length] = each[last, :, :length]
        self._lengths[row] = length
        self._lengths.pop()

    def forget(self, row: int, tokens: int) -> None:
        """Drop a row's last tokens, which were guessed wrongly."""
        self._lengths[row] -= tokens

    def expect(self, counts: Sequence[int]) -> None:
        """Prepare for a pass with this many tokens for each row."""
        places = [(row, n, self._lengths[row] + n) for row, count in enumerate(counts) for n in range(count)]
        self._lengths = [length + count for length, count in zip(self._lengths, counts, strict=True)]
        self._widest, self._longest = max(counts), max(self._lengths)
        if (lacking := self._longest - self._layers[0].keys.shape[2]) > 0:
            for number, layer in enumerate(self._layers):
                self._layers[number] = KeyValues(*(pad(t[: len(counts)], (0, 0, 0, lacking + _GROWTH)) for t in layer))
        self._rows, self._offsets, self._slots = torch.tensor(places).T
        # The places that pad a row see its first token, so that none is without a key.
        last_seen = torch.zeros(len(counts), self._widest, dtype=torch.long)
        last_seen[self._rows, self._offsets] = self._slots
        self._mask = torch.where(torch.arange(self._longest) > last_seen[..., None], -torch.inf, 0.0)[:, None]

    def attend(self, layer: int, query: Tensor, new: KeyValues, scale: float) -> Tensor:
        keys, values = (each[: len(self._lengths), :, : self._longest] for each in self._layers[layer])
        dtype, query, new = query.dtype, query.float(), _in_float32(new)
        keys[self._rows, :, self._slots] = new.keys.transpose(0, 1)
        values[self._rows, :, self._slots] = new.values.transpose(0, 1)
        padded = query.new_zeros(len(keys), len(query), self._widest, query.shape[2])
        padded[self._rows, :, self._offsets] = query.transpose(0, 1)
        # The query heads of one key head go in as one longer sequence, so that its keys are read once.
        group = len(query) // keys.shape[1]
        mask = self._mask.repeat(1, 1, group, 1)
        own = _flash(padded.view(*keys.shape[:2], -1, keys.shape[3]), keys, values, attn_mask=mask, scale=scale)
        output, total = (each.reshape(*padded.shape[:3], -1)[self._rows, :, self._offsets] for each in own)
        return _with_prefix(output, total, query, self._prefix[layer] if self._prefix else None, scale).to(dtype)


def _with_prefix(output: Tensor, total: Tensor, query: Tensor, prefix: KeyValues | None, scale: float) -> Tensor:
    """Mix in the attention over the prefix, for all rows at once. `total` is the log of the own weights' sum.

    `output` and `total` are shaped (tokens, heads, ...), and `query` (heads, tokens, head size).
    """
    if prefix is None:
        return output
    grouped = query.reshape(1, len(prefix.keys), -1, query.shape[2])
    parts = _flash(grouped, prefix.keys[None], prefix.values[None], scale=scale)
    shared, shared_total = (each.reshape(*query.shape[:2], -1).transpose(0, 1) for each in parts)
    return output.lerp_(shared, (shared_total - total).sigmoid())
