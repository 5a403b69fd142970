"""The shipped weights, on `dev` episodes."""

import json

import pytest
from tables import read_json

from tablehand.agent.models.training_record import TUNED, folder_of, training_record
from tablehand.recipe.training.config import TrainConfig


@pytest.mark.slow
def test_with_no_settings_the_shipped_model_plays_and_wins(cli):
    assert cli("eval", "episodes=4", "split=dev", "video=none", "workers=1", "out=run")[0] == 0
    summary = read_json("run/summary.json")
    assert summary["num_success"] == 4
    assert (summary["replies"]["refused"], summary["replies"]["helped"]) == (0, 0)
    assert (summary["policy"]["label"], summary["policy"]["is_model"]) == (TUNED, True)
    (turn,) = read_json("run/episodes/0001/episode.json")["turns"]
    reply = json.loads(turn["reply"])
    assert (len(reply), len(turn["calls"]), reply["executable_plan"]) == (4, 4, turn["plan"])
    assert [result["action"] for result in turn["results"]] == turn["plan"]


@pytest.mark.slow
@pytest.mark.parametrize("control", ["forced_drop", "blocked_grasp"])
def test_it_recovers_in_three_of_the_first_four_episodes(cli, control):
    assert cli("eval", f"control={control}", "episodes=4", "split=dev", "video=none", "workers=1", "out=run")[0] == 0
    assert read_json("run/summary.json")["num_success"] >= 3
    # None was won without a second plan.
    assert all(len(read_json(f"run/episodes/{index:04d}/episode.json")["turns"]) > 1 for index in range(4))


def test_it_is_small_and_was_trained_on_questions_and_demonstrations():
    assert sum(path.stat().st_size for path in folder_of(TUNED).iterdir()) <= 25_000_000
    record = training_record(TUNED)
    while record.earlier_training:
        record = record.earlier_training
    assert record.base_model.name == "HuggingFaceTB/SmolVLM-256M-Instruct"
    assert record.data.mix.keys() == {"MM", "SR", "PT", "MR", "CR", "action"}


def test_it_trains_on_at_its_own_rank():
    rank = read_json(folder_of(TUNED) / "adapter_config.json")["r"]
    assert TrainConfig(data="data", model="tuned").rank == rank != TrainConfig(data="data").rank
