"""The layers that stand in for transformers' own on a CPU."""

import pytest
import torch
from torch import nn

from tablehand.agent.models.local.linear_layout import OneDnnLinear, lay_out_linear_layers
from tablehand.agent.models.local.smol_tower import SigmoidGelu, tower_attention


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This build of torch has no oneDNN")
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize(("vectors", "kind"), [("AVX512", OneDnnLinear), ("AVX2", nn.Linear), ("DEFAULT", nn.Linear)])
@torch.inference_mode()
def test_the_linear_layer_is_torchs(bias, vectors, kind, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    model, inputs = nn.Sequential(nn.Linear(24, 40, bias=bias)), torch.randn(5, 2, 24).transpose(0, 1)
    exact = model(inputs)
    lay_out_linear_layers(model)
    torch.testing.assert_close(model(inputs), exact)
    assert type(model[0]) is kind
    if kind is nn.Linear:
        assert model[0].weight.T.is_contiguous() == (vectors == "AVX2")


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.bfloat16, 1e-2)])
def test_the_gelu_is_torchs(dtype, tolerance):
    inputs = torch.linspace(-60, 60, 100_001).to(dtype)
    exact = nn.functional.gelu(inputs.double(), approximate="tanh")
    assert ((SigmoidGelu()(inputs) - exact).abs() <= tolerance * inputs.abs()).all()


def test_the_towers_attention_is_torchs_and_keeps_tiles_apart():
    query, key, value = torch.randn(3, 2, 4, 16, 8)
    output, _ = tower_attention(None, query, key, value, None, scaling=0.3)
    exact = nn.functional.scaled_dot_product_attention(query, key, value, scale=0.3)
    torch.testing.assert_close(output, exact.transpose(1, 2))
