"""`accelerate launch --use_fsdp`, with two CPU processes on loopback. `pytest -s` shows what each held."""

import shutil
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


@pytest.fixture
def settings():
    return ["train", f"data={mixed_set()}", "model.device=cpu", "batch_size=4", "validation=2", "tokens_per_pass=30"]


def test_no_process_holds_the_whole_model_its_gradients_or_its_optimizer(settings):
    name = save_smolvlm("base", text=DEEP, dtype=torch.bfloat16)
    settings += f"model.name={name}", "model.dtype=bfloat16", "samples=8", "learning_rate=1e-4"
    settings += "train_vision=true", "gradient_checkpointing=true"
    for count, how in (1, None), (2, "--use_fsdp"):
        full, lora = ([*settings, f"method={method}", f"out={method}-{count}"] for method in ("full", "lora"))
        launch(*full, "then", *lora, how=how)
    for method in "full", "lora":
        alone, *ranks = (read_json(f"{method}-{each}.json") for each in ("1-rank-0", "2-rank-0", "2-rank-1"))
        print(f"\n{method}: MB alone, and in each of two processes")
        for key, size in alone.items():
            print(f"{key:>12}", *(f"{each[key] / 1e6:7.2f}" for each in (alone, *ranks)))
            assert 0 < max(each[key] for each in ranks) < (0.65 if key == "in a pass" else 0.55) * size, (method, key)
        one, two = ([entry["loss"] for entry in read_lines(f"{method}-{count}/log.jsonl")] for count in (1, 2))
        assert two == pytest.approx(one, rel=0.01)
        weights = load_file(next(Path(f"{method}-2").glob("*.safetensors")))
        assert {each.dtype for each in weights.values()} == {torch.float32}
        assert hf_model(f"{method}-2").generate([Request(("Hello",), 2)])[0].completion_tokens == 2


def test_shards_train_as_one_process_does_and_resume_with_or_without_sharding(cli, settings):
    """Muon gets uneven shares, and AdamW tied embeddings."""
    settings += "model.dtype=float32", "save_every=2"
    apart, tied = (
        save_smolvlm(f"base-{each}", tie_word_embeddings=each, dtype=torch.bfloat16) for each in (False, True)
    )
    muon = *settings, f"model.name={apart}", "method=lora", "rank=3"
    adamw = *settings, f"model.name={tied}", "method=full", "learning_rate=1e-4", "weight_decay=0.1"
    both = *muon, "out=muon", "then", *adamw, "out=adamw"
    launch(*both, STOP_AT_STEP="3")
    for out in "muon", "adamw":
        shutil.copytree(out, f"{out}-mixed")
    assert launch(*both).count("Going on after step 2") == 2
    for out, command in ("muon", muon), ("adamw", adamw):
        assert cli(*command, f"out={out}-alone")[0] == 0
        assert_trained_alike(out, f"{out}-alone")
        assert "Going on after step 2" in cli(*command, f"out={out}-mixed")[2]
        assert_trained_alike(f"{out}-mixed", f"{out}-alone")
