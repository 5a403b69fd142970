"""Dividing a model among the processes with FSDP2, so that each holds a share of the weights and of what they need.

The processes exchange a unit's weights and gradients together, so all must use the same units in the same order.
"""

from functools import cache
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor, nn
from torch.distributed import get_world_size
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor

from tablehand.recipe.training.model import TrainableModel


def shard(trainable: TrainableModel, device: torch.device) -> None:
    """Move a model from the host to `device` one unit at a time, and keep this process's share of each.

    The tower runs as often as a pass has images, so it is no unit of its own, and is gathered once with the rest.
    """
    model, mesh = trainable.model, init_device_mesh(device.type, (get_world_size(),))
    ends = [model.get_input_embeddings(), model.get_output_embeddings()]
    units = [*model.get_decoder().layers, *(ends if ends[0].weight is not ends[1].weight else []), trainable]
    # A pass without images must make the same gradients as one with, and in the same order.
    ends[0].register_forward_hook(lambda module, inputs, output: output.requires_grad_(torch.is_grad_enabled()))
    trainable.register_forward_hook(_use_image_weights)
    policy = MixedPrecisionPolicy(trainable.precision, reduce_dtype=torch.float32, cast_forward_inputs=False)
    for unit in units:
        for weight in unit.parameters():
            if not isinstance(model, PeftModel) and weight.dtype != torch.float32:
                weight.data = weight.data.to(device).float()
        fully_shard(unit, mesh=mesh, mp_policy=policy, reshard_after_forward=True)


def whole(tensor: Tensor) -> Tensor:
    """All processes must call it together, if the tensor is sharded."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def shared_like(tensor: Tensor, weight: Tensor) -> Tensor:
    """The part of a whole tensor that goes with this process's share of `weight`."""
    if not isinstance(weight, DTensor):
        return tensor
    return distribute_tensor(tensor, weight.device_mesh, weight.placements, src_data_rank=None)


def gathered_weights(model: nn.Module, keep: bool) -> dict[str, Tensor]:
    """A model's whole weights, on the host of the process that is to `keep` them. Tied weights stay tied."""

    @cache
    def gathered(weight: Tensor) -> Tensor:
        tensor = whole(weight.detach())
        return tensor.cpu() if keep else torch.empty(0)

    return {name: gathered(weight) for name, weight in model.state_dict(keep_vars=True).items()}


def _use_image_weights(trainable: TrainableModel, inputs: Any, outputs: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    losses, is_first_choice = outputs
    return losses + 0 * sum(weight.sum() for weight in trainable.image_weights()), is_first_choice
