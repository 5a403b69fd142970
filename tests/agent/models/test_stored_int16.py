"""`model.dtype=int16`, which 0.2.0 had: it is refused, and what was stored with it opens."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from tiny_models import save_smolvlm

import tablehand
from tablehand.agent.models.training_record import RECORD_FILE, TUNED, folder_of, training_record
from tablehand.storage.folders import read_config

OLD_MODEL = {"_target_": "tablehand.agent.models.hf.HfModel", "dtype": "int16"}


def test_giving_it_says_what_to_use(cli):
    status, _, error = cli("eval", "model.dtype=int16")
    assert (status, "model.dtype=float32" in error) == (2, True)


@pytest.mark.parametrize("command", ["run", "eval", "qa", "data", "train"])
@pytest.mark.parametrize(("target", "dtype"), [(OLD_MODEL["_target_"], "float32"), ("mine.Model", "int16")])
def test_a_stored_config_means_float32_unless_the_model_is_a_users(command, target, dtype):
    config = {"format_version": 2, "command": command, "model": OLD_MODEL | {"_target_": target}}
    Path("config.yaml").write_text(yaml.safe_dump(config))
    assert read_config(Path("config.yaml")).get("model.dtype") == dtype


def test_a_checkpoint_still_says_how_it_was_trained():
    record = json.loads((folder_of(TUNED) / RECORD_FILE).read_text())
    Path(RECORD_FILE).write_text(json.dumps(record | {"dtype": "int16"}))
    assert training_record(".").dtype == "int16"


@pytest.fixture
def old():
    """A run of the shipped model as 0.2.0 wrote it, less its prompts' images."""
    return shutil.copytree(Path(__file__).with_name("int16-0.2.0"), "old")


@pytest.mark.slow
def test_a_stored_run_loads_and_is_reported_and_drawn(cli, old):
    assert len(tablehand.to_pandas(old)) == len(tablehand.load(old).episodes) == 1
    assert cli("compare", old, "out=report")[0] == 0
    assert "int16" in Path("report/comparison.json").read_text()
    assert cli("video", old, "episode=1", "frames=2", "out=frames.png")[0] == 0


@pytest.mark.slow
def test_a_stored_runs_settings_play_again_in_float32(cli, old):
    smaller = f"model.name={save_smolvlm('model')}", "model.max_tokens=2", "workers=1", "max_steps=1"
    assert cli("eval", "--config-dir", old, "--config-name", "config", *smaller, "out=new")[0] == 0
    assert json.loads(Path("new/summary.json").read_text())["policy"]["dtype"] == "float32"
    status, output, _ = cli("compare", old, "new", "out=both")
    assert (status, "int16" in output) == (0, True)
