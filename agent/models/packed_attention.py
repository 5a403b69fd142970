"""Attention for replies that share the start of their prompt, whose keys and values are kept and read once.

The model sees one sequence: the new tokens of all replies, end to end and unpadded. Only attention tells them apart.
Keys and values are shaped (key heads, tokens, head size).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

# Room is added in steps of this many tokens, since most replies end far short of their limit.
_GROWTH = 128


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
        outputs = []
        parts = (each.split(self._lengths, dim=1) for each in (query, *new))
        for layers, own, *seen in zip(self.prompts, *parts, strict=True):
            layers.append(KeyValues(*seen))
            keys, values = joined(self._prefix[layer], layers[-1]) if self._prefix else layers[-1]
            earlier = keys.shape[1] - own.shape[1]
            mask = own.new_ones(own.shape[1], keys.shape[1], dtype=torch.bool).tril(earlier) if earlier else None
            options: dict[str, Any] = {"is_causal": not earlier, "scale": scale, "enable_gqa": True}
            outputs.append(scaled_dot_product_attention(own[None], keys[None], values[None], mask, **options)[0])
        return torch.cat(outputs, dim=1).transpose(0, 1)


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
        device = self._layers[0].keys.device
        self._rows, self._offsets, self._slots = torch.tensor(places, device=device).T
        self._unseen = (torch.arange(self._longest, device=device) > self._slots[:, None])[:, None, None]

    def attend(self, layer: int, query: Tensor, new: KeyValues, scale: float) -> Tensor:
        keys, values = (each[: len(self._lengths), :, : self._longest] for each in self._layers[layer])
        dtype, query, new = query.dtype, query.to(keys.dtype), _in_float32(new)
        keys[self._rows, :, self._slots] = new.keys.transpose(0, 1)
        values[self._rows, :, self._slots] = new.values.transpose(0, 1)
        # (tokens, key heads, query heads for each, head size)
        query = (query * scale).transpose(0, 1).unflatten(1, (keys.shape[1], -1))
        scores = self._by_row(query, keys.mT).masked_fill_(self._unseen, -torch.inf)
        if self._prefix:
            scores = torch.cat([scores, torch.einsum("thgd,hpd->thgp", query, self._prefix[layer].keys)], dim=-1)
        weights = scores.softmax(dim=-1)
        output = self._by_row(weights[..., : self._longest], values)
        if self._prefix:
            output = output + torch.einsum("thgp,hpd->thgd", weights[..., self._longest :], self._prefix[layer].values)
        return output.flatten(1, 2).to(dtype)

    def _by_row(self, packed: Tensor, matrices: Tensor) -> Tensor:
        """Multiply each token by its own row's matrix."""
        if self._widest == 1:
            return packed @ matrices
        padded = packed.new_zeros(*matrices.shape[:2], self._widest, *packed.shape[2:])
        padded[self._rows, :, self._offsets] = packed
        product: Tensor = (padded.flatten(2, 3) @ matrices).unflatten(2, (self._widest, -1))
        return product[self._rows, :, self._offsets]
