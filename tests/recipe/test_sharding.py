"""`accelerate launch --use_fsdp`, with two CPU processes on loopback. `pytest -s` shows what each held."""

from contextlib import chdir
from pathlib import Path

import pytest
import torch
from data_sets import read_lines
from launching import assert_trained_alike, launch, mixed_set
from safetensors.torch import load_file
from tables import hf_model, read_json
from tiny_models import save_smolvlm

from tablehand.agent.models import Request

pytestmark = pytest.mark.slow
# So that the one layer that is whole in a pass is a small part of the model.
DEEP = {"intermediate_size": 1024, "num_hidden_layers": 12, "initializer_range": 0.05}

TRAIN = "train", "data=data/data.jsonl", "model.device=cpu", "batch_size=4", "validation=2", "tokens_per_pass=30"
MEASURED = *TRAIN, "model.name=deep", "model.dtype=bfloat16", "samples=8", "learning_rate=1e-4"
MEASURED += "train_vision=true", "gradient_checkpointing=true"
SAVING = *TRAIN, "model.dtype=float32", "save_every=2"
# Muon gets uneven shares, and AdamW tied embeddings.
RESUMED = {
    "muon": (*SAVING, "model.name=apart", "method=lora", "rank=3"),
    "adamw": (*SAVING, "model.name=tied", "method=full", "learning_rate=1e-4", "weight_decay=0.1"),
}


def measured(processes):
    full, lora = ((*MEASURED, f"method={method}", f"out={method}-{processes}") for method in ("full", "lora"))
    return *full, "then", *lora


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    """The folder of all the sharded trainings, and what they printed. They share a launch, which is slow to start."""
    with chdir(folder := tmp_path_factory.mktemp("sharded")):
        mixed_set()
        save_smolvlm("deep", text=DEEP, dtype=torch.bfloat16)
        for name in "apart", "tied":
            save_smolvlm(name, tie_word_embeddings=name == "tied", few_words=True, dtype=torch.bfloat16)
        commands = measured(2)
        for name, command in RESUMED.items():
            commands += "then", "stop", *command, f"out={name}-mixed"
            commands += "then", "stop", *command, f"out={name}", "then", *command, f"out={name}"
        return folder, launch(*commands)


@pytest.fixture
def printed(launched, monkeypatch):
    monkeypatch.chdir(launched[0])
    return launched[1]


def test_no_process_holds_the_whole_model_its_gradients_or_its_optimizer(printed):
    launch(*measured(1), how=None)
    for method in "full", "lora":
        alone, *ranks = (read_json(f"{method}-{process}.json") for process in ("1-rank-0", "2-rank-0", "2-rank-1"))
        print(f"\n{method}: MB alone, and in each of two processes")
        for key, size in alone.items():
            print(f"{key:>12}", *(f"{held[key] / 1e6:7.2f}" for held in (alone, *ranks)))
            assert 0 < max(held[key] for held in ranks) < (0.65 if key == "in a pass" else 0.55) * size, (method, key)
        one, two = ([entry["loss"] for entry in read_lines(f"{method}-{count}/log.jsonl")] for count in (1, 2))
        assert two == pytest.approx(one, rel=0.01)
        weights = load_file(next(Path(f"{method}-2").glob("*.safetensors")))
        assert {weight.dtype for weight in weights.values()} == {torch.float32}
        assert hf_model(f"{method}-2").generate([Request(("Hello",), 2)])[0].completion_tokens == 2


def test_shards_train_as_one_process_does_and_resume_with_or_without_sharding(cli, printed):
    assert printed.count("Going on after step 2") == 2
    for out, command in RESUMED.items():
        assert cli(*command, f"out={out}-alone")[0] == 0
        assert_trained_alike(out, f"{out}-alone")
        assert "Going on after step 2" in cli(*command, f"out={out}-mixed")[2]
        assert_trained_alike(f"{out}-mixed", f"{out}-alone")
