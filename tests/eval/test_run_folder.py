import json
from pathlib import Path

import filelock
import pytest
import yaml
from chat_server import ChatServer, completion, failure, solve, text_of
from tables import read_json

from tablehand.envs.suites.suite import Suite

QUICK = ["prompt=sip", "n_shots=0", "video=none", "workers=1", "out=run"]


def files(folder="run"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def counts():
    summary = read_json("run/summary.json")
    return [summary[key] for key in ("total_num_tasks", "num_success", "num_errors", "num_pending")]


@pytest.mark.slow
def test_a_run_folder_has_the_documented_form(cli, server, monkeypatch):
    key = "sk-test-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.script = [completion(f"\x1b[2J [bold] \ud800 {key}", "length")]
    status, out, error = cli("run", *server.settings, *QUICK, "episode=0017")
    assert status == 0
    assert {str(path) for path in files()} - {"run/.lock"} == {
        *("run/.tablehand-files", "run/episodes/0017/.tablehand-files"),
        *("run/config.yaml", "run/summary.json"),
        *(f"run/episodes/0017/{name}" for name in ("episode.json", "motion.npz", "turn-1.png", "turn-2.png")),
    }
    record = read_json("run/episodes/0017/episode.json")
    assert record["scene"] == Suite().episode(17).scene.to_dict()
    keys = "format_version", "task", "task_success", "num_steps", "planner_steps", "outcome"
    assert [record[key] for key in keys] == [3, "stack", 1, 3, 2, "success"]
    refused, played = record["turns"]
    assert [turn["prompt"] for turn in record["turns"]] == [text_of(body) for body in server.bodies]
    assert (refused["reading"], refused["plan"], refused["cut_off"]) == ("refused", None, True)
    assert "length limit" in played["prompt"]
    assert [result["action"] for result in played["results"]] == played["plan"]
    assert (played["prompt_tokens"], played["completion_tokens"]) == (11, 7)
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"]["name"] == "scripted"
    assert "[bold]" in out and "\x1b" not in out
    assert key not in out + error and not any(key.encode() in data for data in files().values())


@pytest.mark.slow
def test_the_same_command_asks_nothing_and_more_episodes_extend_the_run(cli, server):
    cli("eval", *server.settings, *QUICK, "episodes=2")
    before = files()
    assert cli("eval", *server.settings, *QUICK, "episodes=2")[0] == 0
    assert (files(), len(server.bodies)) == (before, 2)
    with ChatServer() as moved:
        assert cli("eval", *moved.settings, *QUICK, "episodes=3", "model.batch_size=1", "model.timeout=9")[0] == 0
    assert (len(moved.bodies), counts()) == (1, [3, 3, 0, 0])
    assert "counts them all" in cli("eval", *server.settings, *QUICK, "episodes=1")[1]
    assert counts() == [3, 3, 0, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change", ["seed=1", "prompt=op", "n_shots=1", "model.max_tokens=9", "model.name=other", "model.constrained=true"]
)
def test_other_settings_never_overwrite_a_run(cli, server, change):
    cli("eval", *server.settings, *QUICK, "episodes=1")
    before = files()
    status, _, error = cli("eval", *server.settings, *QUICK, "episodes=1", change)
    assert (status, files()) == (2, before)
    assert f"  {change.partition('=')[0]}" in error


@pytest.mark.slow
def test_constrained_decoding_is_off_until_asked_for_and_then_recorded(cli, server):
    cli("run", *server.settings, *QUICK, "out=free")
    out = cli("run", *server.settings, *QUICK, "model.constrained=true")[1]
    assert ["response_format" in body for body in server.bodies] == [False, True]
    assert [read_json(f"{name}/summary.json")["policy"]["constrained"] for name in ("free", "run")] == [False, True]
    assert "Played by: scripted (constrained)" in out


def test_an_edited_template_is_another_run(cli):
    for wording, expected in ("Do", 0), ("Please do", 2):
        Path("mine.j2").write_text(wording + " {{ instruction }}")
        assert cli("run", "model=expert", *QUICK, "prompt.template=mine.j2")[0] == expected


def test_other_weights_under_the_same_name_are_another_run(cli, monkeypatch):
    settings = ["model._target_=solver.TextSolver", *QUICK]
    monkeypatch.setattr("solver.TextSolver.info", {"weights": "old"}, raising=False)
    cli("eval", *settings, "episodes=1")
    monkeypatch.setattr("solver.TextSolver.info", {"weights": "new"})
    status, _, error = cli("eval", *settings, "episodes=2")
    assert (status, "other weights" in error, counts()) == (2, True, [1, 1, 0, 0])


@pytest.mark.slow
def test_an_outage_gives_no_verdict_and_is_played_by_the_next_command(cli, server):
    server.answer = lambda body: failure(500) if "Stack the" in text_of(body) else solve(body)
    command = ["eval", *server.settings, *QUICK, "episodes=3", "model.retries=0"]
    status, _, error = cli(*command)
    assert (status, counts()) == (1, [2, 2, 1, 0])
    assert "HTTP 500" in error and "out=run" in error
    assert read_json("run/episodes/0001/episode.json")["task_success"] is None
    server.answer = solve
    assert (cli(*command)[0], counts(), len(server.bodies)) == (0, [3, 3, 0, 0], 4)


def test_a_server_that_is_down_is_not_asked_for_every_episode(cli, server):
    server.answer = lambda body: failure(503)
    assert cli("eval", *server.settings, *QUICK, "model.retries=0", "model.batch_size=1")[0] == 1
    assert counts() == [0, 0, 3, 45]


def test_an_empty_quota_keeps_the_finished_episodes(cli, server):
    server.answer = lambda body: solve(body) if len(server.bodies) == 1 else failure(429, type="insufficient_quota")
    status, _, error = cli("eval", *server.settings, *QUICK, "episodes=4", "model.batch_size=1")
    assert (status, counts(), len(server.bodies)) == (1, [1, 1, 0, 3], 2)
    assert "quota" in error and "out=run" in error


def test_a_mistyped_model_name_can_be_corrected_in_place(cli, server):
    server.script = [failure(404)]
    assert cli("run", *server.settings, *QUICK, "model.name=typo")[0] == 2
    assert cli("run", *server.settings, *QUICK)[0] == 0


@pytest.mark.parametrize("name", ["notes.txt", "config.yaml", "summary.json"])
def test_somebody_elses_folder_is_left_alone(cli, name):
    Path("run").mkdir()
    Path("run", name).write_text("learning_rate: 1")
    status, _, error = cli("run", "model=expert", *QUICK)
    assert (status, "holds other files" in error, list(files())) == (2, True, [Path("run", name)])


def test_a_folder_in_use_is_refused(cli):
    Path("run").mkdir()
    with filelock.FileLock("run/.lock"):
        status, _, error = cli("run", "model=expert", *QUICK)
    assert (status, "Another tablehand" in error) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(("text", "message"), [("{", "damaged"), (json.dumps({"format_version": 4}), "newer")])
def test_an_unreadable_record_is_named_and_kept(cli, text, message):
    cli("run", "model=expert", *QUICK)
    path = Path("run/episodes/0000/episode.json")
    path.write_text(text)
    status, _, error = cli("run", "model=expert", *QUICK)
    assert (status, path.read_text()) == (2, text)
    assert str(path) in error and message in error
