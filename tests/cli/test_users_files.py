"""No command replaces or deletes a file that it did not write."""

import json
from pathlib import Path

import pytest
from captures import write_capture
from chat_server import completion, failure
from PIL import Image
from tables import read_json

from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.folder import TrainingFolder
from tablehand.storage.own_files import list_as_own

QUICK = ["n_shots=0", "video=none", "workers=1", "episodes=1"]
MINE = "Human Instruction: {{ instruction }}"


def mine(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(MINE)
    return Path(name)


@pytest.fixture
def giving_up(server):
    server.answer = lambda body: completion('{"executable_plan": []}')
    return server


@pytest.mark.parametrize("was_ours", [False, True])
def test_prompt_keeps_a_template_that_has_the_name_of_its_output(cli, was_ours):
    if was_ours:
        assert [cli("prompt", "n_shots=0", f"episode={n}", "out=mine")[0] for n in (0, 1)] == [0, 0]
    template = mine("mine/prompt.txt")
    status, _, error = cli("prompt", "n_shots=0", "prompt=op", f"prompt.template={template}", "out=mine")
    assert (status, "prompt.txt would be replaced" in error, template.read_text()) == (2, True, MINE)


def test_a_study_replaces_only_its_own_report(cli, giving_up):
    turns = [{"from": "human", "value": "Which?\nA. this\nB. that"}, {"from": "gpt", "value": "A"}]
    Path("q.jsonl").write_text(json.dumps({"conversations": turns}))
    sweep = "qa", "q.jsonl", "-m", "images=true,false", *giving_up.settings, "out=study"
    notes, other = mine("study/study.md"), mine("study/notes.md")
    assert (cli(*sweep)[0], notes.read_text(), giving_up.bodies) == (2, MINE, [])
    notes.unlink()
    assert [cli(*sweep)[0], cli(*sweep)[0], other.read_text()] == [0, 0, MINE]
    Path("study/.tablehand-files").unlink()
    assert cli(*sweep)[0] == 0
    mine(notes)
    assert (cli(*sweep)[0], notes.read_text()) == (2, MINE)


def test_a_sweep_of_suites_keeps_a_users_table(cli):
    table = mine("study/suites.json")
    status = cli("eval", "-m", "suite=base,spatial", "model=expert", *QUICK, "out=study")[0]
    assert (status, table.read_text()) == (2, MINE)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.png", "a.pdf", "a.mp4"])
def test_video_replaces_only_its_own_unchanged_file(cli, giving_up, name):
    cli("eval", *giving_up.settings, *QUICK, "out=run")
    draw = "video", "run", "size=200", "frames=2", "fps=1", "workers=1", f"out={name}"
    path = mine(name)
    assert (cli(*draw)[0], path.read_text()) == (2, MINE)
    path.unlink()
    assert [cli(*draw)[0], cli(*draw)[0]] == [0, 0]
    path.write_bytes(edited := b"edited" + path.read_bytes())
    assert (cli(*draw)[0], path.read_bytes()) == (2, edited)


@pytest.mark.slow
def test_another_comparison_keeps_what_was_put_among_the_media(cli, study):
    assert cli("compare", study, "out=report")[0] == 0
    kept = mine("report/media/logo.png"), mine("report/media/2/0000/turn-1-marked.png")
    assert cli("compare", study / "model.fault=none", "out=report")[0] == 0
    assert [path.read_text() for path in kept] == [MINE, MINE]
    assert (list(Path("report/media/2").rglob("[!.]*.*")), Path("report/media/1").exists()) == ([kept[1]], False)


def test_another_description_keeps_a_users_pictures_and_answer(cli):
    assert cli("scene", write_capture(), "segmenter=builtin", "out=s")[0] == 0
    drawn = min(Path("s").glob("*-annotated.png"))
    kept = mine("s/hand-annotated.png"), mine("s/answer.json")
    assert cli("scene", "capture", "segmenter=builtin", "out=s")[0] == 0
    assert ([path.read_text() for path in kept], Image.open(drawn).format) == ([MINE, MINE], "PNG")


@pytest.mark.parametrize("shards", [1, 2])
def test_playing_an_outage_again_keeps_the_notes_beside_it(cli, giving_up, shards):
    play = "eval", *giving_up.settings, *QUICK, "model.retries=0", "out=run"
    giving_up.script = [failure(500)]
    assert cli(*play)[0] == 1
    notes = mine("run/episodes/0000/notes.txt")
    assert cli(*play, f"shards={shards}")[0] == 0
    assert (read_json("run/episodes/0000/episode.json")["outcome"], notes.read_text()) == ("gave_up", MINE)
    assert Image.open("run/episodes/0000/turn-1.png").size == (500, 500)


def test_merging_keeps_what_was_put_into_a_shard(cli, giving_up):
    play = "eval", *giving_up.settings, *QUICK, "out=run"
    cli(*play, "shards=2", "shard=0")
    notes = mine("run/shards/0-of-2/episodes/notes.txt")
    assert (cli(*play)[0], notes.read_text(), len(giving_up.bodies)) == (0, MINE, 1)


def test_a_finished_training_clears_away_only_its_own_states():
    state, notes = mine("model/unfinished/step-000000004/log.json"), mine("model/unfinished/ideas.txt")
    edited = mine("model/unfinished/step-000000002/log.json")
    list_as_own([state, edited])
    edited.write_text("Edited.")
    TrainingFolder(TrainConfig(data="data", out="model")).remove_states()
    assert (state.parent.exists(), notes.read_text(), edited.read_text()) == (False, MINE, "Edited.")
