"""`format-1` is a run as version 0.1.0 wrote it, less its prompts' images."""

import shutil
from pathlib import Path

import pytest
from tables import read_json

from tablehand.eval.video.film import Film, VideoStyle

PLAY = "model=guess", "indexes=1-2", "n_shots=0", "video=none", "workers=1"


@pytest.fixture(autouse=True)
def _old():
    shutil.copytree(Path(__file__).with_name("format-1"), "old")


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
    assert status == 2 and "viewpoint: was camera, is now original" in err and contents() == before
