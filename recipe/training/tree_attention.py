"""Attention within each example of a pack: a mask over the whole pack would cost its length squared."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from tablehand.recipe.training.packing import Branch

_NAME = "tablehand_tree"
# Plain attention keeps every score for the backward pass. The most in float32, and in bf16.
_MOST_PLAIN_SCORES = 160**2, 1024**2


def use_tree_attention(model: Any) -> None:
    """Switch a model to tree attention, after which its caller must pass `tree`."""
    AttentionInterface.register(_NAME, _attention)
    model.set_attn_implementation("sdpa")
    model.set_attn_implementation({"text_config": _NAME})


class Tree:
    """The branches of a pack. On a CPU each attends in a call of its own, and on a GPU all do so in one."""

    def __init__(self, branches: Sequence[Branch], device: torch.device) -> None:
        self._lengths, self._added = [len(branch.path) for branch in branches], [branch.added for branch in branches]
        self._paths = torch.tensor([node for branch in branches for node in branch.path], device=device)
        self._query_starts, self._key_starts = (
            torch.tensor([0, *accumulate(counts)], dtype=torch.int32, device=device)
            for counts in (self._added, self._lengths)
        )

    # Compiled, it would be compiled again for each pack's branches.
    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, dropout: float) -> Tensor:
        """Attention within each branch. All tensors are shaped (1, heads, nodes, head size)."""
        scale = scale or query.shape[-1] ** -0.5
        if query.is_cuda and not dropout:
            return self._attend_at_once(query, key, value, scale)
        queries = query.split(self._added, dim=2)
        keys = key.index_select(2, self._paths).split(self._lengths, dim=2)
        values = value.index_select(2, self._paths).split(self._lengths, dim=2)
        outputs = [
            _causal(q, k, v, scale, dropout).transpose(1, 2) for q, k, v in zip(queries, keys, values, strict=True)
        ]
        # Joined in the order in which the next layer reads it.
        return torch.cat(outputs, dim=1).transpose(1, 2)

    def _attend_at_once(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """With flash attention, whose causal mask lines a branch's queries up with its last keys."""
        group = query.shape[1] // key.shape[1]
        query, key, value = (tensor[0].transpose(0, 1).to(value.dtype) for tensor in (query, key, value))
        key, value = (tensor.index_select(0, self._paths).repeat_interleave(group, dim=1) for tensor in (key, value))
        bounds = self._query_starts, self._key_starts, max(self._added), max(self._lengths)
        output = varlen_attn(query.contiguous(), key, value, *bounds, scale=scale, window_size=(-1, 0))
        return cast(Tensor, output).transpose(0, 1)[None]


def _causal(query: Tensor, key: Tensor, value: Tensor, scale: float, dropout: float) -> Tensor:
    """Causal attention, where the queries are those of the last keys."""
    shape, group = (query.shape[2], key.shape[2]), query.shape[1] // key.shape[1]
    earlier = shape[1] - shape[0]
    if not dropout and shape[0] * shape[1] <= _MOST_PLAIN_SCORES[value.dtype == torch.bfloat16]:
        # The fused kernel's backward pass is slower than this: a little in float32, and by half in bf16.
        later = query.new_full(shape, -torch.inf).triu(earlier + 1).repeat(group, 1)
        scores = torch.baddbmm(later, query.reshape(key.shape[1], -1, key.shape[3]), key.squeeze(0).mT, alpha=scale)
        return (scores.softmax(dim=-1) @ value.squeeze(0)).view(query.shape)
    mask = query.new_ones(shape, dtype=torch.bool).tril(earlier) if earlier else None
    key, value = key.repeat_interleave(group, dim=1), value.repeat_interleave(group, dim=1)
    return scaled_dot_product_attention(query, key, value, mask, dropout, not earlier, scale=scale)


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any) -> tuple[Any, None]:
    output = options["tree"].attend(query, key, value, options.get("scaling"), options.get("dropout", 0.0))
    return output.transpose(1, 2).contiguous(), None
