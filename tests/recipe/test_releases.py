"""Data sets, models and a stopped training that releases 0.1.0 and 0.2.0 wrote, some with model.dtype=int16.

The models are adapters of rank 1 for `save_smolvlm`'s checkpoint.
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


def test_a_releases_model_answers_and_trains_on_with_its_data(cli, release):
    assert cli("qa", "data", "model.name=model", "model.max_tokens=2", "out=scores")[0] == 0
    assert [bool(answer["reply"]) for answer in read_lines("scores/answers.jsonl")] == [True] * 6
    assert cli(*TRAIN, "model.name=model", "out=more")[0] == 0
    record = read_json("more/training.json")
    assert (record["steps"], record["earlier_training"]) == (3, read_json("model/training.json"))


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
def test_a_training_that_was_stopped_in_int16_goes_on_in_float32(cli, release):
    # Random weights differ in their last bits from one CPU to another, and so does their digest.
    log = Path("stopped/unfinished/step-000000002/log.json")
    weights = load_checkpoint("tiny", None, torch.device("cpu"), None, False).weights
    log.write_text(json.dumps(read_json(log) | {"weights": weights}))
    status, _, error = cli(*TRAIN, "model.dtype=float32", "out=stopped")
    assert (status, "Going on after step 2" in error) == (0, True), error
    # The release's own third step, when it was not stopped.
    assert read_lines("stopped/log.jsonl")[2]["loss"] == pytest.approx(12.3106, abs=2e-3)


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
