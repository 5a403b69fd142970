"""Attention for replies that share the start of their prompt, whose keys and values are kept and read once.

The model sees one sequence: the new tokens of all replies, end to end and unpadded. Only attention tells them apart.

Queries are shaped (key heads, tokens, query heads of a key head, head size). So all that ask one key head form one
matrix, and its keys are read once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import pad

# Room is added in steps of this many tokens, since most replies end far short of their limit.
_GROWTH = 128
# A prompt's tokens attend in blocks, which keeps the scores small and skips most of those that the mask would hide.
_BLOCK = 64


class KeyValues(NamedTuple):
    """One layer's keys and values, shaped (..., key heads, tokens, head size).

    Keys and queries are float32: scores reach the hundreds, where bfloat16 rounds by whole units, and the softmax
    makes factors of those. Values keep the model's precision.
    """

    keys: Tensor
    values: Tensor

    def part(self, start: int, end: int) -> Self:
        return type(self)(self.keys[..., start:end, :], self.values[..., start:end, :])

    def followed_by(self, later: Self) -> Self:
        return type(self)(torch.cat([self.keys, later.keys], dim=-2), torch.cat([self.values, later.values], dim=-2))


def attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    """Attention in the form that transformers' AttentionInterface takes. The model's caller passes `reader`."""
    _, heads, tokens, size = query.shape
    scale = options.get("scaling") or size**-0.5
    grouped = query[0].unflatten(0, (key.shape[1], -1)).transpose(1, 2).contiguous().float() * scale
    output = options["reader"].attend(module.layer_idx, grouped, KeyValues(key[0].float(), value[0]))
    return output.transpose(0, 1).reshape(1, tokens, heads, size), None


class PrefillAttention:
    """Reads prompts of these `lengths`, each on from `prefix`, and keeps each one's layers in `prompts`."""

    def __init__(self, prefix: Sequence[KeyValues], lengths: Sequence[int]) -> None:
        self._prefix, self._lengths = prefix, lengths
        self._future = torch.full((_BLOCK, _BLOCK), -torch.inf).triu(1)[:, None]
        self.prompts: list[list[KeyValues]] = [[] for _ in lengths]

    def attend(self, layer: int, query: Tensor, new: KeyValues) -> Tensor:
        outputs, start = [], 0
        for layers, length in zip(self.prompts, self._lengths, strict=True):
            layers.append(new.part(start, start + length))
            memory = self._prefix[layer].followed_by(layers[-1]) if self._prefix else layers[-1]
            seen = memory.keys.shape[1] - length
            for block in query[:, start : start + length].split(_BLOCK, dim=1):
                tokens = block.shape[1]
                seen += tokens
                scores = _product(block, memory.keys[:, :seen].mT)
                scores[..., -tokens:] += self._future[:tokens, :, :tokens]
                outputs.append(_product(scores.softmax(-1), memory.values[:, :seen]))
            start += length
        return torch.cat(outputs, dim=1)


class DecodeAttention:
    """Reads a few more tokens of every reply at once. Each reply has a row of memory for what follows the prefix."""

    def __init__(self, prefix: Sequence[KeyValues], rows: int, tokens: int) -> None:
        self._prefix, self._shape = prefix, (rows, tokens + _GROWTH)
        self._layers: list[KeyValues] = []
        self._lengths: list[int] = []

    def add(self, layers: Sequence[KeyValues]) -> None:
        """Give the next row to a prompt that has been read."""
        heads, length, size = layers[0].keys.shape
        if not self._layers:
            rows, room = self._shape
            shape = rows, heads, room, size
            self._layers = [KeyValues(keys.new_zeros(shape), values.new_zeros(shape)) for keys, values in layers]
        for stored, layer in zip(self._layers, layers, strict=True):
            stored.keys[len(self._lengths), :, :length] = layer.keys
            stored.values[len(self._lengths), :, :length] = layer.values
        self._lengths.append(length)

    def remove(self, row: int) -> None:
        """Drop a row. The last row takes its place."""
        last, length = len(self._lengths) - 1, self._lengths[-1]
        if row != last:
            for layer in self._layers:
                for stored in layer:
                    stored[row, :, :length] = stored[last, :, :length]
        self._lengths[row] = length
        self._lengths.pop()

    def forget(self, row: int, tokens: int) -> None:
        """Drop a row's last tokens, which were guessed wrongly."""
        self._lengths[row] -= tokens

    def expect(self, counts: Sequence[int]) -> None:
        """Prepare for a pass with this many tokens for each row."""
        places = [(row, n, self._lengths[row] + n) for row, count in enumerate(counts) for n in range(count)]
        self._rows, self._offsets, self._slots = torch.tensor(places).T
        self._lengths = [length + count for length, count in zip(self._lengths, counts, strict=True)]
        self._widest, self._longest = max(counts), max(self._lengths)
        self._mask = torch.where(torch.arange(self._longest) > self._slots[:, None, None], -torch.inf, 0.0)
        if (lacking := self._longest - self._layers[0].keys.shape[2]) > 0:
            for number, layer in enumerate(self._layers):
                grown = (pad(stored[: len(counts)], (0, 0, 0, lacking + _GROWTH)) for stored in layer)
                self._layers[number] = KeyValues(*grown)

    def attend(self, layer: int, query: Tensor, new: KeyValues) -> Tensor:
        keys, values = (stored[: len(self._lengths), :, : self._longest] for stored in self._layers[layer])
        keys[self._rows, :, self._slots] = new.keys.transpose(0, 1)
        values[self._rows, :, self._slots] = new.values.transpose(0, 1)
        scores = self._product_by_row(query, keys.mT) + self._mask
        if not self._prefix:
            return self._product_by_row(scores.softmax(-1), values)
        prefix = self._prefix[layer]
        weights = torch.cat([_product(query, prefix.keys.mT), scores], dim=-1).softmax(-1)
        on_prefix, on_row = weights[..., : -self._longest], weights[..., -self._longest :]
        return _product(on_prefix, prefix.values) + self._product_by_row(on_row, values)

    def _product_by_row(self, vectors: Tensor, matrices: Tensor) -> Tensor:
        """Each token's vectors times the matrices of its own row. For that, the rows are padded to the widest."""
        padded = matrices.new_zeros(len(matrices), len(vectors), self._widest, *vectors.shape[2:])
        padded[self._rows, :, self._offsets] = vectors.transpose(0, 1).to(matrices.dtype)
        return _product(padded, matrices)[self._rows, :, self._offsets].transpose(0, 1)


def _product(vectors: Tensor, matrices: Tensor) -> Tensor:
    """Vectors that are shaped like queries, times the matrix of their key head, in that one's precision."""
    products = vectors.to(matrices.dtype).flatten(-3, -2) @ matrices
    return products.view(*vectors.shape[:-1], -1)
