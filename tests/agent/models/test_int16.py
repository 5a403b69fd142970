"""The 16-bit integer product, alone and under LoRA."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peft import LoraConfig, get_peft_model
from tables import hf_model
from tiny_models import save_smolvlm
from torch import nn
from transformers.models.llama.modeling_llama import LlamaConfig, LlamaForCausalLM, LlamaMLP

from tablehand.agent.models.local.cpu_gelu import InPlaceGelu
from tablehand.agent.models.local.cpu_linear import Int16Weights
from tablehand.errors import InputError
from tablehand.recipe.training.cpu_layers import cross_entropy, use_fused_layers
from tablehand.recipe.training.cpu_lora import use_16_bits
from tablehand.recipe.training.packing import Branch
from tablehand.recipe.training.tree_attention import Tree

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


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 3e-2)], ids=["int16", "bf16"])
@pytest.mark.parametrize("options", [{}, {"use_rslora": True}, {"lora_dropout": 1e-9}], ids=str)
def test_lora_learns_as_in_float32(options, dtype, tolerance):
    def gradients(is_16_bits):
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
        inputs = torch.randn(1, 7, 32)
        if is_16_bits:
            for each in inputs, *(each for each in model.parameters() if not each.requires_grad):
                each.data = each.data.to(dtype)
            use_16_bits(layers, lambda name: True)
        model(inputs).square().sum().backward()
        return {name: each.grad.flatten() for name, each in model.named_parameters() if each.requires_grad}

    exact, found = gradients(False), gradients(True)
    assert 0 < max(error(found[name], exact[name]) for name in exact) < tolerance


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)], ids=str)
def test_the_fused_layers_and_loss_give_llamas_own_gradients(dtype, tolerance):
    def results(is_fused):
        torch.manual_seed(0)
        sizes = {"hidden_size": 48, "intermediate_size": 32, "num_attention_heads": 6, "num_key_value_heads": 2}
        model = LlamaForCausalLM(LlamaConfig(vocab_size=50, num_hidden_layers=2, initializer_range=0.1, **sizes))
        for name, each in model.named_parameters():
            if "norm" in name:
                each.requires_grad_(False).uniform_(0.5, 1.5)
        tokens, tree = torch.randint(50, (1, 21)), Tree([Branch(list(range(21)), 21)], torch.device("cpu"))
        if is_fused:
            use_fused_layers(model.to(dtype))
            scores = model(tokens, tree=tree, use_cache=False).logits[0]
            wanted = torch.cat([scores[:3].argmax(dim=1), scores[3:].argmin(dim=1)])
            assert cross_entropy(scores.detach().clone(), wanted)[1].tolist() == [True] * 3 + [False] * 18
            losses = cross_entropy(scores, tokens[0])[0]
        else:
            losses = nn.functional.cross_entropy(model(tokens).logits[0], tokens[0], reduction="none")
        (losses * torch.arange(21)).sum().backward()
        return [losses.detach(), *(each.grad.flatten() for each in model.parameters() if each.requires_grad)]

    assert 0 < max(map(error, results(True), results(False))) < tolerance


def test_the_fast_gelu_is_torchs():
    x = torch.linspace(-60, 60, 100_001)
    exact = nn.functional.gelu(x, approximate="tanh")
    assert ((InPlaceGelu()(x.clone()) - exact).abs() <= 1e-4 * x.abs()).all()


@pytest.mark.slow
def test_a_model_that_cannot_use_it_says_so():
    with pytest.raises(InputError, match="int16 needs"):
        hf_model(save_smolvlm("model", no_repeat_ngram_size=1), dtype="int16")


@pytest.mark.slow
def test_no_kernel_takes_more_threads_than_the_job_was_given():
    """Each in a process of its own, since only numba's start changes the number."""
    code = """
import os, numba, torch
from tablehand.agent.models.local.cpu_gelu import InPlaceGelu
from tablehand.agent.models.local.cpu_linear import Int16Weights
from tablehand.recipe.training.cpu_layers import use_fused_layers
for start in InPlaceGelu, lambda: Int16Weights(torch.ones(8, 8)), lambda: use_fused_layers(torch.nn.Identity()):
    if not os.fork():
        torch.get_num_threads(), start()
        print(numba.get_num_threads(), torch.get_num_threads(), flush=True)
        os._exit(0)
    os.wait()
"""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "4"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1 1\n" * 3
