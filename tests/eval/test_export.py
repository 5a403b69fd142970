import shutil
from pathlib import Path

import pytest
from chat_server import completion
from tables import read_json

PLAY = "n_shots=0", "video=none", "workers=1"


@pytest.fixture
def exported(cli):
    assert cli("eval", "model=expert", "episodes=2", *PLAY, "out=r")[0] == cli("export", "r", "out=ex")[0] == 0


@pytest.mark.slow
def test_a_failed_action_an_empty_plan_and_the_replies_are_as_the_original_saves_them(cli, server):
    replies = ["Hm.", '{"executable_plan": [[100, 100, 100, 0, 60, 60, 1], [50, 50, 50, 0, 60, 60, 1]]}']
    replies.append('{"executable_plan": []}')
    server.answer = lambda body: completion(replies[len(server.bodies) - 1])
    assert cli("eval", *server.settings, "episodes=1", *PLAY, "out=r")[0] == cli("export", "r", "out=ex")[0] == 0
    result = read_json("ex/results/episode_1_res.json")
    assert (result["reward"], result["avg_reward"], result["planner_output_error"]) == ([-1, 0], -0.5, -1)
    assert Path("ex/results/planner_output_episode_1.txt").read_text().splitlines() == replies
    assert read_json("ex/results/summary.json")["output_format_error"] == 0


def test_another_export_replaces_only_its_own_files(cli, exported):
    shutil.copytree("ex/results", "ex/other/results")
    Path("ex/results/notes.txt").write_text("mine")
    shutil.rmtree("r/episodes/0001")
    assert cli("export", "r", "out=ex")[0] == 0
    names = {path.name for path in Path("ex/results").glob("[!.]*")}
    assert names == {"episode_1_res.json", "planner_output_episode_1.txt", "summary.json", "notes.txt"}
    assert len(list(Path("ex/other/results").glob("[!.]*"))) == 5


def test_an_edited_file_is_not_replaced(cli, exported):
    Path("ex/results/summary.json").write_text("{}")
    status, _, err = cli("export", "r", "out=ex")
    assert status == 2 and "summary.json would be replaced" in err
    assert Path("ex/results/summary.json").read_text() == "{}" and Path("ex/results/episode_2_res.json").exists()
