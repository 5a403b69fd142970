"""Linear layers whose weights are laid out for oneDNN. On a CPU they decode a small batch up to twice as fast."""

import platform
from typing import Any

import torch
from torch import Tensor, nn

_USUAL_BATCH = 24


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features, self.bias = linear.out_features, linear.bias
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _USUAL_BATCH)

    def forward(self, inputs: Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self.bias, "none", [], "")


def pack_linear_layers(model: Any) -> None:
    """Those of the language model. The vision tower reads a thousand tokens at once, and gains nothing."""
    if model.device.type != "cpu" or platform.machine() not in ("x86_64", "AMD64") or not _is_supported(model.dtype):
        return
    model.set_output_embeddings(_PackedLinear(model.get_output_embeddings()))
    decoder = model.get_decoder()
    # By name, so that each old layer is freed before the next is packed.
    for name in [name for name, module in decoder.named_modules() if type(module) is nn.Linear]:
        decoder.set_submodule(name, _PackedLinear(decoder.get_submodule(name)))


def _is_supported(dtype: torch.dtype) -> bool:
    """These are the operators of PyTorch's own compiler. Some builds lack them, and some CPUs lack the precision."""
    try:
        _PackedLinear(nn.Linear(16, 16, dtype=dtype).requires_grad_(False))(torch.zeros(1, 16, dtype=dtype))
    except (AttributeError, RuntimeError):
        return False
    return True
