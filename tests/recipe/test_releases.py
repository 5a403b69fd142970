"""Data sets, models and stopped trainings that releases 0.1.0 and 0.2.0 wrote, some with model.dtype=int16.

The models are adapters of rank 1 for `save_smolvlm`'s checkpoint.
`data` has questions, and `plans` demonstrations too.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch
from data_sets import read_lines
from tables import read_json
from tiny_models import save_smolvlm

from tablehand.agent.models.local.hf_loading import load_checkpoint

pytestmark = pytest.mark.slow
RELEASES = Path(__file__).with_name("releases")
DATA = "data", "selection.per_scene=14", "image_size=64", "weights.CR=0", "workers=1", "model.dtype=float32"
PLANS = "data", "samples=8", "selection.per_scene=6", "image_size=64", "actions=0.25", "recoveries=0", "workers=1"
PLANS += "prompt=sip", "n_shots=0", "bare=true", "replies=brief", "out=plans"
TRAIN = "train", "data=data", "model.name=tiny", "rank=1", "batch_size=2", "validation=0"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_smolvlm(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request, tiny):
    shutil.copytree(RELEASES / request.param, ".", dirs_exist_ok=True)
    Path("tiny").symlink_to(tiny)


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_a_releases_model_answers_plays_and_trains_on_with_its_data(cli, release):
    assert cli("qa", "data", "model.name=model", "model.max_tokens=2", "out=scores")[0] == 0
    assert [bool(answer["reply"]) for answer in read_lines("scores/answers.jsonl")] == [True] * 6
    playing = "model=hf", "model.name=model", "model.max_tokens=2", "n_shots=0", "video=none", "workers=1"
    assert cli("eval", *playing, "split=dev", "episodes=1", "out=run")[0] == 0
    assert read_json("run/summary.json")["tokens"]["completion"] > 0
    assert cli(*TRAIN, "data=plans", "model.name=model", "out=more")[0] == 0
    record = read_json("more/training.json")
    assert (record["steps"], record["earlier_training"]) == (4, read_json("model/training.json"))
    assert (record["data"]["mix"]["action"], record["prompt"]["name"]) == ({"sip_plan": 2}, "sip")


@pytest.mark.parametrize(
    ("release", "data", "last_loss"),
    # The loss is that of the release's own last step, when it was not stopped. 0.2.0 ran in int16.
    [("0.1.0", "plans", 11.9966), ("0.2.0", "data", 12.3106)],
    indirect=["release"],
)
def test_a_releases_stopped_training_goes_on_in_float32(cli, release, data, last_loss):
    # Random weights differ in their last bits from one CPU to another, and so does their digest.
    log = Path("stopped/unfinished/step-000000002/log.json")
    weights = load_checkpoint("tiny", None, torch.device("cpu"), None, False).weights
    log.write_text(json.dumps(read_json(log) | {"weights": weights}))
    status, _, error = cli(*TRAIN, f"data={data}", "model.dtype=float32", "out=stopped")
    assert (status, "Going on after step 2" in error) == (0, True), error
    assert read_lines("stopped/log.jsonl")[-1]["loss"] == pytest.approx(last_loss, abs=2e-3)


@pytest.mark.parametrize(
    ("release", "defaults"), [("0.1.0", ["viewpoint=camera", "rules=original"]), ("0.2.0", [])], indirect=["release"]
)
def test_a_releases_finished_demonstrations_stay_when_our_templates_change(cli, release, defaults, monkeypatch):
    monkeypatch.setattr("tablehand.prompts.prompter.Prompter.fingerprint", "of another text")
    finished = files("plans")
    status, _, error = cli(*PLANS, *defaults)
    assert (status, files("plans")) == (0, finished), error


def test_a_releases_images_are_neither_replaced_nor_mixed_with_new_ones(cli, release):
    finished = files("data")
    assert (cli(*DATA, "samples=6", "out=data")[0], files("data")) == (0, finished)
    status, _, error = cli(*DATA, "samples=12", "out=data")
    assert (status, "drew its images differently" in error, files("data")) == (2, True, finished), error
    for name in "data.jsonl", "data.json", "scenes.jsonl":
        Path("data", name).unlink()
    half_built = files("data")
    status, _, error = cli(*DATA, "samples=6", "out=data")
    assert (status, "drew its images differently" in error, files("data")) == (2, True, half_built), error
