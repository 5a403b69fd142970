"""LoRA on a CPU with the frozen weights in 16 bits, integers or bfloat16. All that learns stays float32."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from tablehand.agent.models.local.cpu_linear import Int16Weights


class _FrozenLinear(nn.Module):
    """As integers it keeps the transposed weights too, if a gradient will pass through it."""

    def __init__(self, linear: nn.Linear, has_gradient: bool) -> None:
        super().__init__()
        self.weight: Tensor = linear.weight
        self.weights: Callable[[Tensor], Tensor] = partial(nn.functional.linear, weight=self.weight, bias=linear.bias)
        self.transposed: Callable[[Tensor], Tensor] | None = partial(torch.mm, mat2=self.weight)
        if self.weight.dtype == torch.float32:
            self.weights = Int16Weights(linear.weight, linear.bias)
            self.transposed = Int16Weights(linear.weight.T) if has_gradient else None
            del self.weight
            # peft asks for its shape and type.
            self.weight = torch.zeros(()).expand_as(linear.weight)

    def forward(self, inputs: Tensor) -> Any:
        return _product(inputs, self, None, None, 0.0)


class _Product(torch.autograd.Function):
    """The frozen product plus `scale * up @ down`, added in place. peft's own form takes two more passes each way."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, frozen: Any, down: Tensor | None, up: Tensor | None, scale: float) -> Any:
        rows, context.frozen, context.scale = inputs.flatten(0, -2), frozen, scale
        output = frozen.weights(rows)
        if down is not None and up is not None:
            down, up = down.to(rows.dtype), up.to(rows.dtype)
            low = rows @ down.T
            context.save_for_backward(rows, low, down, up)
            output.addmm_(low, up.T, alpha=scale)
        return output.unflatten(0, inputs.shape[:-1])

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        gradient, of_down, of_up = gradients[0].flatten(0, -2), None, None
        of_inputs = context.frozen.transposed(gradient) if context.needs_input_grad[0] else None
        if saved := context.saved_tensors:
            rows, low, down, up = saved
            of_low = (gradient @ up).mul_(context.scale)
            of_down, of_up = of_low.T @ rows, (low.T @ gradient).mul_(context.scale).T
            of_inputs = of_inputs if of_inputs is None else of_inputs.addmm_(of_low, down)
        return (
            of_inputs if of_inputs is None else of_inputs.unflatten(0, gradients[0].shape[:-1]),
            None,
            of_down,
            of_up,
            None,
        )


class _Gated(torch.autograd.Function):
    """`silu(gate) * up`, which keeps one tensor fewer for the backward pass than its two steps do."""

    @staticmethod
    def forward(context: Any, gate: Tensor, up: Tensor) -> Tensor:
        context.save_for_backward(gate, up)
        return nn.functional.silu(gate).mul_(up)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Any:
        (gate, up), (gradient,) = context.saved_tensors, gradients
        return torch.ops.aten.silu_backward(gradient, gate).mul_(up), nn.functional.silu(gate).mul_(gradient)


_product: Any = _Product.apply
_gated: Any = _Gated.apply


def use_16_bits(model: Any, has_gradient: Callable[[str], bool]) -> None:
    """`has_gradient` tells by its name whether one passes through a layer."""
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear and "lora_" not in name]:
        linear = model.get_submodule(name)
        if (
            linear.weight.dtype == torch.bfloat16 or Int16Weights.fits(linear.weight)
        ) and not linear.weight.requires_grad:
            model.set_submodule(name, _FrozenLinear(linear, has_gradient(name)))
    for layer in model.modules():
        if type(layer) is LoraLinear and isinstance(layer.base_layer, _FrozenLinear) and _is_plain(layer):
            layer.forward = partial(_adapted, layer)  # type: ignore[method-assign]
        elif type(layer).__name__ == "LlamaMLP" and layer.config.hidden_act == "silu":
            layer.forward = partial(_feed_forward, layer)


def _feed_forward(layer: Any, inputs: Tensor) -> Any:
    return layer.down_proj(_gated(layer.gate_proj(inputs), layer.up_proj(inputs)))


def _is_plain(layer: Any) -> bool:
    has_dropout = not isinstance(layer.lora_dropout["default"], nn.Identity)
    return not (has_dropout or layer.lora_variant or layer.lora_bias["default"])


def _adapted(layer: Any, inputs: Tensor) -> Any:
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    return _product(inputs, layer.base_layer, down, up, layer.scaling["default"])
