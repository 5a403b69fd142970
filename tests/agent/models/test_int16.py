"""The 16-bit integer product, alone and under LoRA."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model
from tables import hf_model
from tiny_models import save_smolvlm
from torch import nn
from transformers.models.llama.modeling_llama import LlamaConfig, LlamaMLP

from tablehand.agent.models.cpu_gelu import InPlaceGelu
from tablehand.agent.models.cpu_linear import Int16Weights
from tablehand.errors import InputError
from tablehand.recipe.training.int16_lora import use_int16

pytestmark = pytest.mark.skipif("AVX" not in torch.backends.cpu.get_cpu_capability(), reason="It needs AVX2")


def error(found, exact):
    return ((found - exact).norm(dim=-1) / exact.norm(dim=-1)).max().item()


@pytest.mark.slow
@given(st.integers(1, 130), st.sampled_from([16, 576, 3072]), st.sampled_from([16, 208, 400]), st.integers(-12, 12))
def test_a_product_is_closer_than_bfloat16s_at_any_shape_and_scale(rows, inputs, outputs, exponent):
    torch.manual_seed(rows)
    weight, x = torch.randn(outputs, inputs), torch.randn(rows, inputs) * 10.0**exponent
    x[::3, 5] *= 1000
    bias = torch.randn(outputs) * 10.0**exponent
    exact = x.double() @ weight.double().T + bias
    rounded = x.bfloat16().double() @ weight.bfloat16().double().T + bias
    assert error(Int16Weights(weight, bias)(x), exact) < min(error(rounded, exact), 2e-3)


@pytest.mark.parametrize("inputs", [16, 12288])
def test_parallel_rows_do_not_overflow(inputs):
    rows = torch.stack([torch.ones(inputs), -torch.ones(inputs), torch.eye(1, inputs)[0], torch.zeros(inputs)])
    weight = rows.repeat(4, 1)
    assert Int16Weights(weight)(rows[None])[0] == pytest.approx(rows @ weight.T, rel=3e-3)


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_what_is_not_finite_stays_so_in_its_own_row(value):
    x = torch.ones(3, 16)
    x[1, 2] = value
    assert Int16Weights(torch.ones(16, 16))(x).isfinite().all(dim=1).tolist() == [True, False, True]


@pytest.mark.parametrize("options", [{}, {"use_rslora": True}, {"lora_dropout": 1e-9}], ids=str)
def test_lora_learns_as_in_float32(options):
    def gradients(is_int16):
        torch.manual_seed(0)
        layers = nn.Sequential(
            nn.Linear(32, 64),
            LlamaMLP(LlamaConfig(hidden_size=64, intermediate_size=96)),
            nn.Linear(64, 48),
            nn.Tanh(),
            nn.Linear(48, 16),
        )
        model = get_peft_model(
            layers,
            LoraConfig(r=4, target_modules=["0", "2", "gate_proj", "up_proj"], init_lora_weights=False, **options),
        )
        if is_int16:
            use_int16(layers, lambda name: True)
        model(torch.randn(1, 7, 32)).square().sum().backward()
        return {name: each.grad.flatten() for name, each in model.named_parameters() if each.requires_grad}

    exact, found = gradients(False), gradients(True)
    assert 0 < max(error(found[name], exact[name]) for name in exact) < 1e-3


def test_the_fast_gelu_is_torchs():
    x = torch.linspace(-60, 60, 100_001)
    exact = nn.functional.gelu(x, approximate="tanh")
    assert ((InPlaceGelu()(x.clone()) - exact).abs() <= 1e-4 * x.abs()).all()


def test_a_model_that_cannot_use_it_says_so():
    with pytest.raises(InputError, match="int16 needs"):
        hf_model(save_smolvlm("model", no_repeat_ngram_size=1), dtype="int16")
