"""The weights of float32 linear layers, laid out as torch multiplies them fastest on an x86 CPU."""

import torch
from torch import Tensor, nn


def lay_out_linear_layers(model: nn.Module) -> None:
    """The model computes what it did, but can no longer be trained."""
    vectors = torch.backends.cpu.get_cpu_capability()
    # By name, so that each old layer is freed before the next is copied.
    for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
        linear = model.get_submodule(name)
        if not isinstance(linear, nn.Linear) or linear.weight.dtype != torch.float32:
            continue
        if vectors == "AVX512" and torch.backends.mkldnn.is_available():
            # torch's own layers use MKL, which leaves the AVX-512 of AMD's processors unused.
            model.set_submodule(name, OneDnnLinear(linear))
        elif vectors == "AVX2":
            # Here MKL is the faster, and more so with weights that are stored column by column.
            linear.weight = nn.Parameter(linear.weight.detach().T.contiguous().T, requires_grad=False)


class OneDnnLinear(nn.Module):
    """A frozen copy of a linear layer. torch hands a product to oneDNN if its tensors have the mkldnn layout."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.out_features = linear.out_features
        self._weight = linear.weight.detach().to_mkldnn()
        self._bias = None if linear.bias is None else linear.bias.detach().to_mkldnn()

    def forward(self, inputs: Tensor) -> Tensor:
        return nn.functional.linear(inputs.to_mkldnn(), self._weight, self._bias).to_dense()
