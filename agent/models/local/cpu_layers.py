"""Layers for inference that compute what transformers' own do, in the way that torch is fastest at on a CPU."""

import math
import platform
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from tablehand.agent.models.local.hf_encoder import SMOL_FAMILIES


def use_cpu_layers(model: Any) -> None:
    """Put these layers in the place of a model's own."""
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    if model.dtype == torch.float32 and is_x86 and torch.backends.mkldnn.is_available():
        # By name, so that each old layer is freed before the next is copied.
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            model.set_submodule(name, OneDnnLinear(model.get_submodule(name)))
    if model.config.model_type not in SMOL_FAMILIES:
        return
    if model.config.vision_config.hidden_act == "gelu_pytorch_tanh":
        for layer in model.model.vision_model.encoder.layers:
            layer.mlp.activation_fn = SigmoidGelu()
    if model.dtype == torch.bfloat16:
        AttentionInterface.register("tablehand_tower", tower_attention)
        model.set_attn_implementation({"vision_config": "tablehand_tower"})


class OneDnnLinear(nn.Module):
    """A float32 linear layer on oneDNN. torch would use MKL, which leaves the AVX-512 of AMD's processors unused."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features = linear.out_features
        self._weight = linear.weight.detach().to_mkldnn()
        self._bias = None if linear.bias is None else linear.bias.detach().to_mkldnn()

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs.to_mkldnn(), self._weight, self._bias).to_dense()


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
