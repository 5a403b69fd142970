"""`model.dtype=int16`, which 0.2.0 had: it is refused, and what was stored with it opens."""

import json
from pathlib import Path

import pytest
import yaml
from tiny_models import save_smolvlm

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


@pytest.mark.slow
def test_a_stored_run_opens_and_its_settings_play_again(cli):
    model = f"model.name={save_smolvlm('model')}", "model.max_tokens=2", "model.dtype=float32"
    assert cli("eval", *model, "n_shots=0", "video=none", "workers=1", "episodes=1", "max_steps=1", "out=old")[0] == 0
    for path in (*Path("old").rglob("*.json"), *Path("old").rglob("*.yaml")):
        path.write_text(path.read_text().replace("float32", "int16").replace("models.local.hf", "models.hf"))
    assert OLD_MODEL.items() <= yaml.safe_load(Path("old/config.yaml").read_text())["model"].items()
    assert cli("eval", "--config-dir", "old", "--config-name", "config", "out=new")[0] == 0
    assert json.loads(Path("new/summary.json").read_text())["policy"]["dtype"] == "float32"
    status, output, _ = cli("compare", "old", "new", "out=both")
    assert (status, "int16" in output) == (0, True)
