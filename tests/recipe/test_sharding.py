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


@pytest.mark.parametrize("method", ["full", "lora"])
def test_no_process_holds_the_whole_model_its_gradients_or_its_optimizer(settings, method):
    name = save_smolvlm("base", text=DEEP, dtype=torch.bfloat16)
    settings += f"model.name={name}", f"method={method}", "model.dtype=bfloat16", "samples=8", "learning_rate=1e-4"
    settings += "train_vision=true", "gradient_checkpointing=true"
    launch(*settings, "out=one", how=None)
    launch(*settings, "out=two")
    alone, *ranks = (read_json(f"rank-{rank}.json") for rank in ("alone", 0, 1))
    print(f"\n{method}: MB alone, and in each of two processes")
    for key, size in alone.items():
        print(f"{key:>12}", *(f"{each[key] / 1e6:7.2f}" for each in (alone, *ranks)))
        assert 0 < max(each[key] for each in ranks) < (0.65 if key == "in a pass" else 0.55) * size, key
    one, two = ([entry["loss"] for entry in read_lines(f"{out}/log.jsonl")] for out in ("one", "two"))
    assert two == pytest.approx(one, rel=0.01)
    assert {each.dtype for each in load_file(next(Path("two").glob("*.safetensors"))).values()} == {torch.float32}
    assert hf_model("two").generate([Request(("Hello",), 2)])[0].completion_tokens == 2


@pytest.mark.parametrize(
    ("changes", "is_tied"),
    [(["method=lora", "rank=3"], False), (["method=full", "learning_rate=1e-4", "weight_decay=0.1"], True)],
    ids=["Muon, with uneven shares", "AdamW, with tied embeddings"],
)
def test_shards_train_as_one_process_does_and_resume_with_or_without_sharding(cli, settings, changes, is_tied):
    name = save_smolvlm("base", tie_word_embeddings=is_tied, dtype=torch.bfloat16)
    settings += f"model.name={name}", "model.dtype=float32", "save_every=2", *changes
    assert cli(*settings, "out=one")[0] == 0
    launch(*settings, "out=two", STOP_AT_STEP="3")
    shutil.copytree("two", "mixed")
    assert "Going on after step 2" in launch(*settings, "out=two")
    assert_trained_alike("two", "one")
    assert "Going on after step 2" in cli(*settings, "out=mixed")[2]
    assert_trained_alike("mixed", "one")
