"""What a stored run is held to, and playing its settings again."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from runs import contents

from tablehand.cli.overrides import compose_variants
from tablehand.cli.replay import stored_settings
from tablehand.eval.run.folder import RunFolder

QUICK = ["n_shots=0", "video=none", "workers=1", "episodes=1"]
AGAIN = ["--config-dir", "my run", "--config-name", "config"]


def stored(folder):
    return {**yaml.safe_load(Path(folder, "config.yaml").read_text()), "out": None}


def store(command, *arguments):
    (variant,) = compose_variants(command, arguments, sweep=False)
    Path("my run").mkdir()
    RunFolder(variant.config, path=Path("my run")).write_config()
    return variant.config.model_dump()


def replayed(command, *arguments):
    settings, own = stored_settings(command, [*AGAIN, *arguments])
    return compose_variants(command, own, stored=settings)[0].config.model_dump()


@pytest.mark.slow
def test_a_stored_run_is_played_again(cli):
    assert cli("eval", "model=guess", "prompt=sip", "seed=3", "split=dev", *QUICK, "out=my run")[0] == 0
    assert cli("eval", *AGAIN, "out=again")[0] == 0
    assert (stored("again"), contents("again")) == (stored("my run"), contents("my run"))
    assert cli("eval", "--config-dir=my run", "out=my run")[0] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval"],
        ["eval", "model=openai", "model.base_url=http://127.0.0.1:1/v1", "model.name=a,b ${c}", "indexes=1,3"],
        ["eval", "model._target_=a.B", "model.deep={a:[1,'2',{b:null}],c:{},d:1e-7}", "model.n='007'"],
        ["eval", "model.base_url=http://127.0.0.1:1", "model.name=a", "+model.extra_body.bias={a.b:1}", "model.seed=0"],
        ["eval", "agent._target_=a.B", "agent.votes=3"],
        ["run", "model=expert", 'instruction=It\'s "left", no?'],
        ["qa", "my data", "circular=true"],
        ["data", "weights.count=2", "selection.per_scene=3"],
        ["train", "data=d", "learning_rate=1e-5"],
    ],
    ids=str,
)
def test_every_setting_comes_back_as_it_was(arguments):
    settings = store(*arguments)
    assert replayed(arguments[0]) == settings


def test_the_users_settings_replace_the_stored_ones():
    store("eval", "model._target_=a.B", "model.size=2", "seed=3", "indexes=5", "n_shots=1")
    settings = replayed("eval", "model=expert", "seed=4", "episodes=2")
    assert [settings[key] for key in ("seed", "indexes", "n_shots")] == [4, None, 1]
    assert ("size" in settings["model"], replayed("eval", "model.size=3")["model"]["size"]) == (False, 3)


@pytest.mark.parametrize(
    ("before", "given", "expected"),
    [
        (["task=stack", "episode=1"], "scene=a.yaml", ["a.yaml", None, None]),
        (["scene=a.yaml"], "task=stack", [None, "stack", None]),
        (["scene=a.yaml"], "episode=1", [None, None, 1]),
    ],
)
def test_a_scene_file_and_an_episode_of_a_suite_replace_each_other(before, given, expected):
    store("run", "model=expert", *before)
    settings = replayed("run", given)
    assert [settings[key] for key in ("scene", "task", "episode")] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "--config-dir", "nowhere"], "does not exist"),
        (["eval", "--config-dir"], "Name a stored run"),
        (["qa", *AGAIN], "settings of `tablehand eval`"),
        (["eval", *AGAIN], "Give model.url=... again"),
        (["eval", *AGAIN, "model.url=x", "out=my run"], "would replace"),
    ],
    ids=str,
)
def test_what_cannot_be_played_again_says_why(cli, arguments, message):
    store("eval", "model._target_=a.B", "model.url='http://me:hush@127.0.0.1:1'")
    status, _, error = cli(*arguments)
    assert (status, message in error) == (2, True), error


@pytest.fixture
def own_model():
    files = {
        "lab/__init__.py": "from .model import Model\n",
        "lab/model.py": "import lab_words\nclass Model:\n    def generate(self, r): return [lab_words.NO] * len(r)\n",
        "lab/plots.py": "",
        "lab_words.py": """NO = '{"executable_plan": []}'\n""",
    }
    Path("lab").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    return "model._target_=lab.Model"


def edit(name):
    Path(name).write_text(Path(name).read_text() + "EDITED = True\n")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("lab/model.py", 2), ("lab_words.py", 2), ("lab/plots.py", 0)])
def test_a_run_does_not_resume_once_the_users_model_is_edited(cli, own_model, name, status):
    turns = [{"from": "human", "value": "Which?\nA. this\nB. that"}, {"from": "gpt", "value": "A"}]
    Path("q.jsonl").write_text(json.dumps({"conversations": turns}))
    commands = ["eval", own_model, *QUICK, "out=run"], ["qa", "q.jsonl", own_model, "out=qa"]
    assert [cli(*command)[0] for command in commands] == [0, 0]
    edit(name)
    for command in commands:
        ended, _, error = cli(*command)
        assert (ended, "model_source" in error) == (status, bool(status))


def test_a_run_that_has_no_fingerprint_of_its_model_resumes(cli, own_model):
    cli("eval", own_model, *QUICK, "out=run")
    shutil.copytree("run", "older", ignore=shutil.ignore_patterns(".*"))
    settings = stored("run")
    del settings["fingerprints"]["model_source"]
    Path("older/config.yaml").write_text(yaml.safe_dump(settings))
    assert (cli("eval", own_model, *QUICK, "out=older")[0], stored("older")) == (0, stored("run"))
