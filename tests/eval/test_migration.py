"""`format-1` and `format-2` are runs as the two releases wrote them, less their prompts' images."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from data_sets import read_lines
from PIL import Image
from tables import read_json

import tablehand
from tablehand.envs.scene.dirt import scatter
from tablehand.eval.video.film import Film, VideoStyle

PLAY = "model=guess", "indexes=1-2", "n_shots=0", "video=none", "workers=1"
DAB = [[35, 14, 17, 0, 60, 60, 0], [35, 14, 30, 0, 60, 60, 0], [34, 56, 18, 0, 60, 60, 0]]


@pytest.fixture(autouse=True)
def _old():
    shutil.copytree(Path(__file__).with_name("format-1"), "old")
    shutil.copytree(Path(__file__).with_name("format-2"), "dabbed")


def contents():
    return {path: path.read_bytes() for path in Path("old").rglob("[!.]*") if path.is_file()}


def test_it_opens_with_its_own_rules_and_viewpoint_and_pairs_with_a_new_run(cli):
    before = contents()
    assert cli("eval", *PLAY, "out=new")[0] == 0
    status, out, _ = cli("compare", "old", "new", "out=c")
    comparison = read_json("c/comparison.json")
    old = comparison["runs"][0]
    assert (status, old["damaged"], old["total_num_tasks"], comparison["pairs"][0]["episodes"]) == (0, [], 2, 2)
    assert [old[key] for key in ("rules", "viewpoint", "source", "strict")] == ["original", "camera", "generated", None]
    assert "differ in their rules" in out and "differ in their viewpoint" in out
    assert Film(Path("old/episodes/0002"), VideoStyle()).record.instruction.endswith("shape sorter.")
    assert cli("export", "old", "out=e")[0] == 0 and contents() == before


@pytest.mark.slow
def test_its_settings_are_played_again_with_its_own_rules_and_viewpoint(cli):
    assert cli("eval", "--config-dir", "old", "--config-name", "config", "out=again")[0] == 0
    old, again = (read_json(f"{run}/episodes/0001/episode.json") for run in ("old", "again"))
    assert (again["rules"], again["viewpoint"], again["scene"]) == ("original", "camera", old["scene"])


def test_new_episodes_are_not_mixed_into_it(cli):
    before = contents()
    status, _, err = cli("eval", *PLAY, "out=old")
    assert status == 2 and "an earlier judge" in err and contents() == before


def test_a_win_under_the_earlier_judge_stays_one_and_a_comparison_says_that_the_judges_differ(cli):
    Path("dab.py").write_text(f"class Dab:\n    def act(self, observation):\n        return {DAB}\n")
    again = "eval", "--config-dir", "dabbed", "--config-name", "config", "max_steps=3"
    assert cli(*again, "out=new")[0] == 0
    status, out, _ = cli("compare", "dabbed", "new", "out=c")
    comparison = read_json("c/comparison.json")
    assert [(run["judge_version"], run["num_success"]) for run in comparison["runs"]] == [(1, 1), (2, 0)]
    assert status == 0 and "differ in their judge: version 1 in dabbed; version 2 in new" in out
    assert "differ in their judge" in Path("c/index.html").read_text() and comparison["pairs"][0]["only_a"] == 1
    status, _, err = cli(*again[:-1], "indexes=3+7", "out=dabbed")
    assert status == 2 and "an earlier judge" in err and "--config-dir" in err
    assert [episode.task_success for episode in tablehand.load("dabbed").episodes] == [1]


def test_an_earlier_runs_dirt_is_drawn_where_it_lay():
    film = Film(Path("dabbed/episodes/0003"), VideoStyle())
    specks, last = scatter(film.scene.objects)[0], film.motion[-1]
    # All that went lay under the sponge, which was lowered once.
    offsets = np.abs(specks[~last.dirt] - last.poses[film.scene.goals[0].move][:2])
    assert len(offsets) > 25 and (offsets.max(axis=0) < (0.065, 0.031)).all()


def test_a_win_that_todays_judge_would_not_give_is_not_learnt(cli):
    Image.new("RGB", (8, 8)).save("dabbed/episodes/0003/turn-1.png")
    config = Path("dabbed/config.yaml")
    config.write_text(config.read_text().replace("agent:\n  _target_: dab.Dab\n", ""))
    assert cli("data", "runs=dabbed", "split=test", "workers=1", "out=d")[0] == 0
    assert [entry["kind"] for entry in read_lines("d/data.jsonl")] == ["op_correction"]
