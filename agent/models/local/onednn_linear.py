"""Linear layers on oneDNN, which comes with torch. torch's own float32 layers use MKL, which is slow on AMD's CPUs."""

import platform

import torch
from torch import Tensor, nn


def use_onednn(model: nn.Module) -> None:
    """Replace a model's float32 linear layers, where torch can. It can no longer be trained."""
    if platform.machine() not in ("x86_64", "AMD64") or not torch.backends.mkldnn.is_available():
        return
    # By name, so that each old layer is freed before the next is copied.
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        linear = model.get_submodule(name)
        if isinstance(linear, nn.Linear) and linear.weight.dtype == torch.float32:
            model.set_submodule(name, OneDnnLinear(linear))


class OneDnnLinear(nn.Module):
    """A frozen copy of a linear layer. torch hands a product to oneDNN if its tensors have the mkldnn layout."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features = linear.out_features
        self._weight = linear.weight.detach().to_mkldnn()
        self._bias = None if linear.bias is None else linear.bias.detach().to_mkldnn()

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs.to_mkldnn(), self._weight, self._bias).to_dense()
