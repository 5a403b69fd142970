"""`make gpu-check`, at its size for a CPU."""

import os
import subprocess
import sys

import gpu_check
import pytest
import random_models
import torch
from tables import ROOT

from tablehand.agent.models.local.hf import HfModel
from tablehand.recipe.training.tree_attention import Tree

pytestmark = [pytest.mark.slow, pytest.mark.skipif(torch.cuda.is_available(), reason="run make gpu-check instead")]
ABSENT = "pybullet gymnasium shapely hydra omegaconf imageio_ffmpeg matplotlib llguidance openai pandas torchvision"


@pytest.mark.slow
def test_it_passes_without_the_network_the_simulator_or_torchvision(tmp_path):
    code = f"import sys; sys.modules |= dict.fromkeys({ABSENT.split()}); import gpu_check; sys.exit(gpu_check.main())"
    path = os.pathsep.join(str(ROOT / folder) for folder in ("src", "benchmarks"))
    environment = os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("replies are generate's") + result.stdout.count("the loss falls") == 10


def test_the_reference_takes_no_kernels_from_the_hub():
    model = random_models.smolvlm(tiny=True)
    with gpu_check.stored(model) as folder:
        assert gpu_check.reference(model, folder, torch.float32).use_kernels is False


def test_the_architectures_have_the_real_models_sizes():
    sizes = [each(tiny=False).parameters() for each in (random_models.smolvlm, random_models.qwen3_vl)]
    assert sizes == [256_484_928, 8_767_123_696]


@pytest.mark.slow
def test_it_fails_if_padding_is_attended_to_or_answers_are_not_hidden(monkeypatch):
    padded = HfModel._padded

    def unmasked(self, requests):
        inputs = padded(self, requests)
        return inputs | {"attention_mask": torch.ones_like(inputs["attention_mask"])}

    def attend_to_all(self, query, key, value, scale, dropout):
        return torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=scale, enable_gqa=True)

    monkeypatch.setattr(HfModel, "_padded", unmasked)
    monkeypatch.setattr(Tree, "attend", attend_to_all)
    monkeypatch.setattr(gpu_check, "failures", [])
    model = random_models.smolvlm(tiny=True)
    with gpu_check.stored(model) as folder:
        for dtype in gpu_check.TOLERANCE:
            gpu_check.check_decoding(model, folder, dtype)
        gpu_check.check_training(model, folder, "lora")
    assert gpu_check.failures.count("replies are generate's") == 2
    assert "the tokens' losses are transformers'" in gpu_check.failures
