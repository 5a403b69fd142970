"""Frozen linear layers with their weights laid out for a CPU: for oneDNN, or as 16-bit integers."""

import platform
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from tablehand.agent.models.local.hf_encoder import SMOL_FAMILIES
from tablehand.errors import InputError

_USUAL_BATCH = 24
# oneDNN compiles and keeps a kernel for each number of rows, a gigabyte of them in a run. So rows come in blocks.
_BLOCK = 16


class _PackedLinear(nn.Module):
    """It decodes a small batch up to twice as fast."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features, self.bias = linear.out_features, linear.bias
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_BATCH)

    def forward(self, inputs: Tensor) -> Any:
        rows = inputs.reshape(-1, inputs.shape[-1])
        lacking = -len(rows) % _BLOCK if len(rows) > _BLOCK else 0
        padded = nn.functional.pad(rows, (0, 0, 0, lacking)) if lacking else rows
        output = torch.ops.mkldnn._linear_pointwise(padded, self._weight, self.bias, "none", [], "")
        return output[: len(rows)].view(*inputs.shape[:-1], -1)


class Int16Weights:
    """Calling it multiplies float32 inputs as a linear layer does."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        from tablehand.agent.models.local import cpu_threads, int16_matmul  # Late, since numba takes half a second.

        cpu_threads.use_torchs_threads()
        self._kernel, self._outputs = int16_matmul, len(weight)
        self._packed = int16_matmul.pack(weight.detach().numpy(), None if bias is None else bias.detach().numpy())

    @staticmethod
    def fits(weight: Tensor) -> bool:
        return weight.dtype == torch.float32 and not any(side % 8 for side in weight.shape)

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.detach().reshape(-1, inputs.shape[-1]).contiguous()
        output = rows.new_empty(self._kernel.padded_shape(len(rows), self._packed))
        self._kernel.matmul(rows.numpy(), self._packed, output.numpy())
        return output[: len(rows), : self._outputs].contiguous().view(*inputs.shape[:-1], self._outputs)


class _Int16Linear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features, self.forward = linear.out_features, Int16Weights(linear.weight, linear.bias)


def uses_int16(dtype: str, model: Any, is_possible: bool) -> bool:
    """By default only for SmolVLM, where its error is measured, and where it is faster than floats."""
    vectors = torch.backends.cpu.get_cpu_capability() if is_possible and model.device.type == "cpu" else ""
    if dtype == "int16" and not vectors.startswith("AVX"):
        raise InputError("model.dtype=int16 needs a CPU with AVX2, and the packed decoder or LoRA. Leave it out.")
    is_faster = vectors == "AVX2" or (vectors == "AVX512" and torch.cpu._is_vnni_supported())
    is_default = is_faster and model.config.model_type in SMOL_FAMILIES and model.dtype == torch.float32
    return dtype == "int16" or (dtype == "auto" and is_default)


def pack_linear_layers(model: Any, as_int16: bool) -> None:
    if model.device.type != "cpu" or platform.machine() not in ("x86_64", "AMD64") or not _is_supported(model.dtype):
        return
    # By name, so that each old layer is freed before the next is packed.
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        linear = model.get_submodule(name)
        kind = _Int16Linear if as_int16 and Int16Weights.fits(linear.weight) else _PackedLinear
        model.set_submodule(name, kind(linear))
    if as_int16:
        use_fast_gelu(model)


def use_fast_gelu(model: Any, has_gradient: Callable[[str], bool] = lambda name: False) -> None:
    """In the layers of SmolVLM's vision tower through which no gradient passes."""
    from tablehand.agent.models.local.cpu_gelu import InPlaceGelu

    if model.config.model_type in SMOL_FAMILIES and model.config.vision_config.hidden_act == "gelu_pytorch_tanh":
        for number, layer in enumerate(model.model.vision_model.encoder.layers):
            if not has_gradient(f"model.vision_model.encoder.layers.{number}.mlp"):
                layer.mlp.activation_fn = InPlaceGelu()


def _is_supported(dtype: torch.dtype) -> bool:
    """These are the operators of PyTorch's own compiler. Some builds lack them, and some CPUs lack the precision."""
    try:
        _PackedLinear(nn.Linear(16, 16, dtype=dtype).requires_grad_(False))(torch.zeros(1, 16, dtype=dtype))
    except (AttributeError, RuntimeError):
        return False
    return True
