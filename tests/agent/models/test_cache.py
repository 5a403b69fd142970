"""The one reply cache. `releases/` has folders that 0.1.0 and 0.2.0 left unfinished, with replies of a cent each."""

import shutil
from pathlib import Path

import pytest
from captures import write_capture
from chat_server import completion, failure, text_of
from data_sets import read_lines, room, write_scenes
from tables import read_json

import tablehand
from tablehand.agent.models import Completion, Request
from tablehand.agent.models.budget import Budget
from tablehand.agent.models.cache import REPLIES_FILE, Meter, ReplyCache
from tablehand.agent.models.config import choose_model
from tablehand.errors import TablehandError

PRICES = ["model.input_price=2", "model.output_price=10"]
QUICK = ["prompt=sip", "split=dev", "n_shots=0", "video=none", "workers=1", "resolution=128"]


@pytest.fixture
def released():
    shutil.copytree(Path(__file__).with_name("releases"), ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("folder", "asked", "cost"),
    # 0.2.0 also has a reply that met its limit of 2,048 tokens, and came as an error.
    [("qa-0.1.0", ["q1", "q2"], 0.01), ("qa-0.2.0", ["q2"], 0.03048)],
)
def test_a_releases_questions_are_not_asked_again_and_are_counted(cli, server, released, folder, asked, cost):
    server.answer = lambda body: completion("A")
    status, _, error = cli("qa", "q.jsonl", *server.settings, *PRICES, f"out={folder}")
    assert (status, sorted(text_of(body)[:2] for body in server.bodies)) == (0, asked), error
    assert read_json(f"{folder}/scores.json")["cost"] == pytest.approx(cost + len(asked) * 92e-6)


def test_a_releases_cut_off_reply_keeps_its_cost_under_a_higher_limit(cli, server, released):
    server.answer = lambda body: completion("A")
    for _ in range(2):
        assert cli("qa", "q.jsonl", *server.settings, *PRICES, "model.max_tokens=9000", "out=qa-0.2.0")[0] == 0
        assert (len(server.bodies), read_json("qa-0.2.0/scores.json")["cost"]) == (2, pytest.approx(0.03048 + 184e-6))


def test_a_releases_teacher_is_not_asked_again(cli, server, released):
    write_scenes(room("a"), room("b"))
    server.answer = lambda body: completion("Another thought.\nAnswer: A")
    command = "data", "scenes=scenes.jsonl", "workers=1", "reasoning=model", *server.settings
    assert cli(*command, "out=anew")[0] == 0
    questions = len(server.bodies)
    status, _, error = cli(*command, "out=traces-0.2.0")
    assert (status, len(server.bodies) - questions) == (0, questions - 3), error
    assert len(read_lines("traces-0.2.0/data.jsonl")) == len(read_lines("anew/data.jsonl"))


def test_a_releases_run_counts_the_replies_of_its_unfinished_episode_and_is_not_written_over(cli, server, released):
    assert tablehand.load("run-0.2.0").summary.cost == 0.04
    shutil.rmtree("run-0.2.0/episodes")
    status, _, error = cli("eval", *server.settings, *QUICK, "out=run-0.2.0")
    assert (status, "cannot be continued" in error, server.bodies) == (2, True, [])


def test_a_run_that_bought_nothing_leaves_its_folder_free(cli, server):
    server.script = [failure(404, code="model_not_found")]
    command = "eval", *server.settings, *QUICK, *PRICES, "episodes=1", "out=run"
    assert (cli(*command, "model.name=typo")[0], cli(*command)[0]) == (2, 0)


@pytest.mark.slow
def test_a_scenes_description_outlasts_an_outage_and_answers_for_no_other_model(cli, server):
    command = "scene", write_capture(), "question=Which?", "marks=description", "segmenter=builtin", "out=s"
    command += *server.settings, "model.retries=0"
    server.script = [completion("A cup."), failure(503), completion("A mug."), failure(503), completion("The cup.")]
    statuses = [cli(*command, *more)[0] for more in ([], ["model.reasoning_effort=high"], [])]
    answer = read_json("s/answer.json")
    assert (statuses, answer["description"], answer["reply"]) == ([1, 1, 0], "A cup.", "The cup.")
    assert not Path("s", REPLIES_FILE).exists()


class Echo:
    def generate(self, requests):
        return [Completion(request.parts[0], 1, 1) for request in requests]


def test_any_text_comes_back_as_it_was():
    text, config = "half a pair: \ud83d, a null: \0, and ' OR 1", choose_model("hf")
    Meter(ReplyCache(Path()), Budget(config)).generate(Echo(), [Request((text,))], ["key"])
    assert Meter(ReplyCache(Path()), Budget(config)).generate(None, [Request(())], ["key"]) == [Completion(text, 1, 1)]


def test_a_damaged_cache_is_named_and_left_as_it_is():
    Path(REPLIES_FILE).write_text(damaged := "no database" * 20)
    with pytest.raises(TablehandError, match=REPLIES_FILE):
        ReplyCache(Path()).get("key")
    assert Path(REPLIES_FILE).read_text() == damaged
