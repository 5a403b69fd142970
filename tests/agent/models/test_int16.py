"""The 16-bit integer product."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tables import hf_model
from tiny_models import save_smolvlm
from torch import nn

from tablehand.agent.models.local.cpu_gelu import InPlaceGelu
from tablehand.agent.models.local.cpu_linear import Int16Weights
from tablehand.errors import InputError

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
for start in InPlaceGelu, lambda: Int16Weights(torch.ones(8, 8)):
    if not os.fork():
        torch.get_num_threads(), start()
        print(numba.get_num_threads(), torch.get_num_threads(), flush=True)
        os._exit(0)
    os.wait()
"""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "4"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1 1\n" * 2
