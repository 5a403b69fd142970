"""Attention within each example of a pack: a mask over the whole pack would cost its length squared."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from tablehand.agent.models.local import hf_device
from tablehand.recipe.training.packing import Branch

_NAME = "tablehand_tree"
# Plain attention keeps every score for the backward pass. The most in float32, and in bf16.
_MOST_PLAIN_SCORES = 160**2, 512**2


def use_tree_attention(model: Any) -> None:
    """Switch a model to tree attention, after which its caller must pass `tree`."""
    AttentionInterface.register(_NAME, _attention)
    # cuDNN makes a new plan for each shape, and hardly two samples have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)
    model.set_attn_implementation("sdpa")
    model.set_attn_implementation({"text_config": _NAME})


def tree_of(branches: Sequence[Branch], device: torch.device) -> "Tree | PaddedTree":
    return (PaddedTree if hf_device.wants_batches(device) else Tree)(branches, device)


class Tree:
    """One call for each branch, for a CPU."""

    def __init__(self, branches: Sequence[Branch], device: torch.device) -> None:
        self._branches = branches
        self._paths = torch.tensor([node for branch in branches for node in branch.path], device=device)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, dropout: float) -> Tensor:
        """Attention within each branch. All tensors are shaped (1, heads, nodes, head size)."""
        lengths, outputs = [len(branch.path) for branch in self._branches], []
        keys, values = (each.index_select(2, self._paths).split(lengths, dim=2) for each in (key, value))
        for own, *seen in zip(query.split([each.own for each in self._branches], dim=2), keys, values, strict=True):
            outputs.append(_causal(own, seen[0], seen[1], scale or query.shape[-1] ** -0.5, dropout).transpose(1, 2))
        # Joined in the order in which the next layer reads it.
        return torch.cat(outputs, dim=1).transpose(1, 2)


class PaddedTree:
    """One call for all branches of a like length. They are padded at the end, which causal attention never sees."""

    def __init__(self, branches: Sequence[Branch], device: torch.device) -> None:
        groups = defaultdict(list)
        for branch in branches:
            groups[len(branch.path).bit_length()].append(branch)
        self._shapes = [(len(group), max(len(each.path) for each in group)) for group in groups.values()]
        # Padding is spread over the nodes, as a backward pass that adds to one of them many times is slow.
        nodes = sum(each.own for each in branches)
        paths, places, start = np.arange(sum(map(math.prod, self._shapes))) % nodes, np.empty(nodes, int), 0
        for group, (_, length) in zip(groups.values(), self._shapes, strict=True):
            for path, own in group:
                end = start + len(path)
                paths[start:end], places[path[-own:]] = path, np.arange(end - own, end)
                start += length
        self._paths, self._places = (torch.from_numpy(each).to(device) for each in (paths, places))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, dropout: float) -> Tensor:
        sizes, outputs = list(map(math.prod, self._shapes)), []
        # In float32, CUDA's fast kernels want a key head for each query head.
        key, value = (each.repeat_interleave(query.shape[1] // key.shape[1], dim=1) for each in (key, value))
        parts = (each[0].transpose(0, 1).index_select(0, self._paths).split(sizes) for each in (query, key, value))
        for shape, *inputs in zip(self._shapes, *parts, strict=True):
            own, keys, values = (each.unflatten(0, shape).transpose(1, 2) for each in inputs)
            output = scaled_dot_product_attention(own, keys, values, None, dropout, True, scale=scale)
            outputs.append(output.transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs).index_select(0, self._places).transpose(0, 1)[None]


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
    key, value = (each.repeat_interleave(group, dim=1) for each in (key, value))
    return scaled_dot_product_attention(query, key, value, mask, dropout, not earlier, scale=scale)


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any) -> tuple[Any, None]:
    output = options["tree"].attend(query, key, value, options.get("scaling"), options.get("dropout", 0.0))
    return output.transpose(1, 2).contiguous(), None
