"""`import tablehand`, in this process, in a script and in a notebook's kernel."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel
from runs import contents, wait_until
from solver import TextSolver
from tables import ROOT, read_json

import tablehand
from tablehand.errors import InputError
from tablehand.storage.files import as_json
from tablehand.storage.object_fingerprint import instance_fingerprint

QUICK = {"split": "dev", "n_shots": 0, "video": "none", "workers": 1, "episodes": 2}


@pytest.mark.slow
def test_it_writes_the_folder_that_the_command_writes(cli):
    run = tablehand.evaluate(model="guess", suite="base", prompt={"name": "sip"}, out=Path("run"), **QUICK)
    Path("run").rename("from python")
    cli("eval", "model=guess", "suite=base", "prompt=sip", "out=run", *(f"{k}={v}" for k, v in QUICK.items()))
    assert contents("from python") == contents("run")
    assert Path("from python/config.yaml").read_text() == Path("run/config.yaml").read_text()
    assert as_json(run.summary) == Path("run/summary.json").read_text()
    assert as_json(run.episodes[1]) == Path("run/episodes/0001/episode.json").read_text()
    assert (run.config.suite, run.episodes[1].scene.task) == ("base", "stack")


@pytest.mark.slow
def test_runs_are_compared_and_tabulated_with_their_causes(study):
    right, wrong = (tablehand.load(study / f"model.fault={fault}") for fault in ("none", "wrong_twin"))
    comparison = tablehand.compare([right, wrong.path], tasks=["pick", "stack"], out="report")
    assert (comparison.pairs[0].only_a, comparison.pairs[0].difference) == (2, -1)
    assert comparison.model_dump() == read_json(comparison.path / "comparison.json")
    assert wrong.to_pandas()["cause"].tolist()[:2] == ["wrong_relation"] * 2
    both = tablehand.to_pandas([right, wrong])
    assert both.groupby("run")["task_success"].mean().tolist() == [1, 0]
    assert list(both.columns) == next(csv.reader(Path("report/episodes.csv").read_text().splitlines()))
    with pytest.raises(InputError, match="a sweep of 3 runs"):
        tablehand.load(study)


def test_a_released_run_loads_whole():
    run = tablehand.load(ROOT / "tests/eval/format-1")
    stored = read_json(run.path / "summary.json")
    assert [getattr(run.summary, key) for key in ("num_success", "ci95")] == [stored["num_success"], stored["ci95"]]
    assert (run.config.rules, len(run.to_pandas())) == ("original", len(run.episodes))


@pytest.mark.parametrize(
    ("settings", "argument"),
    [
        ({"episode": 3}, "episode=3"),
        ({"episodes": 0}, "episodes=0"),
        ({"episodes": "many"}, "episodes=many"),
        ({"model": "gpt"}, "model=gpt"),
        ({"model": {"nme": "x"}}, "model.nme=x"),
        ({"model.top_p": 3}, "model.top_p=3"),
        ({"suite": "spatal"}, "suite=spatal"),
        ({"prompt": "sipp"}, "prompt=sipp"),
    ],
)
def test_a_wrong_keyword_gets_the_commands_error(cli, settings, argument):
    with pytest.raises(InputError) as raised:
        tablehand.evaluate(**settings)
    assert (cli("eval", argument)[2], list(Path().iterdir())) == (f"Error: {raised.value}\n", [])


def test_an_object_with_other_arguments_does_not_resume_a_run():
    settings = QUICK | {"prompt": "sip", "out": "run", "model.max_tokens": 99}
    for episodes in 1, 2:
        assert (
            tablehand.evaluate(model=TextSolver(), **settings | {"episodes": episodes}).summary.num_success == episodes
        )
    with pytest.raises(InputError, match="model_arguments"):
        tablehand.evaluate(model=TextSolver("wrong_twin"), **settings)


@pytest.mark.parametrize(
    "method",
    [
        "@classmethod\n    def words(cls): return {!r}",
        "@functools.cached_property\n    def words(self): return {!r}",
        "def words(self, *, text={!r}): return text",
    ],
)
def test_an_edit_to_any_method_of_a_notebooks_class_changes_its_fingerprint(method):
    def after_running_a_cell(words):
        names = {"__name__": "__main__"}
        exec(f"import functools\nclass Mine:\n    {method.format(words)}", names)
        return instance_fingerprint(names["Mine"](), "agent")

    assert after_running_a_cell("No.") == after_running_a_cell("No.") != after_running_a_cell("Yes.")


@pytest.mark.slow
def test_a_script_needs_no_main_guard():
    Path("script.py").write_text(
        "import tablehand\n"
        "print('started')\n"
        "run = tablehand.evaluate(model='expert', episodes=2, workers=2, n_shots=0, video='none')\n"
        "print(run.summary.success_rate)\n"
    )
    ended = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (ended.stdout.count("started"), ended.stdout.split()[-1]) == (1, "1.0"), ended.stderr


AGENT = """
import pathlib, time, tablehand
WORDS = "{words}"
class Mine:
    turns = 0
    def act(self, observation):
        Mine.turns += 1
        if "Stack" in observation.instruction and not pathlib.Path("waiting").exists():
            pathlib.Path("waiting").touch()
            time.sleep(600)
        return WORDS
"""
PLAY = "run = tablehand.evaluate(agent=Mine(), episodes=3, n_shots=0, workers=2, video='none', out='run')"


@pytest.mark.slow
def test_a_notebook_shows_progress_is_interrupted_and_resumes(monkeypatch, tmp_path):
    for variable in "JUPYTER_DATA_DIR", "IPYTHONDIR":
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    manager, client = start_new_kernel()

    def cell(code, interrupt_at=None):
        shown, sent = [], client.execute(code)
        if interrupt_at:
            wait_until(Path(interrupt_at).exists)
            manager.interrupt_kernel()
        while (message := client.get_iopub_msg(timeout=120))["content"].get("execution_state") != "idle" or (
            message["parent_header"].get("msg_id") != sent
        ):
            shown += [message["content"].get("text", ""), *message["content"].get("traceback", ())]
        return "".join(shown)

    try:
        assert cell(AGENT.format(words="No.")) == ""
        stopped = cell(PLAY, interrupt_at="waiting")
        assert "[1/3] 0000 pick" in stopped and "KeyboardInterrupt" in stopped and "episodes are saved" in stopped
        assert "Playing 2 of 3 episodes" in cell(PLAY)
        assert cell("print(run.to_pandas().cause.tolist())") == f"{['invalid_reply'] * 3}\n"
        # Running the cell again changes nothing, and editing it does.
        assert "Saved in run" in cell(AGENT.format(words="No.") + PLAY)
        assert "agent_source" in cell(AGENT.format(words="Yes.") + PLAY)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
