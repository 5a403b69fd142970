"""Whole commands against a server on loopback: token limits, refusals, the cap on the cost, and who answered."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import runs
import yaml
from captures import write_capture
from chat_server import CUT, HANG, ChatServer, completion, failure, text_of
from data_sets import read_lines, sample, write_lines
from tables import read_json

import tablehand

QUICK = ["prompt=sip", "split=dev", "n_shots=0", "video=none", "workers=1", "resolution=128", "out=run"]
PRICES = ["model.input_price=2", "model.output_price=10"]
GIVE_UP = '{"executable_plan": []}'


def for_a_cent(text, finish_reason="stop", **fields):
    status, payload, headers = completion(text, finish_reason)
    return status, payload | {"usage": {"prompt_tokens": 3000, "completion_tokens": 400}, **fields}, headers


def reasoning(tokens, answer):
    """A model that thinks for so many tokens before it answers."""
    return lambda body: for_a_cent(answer) if body["max_tokens"] > tokens else for_a_cent(None, "length")


def questions(count):
    return write_lines("q.jsonl", [sample(f"q{number}.\nA. this\nB. that", "A") for number in range(count)])


def accuracy(folder="run"):
    return read_json(f"{folder}/scores.json")["all"]["accuracy"]["value"]


def test_by_default_a_reasoning_model_has_room(cli, server):
    server.answer = reasoning(20_000, GIVE_UP)
    assert cli("eval", *server.settings, *QUICK, "episodes=1")[0] == 0
    assert read_json("run/summary.json")["outcomes"] == {"gave_up": 1}
    server.answer = reasoning(20_000, "A")
    assert (cli("qa", questions(1), *server.settings, "out=qa")[0], accuracy("qa")) == (0, 1)


@pytest.mark.parametrize(("episodes", "most_sent"), [(1, 3), (48, 13)])
def test_a_run_whose_replies_all_meet_the_limit_has_no_result_and_goes_on_with_more(cli, server, episodes, most_sent):
    server.answer = reasoning(3000, GIVE_UP)
    command = "eval", *server.settings, *QUICK, *PRICES, "model.batch_size=2"
    status, _, error = cli(*command, f"episodes={episodes}", "model.max_tokens=2048")
    assert (status, "raise model.max_tokens, which is 2,048" in error) == (1, True)
    stopped, sent = tablehand.load("run"), len(server.bodies)
    assert (stopped.episodes, stopped.summary.success_rate, sent <= most_sent) == ([], None, True)
    assert cli(*command, "episodes=1")[0] == 0
    summary = tablehand.load("run").summary
    assert (summary.outcomes, summary.cost) == ({"gave_up": 1}, (sent + 1) / 100)


def test_losses_at_the_limit_count_beside_other_replies_and_then_fix_the_limit(cli, server):
    server.script, server.answer = [for_a_cent(None, "length")] * 3, lambda body: for_a_cent(GIVE_UP)
    command = "eval", *server.settings, *QUICK, "episodes=2", "model.batch_size=1"
    assert cli(*command, "model.max_tokens=2048")[0] == 0
    assert read_json("run/summary.json")["outcomes"] == {"output_limit": 1, "gave_up": 1}
    assert "model.max_tokens: was 2048" in cli(*command)[2]


def test_a_shard_keeps_its_losses_at_the_limit_if_another_has_had_room(cli, server):
    server.script, server.answer = [for_a_cent(GIVE_UP)], lambda body: for_a_cent(None, "length")
    command = "eval", *server.settings, *QUICK, "episodes=2", "shards=2"
    assert [cli(*command, f"shard={shard}")[0] for shard in (0, 1)] == [0, 0]
    assert tablehand.load("run").summary.outcomes == {"output_limit": 1, "gave_up": 1}


@pytest.mark.slow
def test_a_scenes_question_has_room_and_no_answer_is_made_of_a_cut_off_reply(cli, server):
    server.answer = reasoning(20_000, "The box.")
    command = "scene", write_capture(), "question=Which?", "segmenter=builtin", *server.settings, "out=run"
    status, _, error = cli(*command, "model.max_tokens=2048")
    assert (status, "model.max_tokens" in error, Path("run/answer.json").exists()) == (1, True, False)
    assert (cli(*command)[0], read_json("run/answer.json")["reply"]) == (0, "The box.")


def test_questions_whose_replies_all_meet_the_limit_have_no_score_and_go_on_with_more(cli, server):
    server.answer = reasoning(3000, "A")
    command = "qa", questions(20), *server.settings, *PRICES, "out=run"
    for _ in range(2):
        status, _, error = cli(*command, "model.max_tokens=2048")
        assert (status, "raise model.max_tokens" in error, len(server.bodies)) == (1, True, 16)
    assert not Path("run/scores.json").exists()
    assert (cli(*command)[0], accuracy(), read_json("run/scores.json")["cost"]) == (0, 1, 0.36)


def test_a_cut_off_reply_that_opens_with_its_answer_is_scored(cli, server):
    server.answer = lambda body: completion("A. It is", "length")
    assert (cli("qa", questions(16), *server.settings, "model.max_tokens=48", "out=run")[0], accuracy()) == (0, 1)


def test_questions_of_format_1_keep_their_limit_and_are_not_asked_again(cli, server):
    server.script = [completion("A"), completion(None, "length")]
    command = "qa", questions(2), *server.settings, "out=run"
    assert cli(*command, "model.max_tokens=2048")[0] == 0
    with closing(sqlite3.connect("run/.replies.sqlite")) as database, database:
        database.execute("DELETE FROM kept WHERE key = 'format_version'")
        database.execute("UPDATE kept SET value = json_remove(value, '$.server', '$.served_as')")
    assert (cli(*command)[0], len(server.bodies), accuracy()) == (0, 2, 0.5)
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"]["max_tokens"] == 2048
    server.script = [completion("A")]
    assert (cli(*command, "model.max_tokens=9000")[0], len(server.bodies), accuracy()) == (0, 3, 1)


@pytest.mark.parametrize("refusal", [failure(413, "Too large."), failure(400, "Too many images.")])
def test_a_question_that_is_refused_for_good_blocks_no_other(cli, server, refusal):
    server.answer = lambda body: refusal if "q0." in text_of(body) else completion("A")
    command = "qa", questions(4), *server.settings, "model.batch_size=1", "out=run"
    for _ in range(2):
        status, printed, _ = cli(*command)
        assert (status, accuracy(), "1 refused questions" in printed, "Too " in printed) == (1, 1, True, True)
        assert read_json("run/scores.json")["all"]["questions"] == 3
    assert [line["stopped_by"] for line in read_lines("run/answers.jsonl")] == ["refusal", None, None, None]
    server.answer = lambda body: completion("A")
    assert (cli(*command)[0], accuracy(), len(server.bodies)) == (0, 1, 6)


def test_a_server_that_refuses_most_questions_gives_no_score(cli, server):
    server.script, server.answer = [completion("A")], lambda body: failure(400, "No images.")
    status, _, error = cli("qa", questions(3), *server.settings, "out=run")
    assert (status, "No images." in error, Path("run/scores.json").exists()) == (2, True, False)


def test_a_question_that_always_fails_does_not_keep_later_ones_from_being_asked(cli, server):
    server.answer = lambda body: failure(500) if "q0." in text_of(body) else completion("A")
    command = "qa", questions(5), *server.settings, "model.batch_size=2", "model.retries=0", "out=run"
    assert (cli(*command)[0], len(server.bodies), cli(*command)[0], len(server.bodies)) == (1, 5, 1, 6)


def test_a_refusal_of_the_first_episode_costs_only_that_one_and_of_all_leaves_the_folder_free(cli, server):
    server.answer = lambda body: failure(400, "No images.")
    command = "eval", *server.settings, *QUICK, "model.batch_size=1"
    assert (cli(*command, "seed=1")[0], len(server.bodies)) == (2, 3)
    server.script, server.answer = [failure(400, "Bad image.")], lambda body: completion(GIVE_UP)
    status, _, error = cli(*command, "episodes=2")
    summary = tablehand.load("run").summary
    assert (status, summary.total_num_tasks, summary.num_errors, "Bad image." in error) == (1, 1, 1, True)


@pytest.mark.parametrize("command", ["eval", "qa"])
def test_the_cap_is_for_a_whole_sweep_and_holds_when_it_resumes(cli, server, command):
    server.answer = lambda body: for_a_cent(GIVE_UP if command == "eval" else "A")
    work = [*QUICK, "episodes=2"] if command == "eval" else [questions(2), "out=run"]
    sweep = command, *work, *server.settings, *PRICES, "model.batch_size=1", "-m", "seed=0,1,2"
    for _ in range(2):
        status, _, error = cli(*sweep, "max_cost=0.03")
        assert (status, len(server.bodies), "cap of $0.03, with $0.03 spent" in error) == (1, 3, True)
    status, printed, _ = cli(*sweep, "max_cost=0.06")
    assert (status, len(server.bodies), "have cost $0.06 in all" in printed) == (0, 6, True)
    assert "cannot be swept" in cli(*sweep, "max_cost=1,2")[2]


@pytest.mark.slow
def test_the_cap_is_for_all_suites(cli, server):
    server.answer = lambda body: for_a_cent(GIVE_UP)
    assert cli("eval", *QUICK, *server.settings, *PRICES, "suite=all", "episodes=1", "max_cost=0.02")[0] == 1
    assert len(server.bodies) == 2


@pytest.mark.slow
def test_the_jobs_of_a_launcher_share_the_cap(cli, server):
    server.answer = lambda body: for_a_cent(GIVE_UP)
    sweep = "eval", *QUICK, *server.settings, *PRICES, "episodes=4", "-m", "seed=0,1"
    for cents, launch in (4, ["shards=2"]), (4, []), (6, []):
        assert cli(*sweep, *launch, f"max_cost={cents / 100}", "hydra/launcher=basic")[0] == 1
        assert len(server.bodies) == cents


def test_shards_by_hand_share_the_cap_of_their_sweep(cli, server):
    server.answer = lambda body: for_a_cent(GIVE_UP)
    sweep = "eval", *QUICK, *server.settings, *PRICES, "episodes=4", "-m", "seed=0,1", "max_cost=0.06", "shards=2"
    assert [(cli(*sweep, f"shard={shard}")[0], len(server.bodies)) for shard in (0, 1, 0)] == [(1, 3), (1, 6), (1, 6)]


def test_requests_in_flight_do_not_pass_the_cap_once_a_price_is_known(cli, server):
    server.answer = lambda body: for_a_cent("A")
    assert cli("qa", questions(40), *server.settings, *PRICES, "max_cost=0.2", "out=run")[0] == 1
    assert len(server.bodies) == 20


@pytest.mark.parametrize("command", ["eval", "qa"])
def test_a_request_that_timed_out_counts_toward_the_cap_and_is_not_tried_past_it(cli, server, command):
    server.script, server.answer = [HANG], lambda body: for_a_cent(GIVE_UP if command == "eval" else "A")
    work = [*QUICK, "episodes=1"] if command == "eval" else [questions(1), "out=run"]
    settings = command, *work, *server.settings, *PRICES
    for timeout in 0.5, 60:
        status, _, error = cli(*settings, "max_cost=0.3", f"model.timeout={timeout}")
        assert (status, len(server.bodies), "unanswered requests may have cost" in error) == (1, 1, True)
    status, printed, _ = cli(*settings, "max_cost=1")
    assert (status, "Cost: at least $0.01." in printed) == (0, True)
    result = read_json("run/summary.json" if command == "eval" else "run/scores.json")
    # The default limit of 32,768 tokens, and the prompt.
    assert (result["uncounted_replies"], 0.32768 < result["unanswered_cost"] < 0.34) == (1, True)


@pytest.mark.parametrize(("fault", "uncounted"), [(CUT, 1), (failure(429), None), (failure(503), None), (None, None)])
def test_only_a_request_that_may_have_reached_the_model_counts(cli, server, fault, uncounted):
    with ChatServer() as stopped:
        server.script, server.answer = [fault] * bool(fault), lambda body: for_a_cent("A")
    settings = "qa", questions(1), *PRICES, "model.retries=0", "out=run"
    assert (cli(*settings, *(server if fault else stopped).settings)[0], cli(*settings, *server.settings)[0]) == (1, 0)
    assert read_json("run/scores.json").get("uncounted_replies") == uncounted


@pytest.mark.slow
def test_a_request_in_flight_at_a_kill_counts_after_the_resume(cli, server):
    server.script, server.answer = [HANG], lambda body: for_a_cent(GIVE_UP)
    settings = *server.settings, *QUICK, *PRICES, "episodes=1"
    process = runs.start(*settings)
    runs.wait_until(lambda: server.bodies, process)
    process.kill()
    process.communicate()
    assert (cli("eval", *settings, "max_cost=0.02")[0], len(server.bodies)) == (1, 1)
    status, printed, _ = cli("eval", *settings, "max_cost=1")
    assert (status, "Cost: at least $0.01." in printed, tablehand.load("run").summary.uncounted_replies) == (0, True, 1)


def test_each_episode_names_the_servers_that_answered_it(cli, server):
    server.script = [for_a_cent(GIVE_UP, model="v1"), for_a_cent("Hm.", model="v1")]
    settings = *QUICK, *PRICES, "model.batch_size=1"
    assert cli("eval", *server.settings, *settings, "episodes=1")[0] == 0
    assert cli("eval", *server.settings, *settings, "episodes=2", "max_cost=0.02")[0] == 1
    with ChatServer() as moved:
        moved.answer = lambda body: for_a_cent(GIVE_UP, model="v2")
        status, printed, _ = cli("eval", *moved.settings, *settings, "episodes=3", "+model.query.key=hush-hush")
    both = sorted([server.url, moved.url])
    assert [(episode.policy.server, episode.policy.served_as) for episode in tablehand.load("run").episodes] == [
        ([server.url], ["v1"]),
        (both, ["v1", "v2"]),
        ([moved.url], ["v2"]),
    ]
    policy = read_json("run/summary.json")["policy"]
    assert (status, sorted(policy["server"]), "hush" in json.dumps(policy)) == (0, both, False)
    assert "different servers" in printed and "different names: v1, v2" in printed
    assert "several servers" in cli("compare", "run", "out=c")[1]


def test_scores_name_the_servers_too(cli, server):
    server.answer = lambda body: completion("A")
    assert cli("qa", questions(2), *server.settings, "samples=1", "out=run")[0] == 0
    with ChatServer() as moved:
        moved.answer = server.answer
        assert "different servers" in cli("qa", "q.jsonl", *moved.settings, "out=run")[1]
    assert read_json("run/scores.json")["model"]["server"] == sorted([server.url, moved.url])
