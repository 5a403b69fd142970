"""`make gpu-check`, at its size for a CPU."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import gpu_check
import pytest
import random_models
import torch
import transformers
from tables import ROOT
from tiny_models import SMOLVLM

from tablehand.agent.models import Completion
from tablehand.agent.models.local.hf import HfModel
from tablehand.agent.reply import CONSTRAINED_SCHEMA
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.model import TrainableModel
from tablehand.recipe.training.pass_size import default_tokens_per_pass

pytestmark = [pytest.mark.slow, pytest.mark.skipif(torch.cuda.is_available(), reason="run make gpu-check instead")]
# The six packages that the check needs, and those that come with them.
NEEDED = "accelerate peft pillow pydantic torch transformers"
NEEDED += " filelock httpx2 huggingface-hub jinja2 numpy psutil pydantic-core pyyaml regex rich safetensors"


def modules_not_needed():
    """Those of all our other dependencies."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    others = {re.match(r"[\w-]+", line)[0] for line in declared} - set(NEEDED.split())
    owners = packages_distributions().items()
    return [module for module, names in owners if names[0].lower().replace("_", "-") in others]


def without_notes(schema):
    def drop(fields):
        return {key: value for key, value in fields.items() if key not in ("title", "description")}

    return json.loads(json.dumps(schema), object_hook=drop)


def test_it_passes_without_the_network_the_simulator_or_torchvision(tmp_path):
    absent = [*modules_not_needed(), "torchvision"]
    assert {"pybullet", "gymnasium", "hydra", "llguidance", "loky"} < set(absent)
    code = f"import sys; sys.modules |= dict.fromkeys({absent}); import gpu_check; sys.exit(gpu_check.main())"
    path = os.pathsep.join(str(ROOT / folder) for folder in ("src", "benchmarks"))
    environment = os.environ | {"PYTHONPATH": path, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("replies are generate's") + result.stdout.count("the loss falls") == 16
    assert result.stdout.count("the default batch fits: 24 prompts") == 6
    assert result.stdout.count("skipped: it needs llguidance") == 2 and "0 failed and 2 skipped" in result.stdout


@pytest.mark.parametrize("architecture", [random_models.smolvlm, random_models.qwen3_vl])
def test_its_constrained_plans_pass(architecture, capsys):
    model = architecture(tiny=True)
    with gpu_check.stored(model) as folder:
        gpu_check.check_real_run(model, folder, gpu_check.CONSTRAINED)
    shown = capsys.readouterr().out
    assert (shown.count("  ok "), "FAILED" in shown) == (3, False), shown


def test_its_plans_are_held_to_the_schema_of_a_runs():
    assert without_notes(CONSTRAINED_SCHEMA) == gpu_check.PLAN_SCHEMA
    texts = dict.fromkeys(gpu_check.TEXT_FIELDS, "")
    right, short, beyond = (
        json.dumps(texts | {"executable_plan": [action]}) for action in ([1] * 7, [1] * 6, [1] * 6 + [2])
    )
    verdicts = [gpu_check.is_plan(Completion(text)) for text in (right, right[:-1], short, beyond, json.dumps(texts))]
    assert verdicts == [True, False, False, False, False]


def test_its_real_requests_have_the_sizes_of_a_runs(cli):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLVLM)
    fixed_text, *_, ending = cli("prompt", "prompt=op_closeups", "n_shots=4", "prompt.ask_first=false")[1].split(
        "<image>"
    )
    assert len(tokenizer.encode(fixed_text)) == pytest.approx(gpu_check.REAL_PROMPT, rel=0.15)
    assert len(tokenizer.encode(ending)) == pytest.approx(gpu_check.REAL_ENDING, rel=0.5)


@pytest.mark.parametrize(
    ("architecture", "free_gib", "checkpointing", "least", "most"),
    [("smolvlm", 78, False, 16_000, 32_000), ("qwen3_vl", 60, True, 6_000, 12_000), ("qwen3_vl", 4, False, 288, 288)],
)
def test_a_pass_on_a_gpu_is_as_large_as_memory_allows(monkeypatch, architecture, free_gib, checkpointing, least, most):
    model = getattr(random_models, architecture)(tiny=False).build(torch.device("meta"), torch.bfloat16)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gib * 2**30, 80 * 2**30))
    config = TrainConfig(data="unread", gradient_checkpointing=checkpointing)
    assert least <= default_tokens_per_pass(model.requires_grad_(False), config, torch.device("cuda"), False) <= most


def test_the_reference_takes_no_kernels_from_the_hub():
    model = random_models.smolvlm(tiny=True)
    with gpu_check.stored(model) as folder:
        assert gpu_check.reference(model, folder, torch.float32).use_kernels is False


def test_the_architectures_have_the_real_models_sizes():
    sizes = [architecture(tiny=False).parameters() for architecture in (random_models.smolvlm, random_models.qwen3_vl)]
    assert sizes == [256_484_928, 8_767_123_696]


def test_it_fails_if_padding_is_attended_to_or_answers_are_not_hidden(monkeypatch):
    padded, create = HfModel._padded, TrainableModel.__init__

    def unmasked(self, requests):
        inputs = padded(self, requests)
        return inputs | {"attention_mask": torch.ones_like(inputs["attention_mask"])}

    def attend_to_all(self, *arguments):
        create(self, *arguments)
        for layer in self.model.get_decoder().layers:
            layer.self_attn.is_causal = False

    monkeypatch.setattr(HfModel, "_padded", unmasked)
    monkeypatch.setattr(TrainableModel, "__init__", attend_to_all)
    monkeypatch.setattr(gpu_check, "failures", [])
    model = random_models.smolvlm(tiny=True)
    with gpu_check.stored(model) as folder:
        for dtype in gpu_check.TOLERANCE:
            gpu_check.check_decoding(model, folder, dtype)
        gpu_check.check_real_run(model, folder, gpu_check.WITH_CLOSE_UPS)
        gpu_check.check_real_run(model, folder, gpu_check.CONSTRAINED)
        gpu_check.check_training(model, folder, "lora")
    assert gpu_check.failures.count("replies are generate's") == 4
    assert "the tokens' losses are transformers'" in gpu_check.failures
