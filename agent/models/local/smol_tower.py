"""The GELU and attention of SmolVLM's vision tower, in the forms that torch computes fastest on a CPU."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from tablehand.agent.models.local.hf_encoder import SMOL_FAMILIES


def speed_up_tower(model: Any) -> None:
    """Give these to the model if it is a SmolVLM."""
    if model.config.model_type not in SMOL_FAMILIES:
        return
    if model.config.vision_config.hidden_act == "gelu_pytorch_tanh":
        for layer in model.model.vision_model.encoder.layers:
            layer.mlp.activation_fn = SigmoidGelu()
    if model.dtype == torch.bfloat16:
        AttentionInterface.register("tablehand_tower", tower_attention)
        model.set_attn_implementation({"vision_config": "tablehand_tower"})


class SigmoidGelu(nn.Module):
    """The tanh form of GELU, written with tanh(u) = 2 sigmoid(2u) - 1, since torch's sigmoid is much the faster."""

    def forward(self, inputs: Tensor) -> Tensor:
        scale = math.sqrt(8 / math.pi)
        factors = torch.addcmul(inputs.new_tensor(scale), inputs, inputs, value=0.044715 * scale)
        return factors.mul_(inputs).sigmoid_().mul_(inputs)


def tower_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, scaling: float, **options: Any
) -> tuple[Tensor, None]:
    """Attention among all patches of each tile. In bfloat16, plain products are faster than torch's fused kernel."""
    tiles = [((q * scaling) @ k.mT).softmax(-1) @ v for q, k, v in zip(query, key, value, strict=True)]
    return torch.stack([tile.transpose(0, 1) for tile in tiles]), None
