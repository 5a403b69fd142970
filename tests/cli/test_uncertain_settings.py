"""Settings whose names sound like a secret's: a run is held to them, and a real key still stays out and may change."""

from pathlib import Path

import pytest
import yaml

from tablehand.cli.overrides import compose_variants
from tablehand.text.redaction import as_saved, remember, scrub, scrub_echoes, without_secrets

QUICK = ["agent._target_=mine.Mine", "n_shots=0", "video=none", "workers=1", "episodes=1", "images=false"]
AGENT = """
class Mine:
    def __init__(self, **settings):
        self.settings = settings

    def act(self, observation):
        return {"executable_plan": [], "lengths": {key: len(str(value)) for key, value in self.settings.items()}}
"""
RANDOM, OTHER_RANDOM = "Zk81hushQm4Rt7Vx2Lp9Wd", "Ab27hushYc5Nf8Hs3Jq6Ue"


@pytest.fixture(autouse=True)
def _agent():
    Path("mine.py").write_text(AGENT)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("sort_key", "distance", "height"),
        ("eos_token", "</s>", "<|im_end|>"),
        ("unnorm_key", "bridge_orig", "fractal20220817_data"),
        ("groupKey", "colour", "shape"),
        ("done_token", "DONE", "FINISHED"),
        ("key", "x", "y"),
        ("key", 41, 42),
        ("token", "left", "right"),
        ("mask_token", 151643, 151644),
        ("use_auth", True, False),
        ("code", "python", "julia"),
        ("signature", "scene -> plan", "scene -> notes, plan"),
        ("dataset_key", "9f86d081884c7d659a2feaa0", "2c26b46b68ffc68ff99b453c"),
        ("model_key", "hf_baseline", "hf_tuned"),
        ("model_key", "SmolVLM256MInstruct", "Qwen2VL7BInstructAWQ"),
        ("checkpoint", "hf_Qwen2.5-VL-7B-tuned-on-picks", "hf_Qwen2.5-VL-7B-tuned-on-wipes"),
        ("headers", {"anthropic-beta": "context-1m-2025-08-07"}, {"anthropic-beta": "thinking-2025-05-14"}),
        ("rank_key", ["near", "tall"], ["tall", "near"]),
        ("stages", [{"split_token": "first"}], [{"split_token": "second"}]),
        ("url", "http://127.0.0.1/a?group_key=colour", "http://127.0.0.1/a?group_key=shape"),
    ],
    ids=str,
)
def test_two_values_that_may_change_results_are_told_apart(name, first, second):
    remember(runs := [{"agent": {name: value}} for value in (first, second)])
    assert without_secrets(runs[0]) != without_secrets(runs[1])
    assert [without_secrets(as_saved(run)) for run in runs] == list(map(without_secrets, runs))


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("api_key", "hush", "hush2"),
        ("gemini_key", "hush1", "hush2"),
        ("accessToken", "hush1", "hush2"),
        ("acme_key", RANDOM, OTHER_RANDOM),
        ("key", "hush81884c7d659a2feaa0", "hush6b68ffc68ff99b453c"),
        ("sort_key", "sk-hush1", "sk-hush2"),
        ("llm", f"sk-{RANDOM}", f"sk-{OTHER_RANDOM}"),
        ("headers", {"Authorization": "Bearer hush1"}, {"Authorization": "Bearer hush2"}),
        ("url", "http://me:hush1@127.0.0.1/?code=hush1", "http://me:hush2@127.0.0.1/?code=hush2"),
    ],
    ids=str,
)
def test_a_credential_is_not_saved_and_may_change(name, first, second):
    runs = [{"agent": {name: value}} for value in (first, second)]
    assert without_secrets(runs[0]) == without_secrets(runs[1])
    assert "hush" not in str(list(map(as_saved, runs)))


def test_a_word_that_may_be_a_secret_is_not_saved_and_damages_no_reply():
    remember(settings := {"done_token": "DONE", "plan_key": "executable_plan", "acme_key": "hush-4-now"})
    assert not any(value in str(as_saved(settings)) for value in settings.values())
    assert scrub(reply := '{"executable_plan": []} DONE', is_echo=True) == reply
    assert scrub_echoes(["DONE", "Not hush-4-now"]) == ["[secret]", "Not [secret]"]


def test_a_run_is_held_to_them_and_a_replay_asks_for_what_it_lacks(cli):
    settings = {"sort_key": "distance", "group_key": "hushed", "api_key": "hush1"}

    def play(**changes):
        return cli("eval", *QUICK, "out=run", *(f"agent.{key}={value}" for key, value in (settings | changes).items()))

    assert (play()[0], play(api_key="hush2")[0]) == (0, 0)
    assert "agent.sort_key: was distance, is now height" in play(sort_key="height")[2]
    status, _, error = play(group_key="hushes")
    assert (status, "agent.group_key" in error, "hush" in error + Path("run/config.yaml").read_text()) == (
        2,
        True,
        False,
    )
    status, _, error = cli("eval", "--config-dir=run", "out=again")
    assert (status, "Give agent.group_key=... and agent.api_key=... again" in error) == (2, True)
    assert cli("eval", "--config-dir=run", "out=again", "agent.group_key=hushed", "agent.api_key=hush3")[0] == 0
    first, again = (yaml.safe_load(Path(out, "config.yaml").read_text())["agent"] for out in ("run", "again"))
    assert (again, again["sort_key"]) == (first, "distance")


def test_an_argument_of_null_is_not_a_missing_one(cli):
    assert [cli("eval", *QUICK, "out=run", *given)[0] for given in ([], ["agent.limit=null"])] == [0, 2]


def test_the_folders_of_a_sweep_are_named_by_their_values_in_any_order():
    def names(setting):
        return [variant.name for variant in compose_variants("eval", [*QUICK, setting], sweep=True)]

    assert names("agent.sort_key=near,tall") == ["agent.sort_key=near", "agent.sort_key=tall"]
    hashed = names("agent.group_key=hushed,hushes")
    assert hashed == names("agent.group_key=hushes,hushed")[::-1]
    assert all(name.startswith("agent.group_key=hidden-") for name in hashed)
    assert names("agent.api_key=hush1,hush2") == ["default", "default-1"]
