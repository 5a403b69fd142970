import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from chat_server import completion, failure
from tables import read_json

from tablehand.text.redaction import is_secret, remember, scrub

QUICK = ["n_shots=0", "video=none", "workers=1", "episodes=1", "out=run"]
MODEL = """
class Model:
    def __init__(self, **settings):
        self.info = {"settings": settings}

    def generate(self, requests):
        if "crash" in self.info["settings"]:
            raise RuntimeError(str(self.info))
        return ['{"executable_plan": []} ' + str(self.info) for _ in requests]
"""


def everything(*printed):
    paths = list(Path("run").rglob("*"))
    saved = [path.read_bytes().decode("latin-1") for path in paths if path.is_file()]
    return "\n".join([*printed, *map(str, paths), *saved])


@pytest.fixture
def own_model():
    Path("talkative.py").write_text(MODEL)
    return "model._target_=talkative.Model"


def test_no_setting_of_ones_own_model_leaks_a_secret(cli, own_model):
    secrets = [
        "model.accessToken=hushA1",
        "model.clientSecret=hushb",
        "model.hftoken=hush-c",
        "model.headers={X-Api-Key:hushD4,Authorization:'Bearer hushE5',Accept:json}",
        "model.mirrors=[{password:hushF6}]",
        "model.url='http://me:hushG7@127.0.0.1:1/v1?apiKey=hushH8','http://me:hush%40I9@127.0.0.1:2'",
    ]
    status, *printed = cli("eval", "-m", own_model, *secrets, "model.max_new_tokens=9", *QUICK)
    assert (status, "hush" in everything(*printed)) == (0, False)
    first, _ = (yaml.safe_load(path.read_text())["model"] for path in sorted(Path("run").glob("*/config.yaml")))
    assert (first["url"], first["max_new_tokens"]) == ("http://me:[secret]@127.0.0.1:1/v1?apiKey=[secret]", 9)


def test_a_run_that_was_saved_with_a_secret_resumes_and_loses_it(cli, own_model):
    cli("eval", own_model, *QUICK)
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    stored["model"]["accessToken"] = "hushA1"
    Path("run/config.yaml").write_text(yaml.safe_dump(stored))
    Path("run/.tablehand-files").unlink()
    status, *printed = cli("eval", own_model, "model.accessToken=hushB2", *QUICK)
    assert (status, "hush" in everything(*printed)) == (0, False)


@pytest.mark.slow
def test_a_crash_shows_no_secret(own_model):
    command = [sys.executable, "-m", "tablehand", "eval", own_model, "model.crash=1", "model.key=hushA1", *QUICK]
    error = subprocess.run(command, capture_output=True, text=True).stderr
    assert ("RuntimeError" in error, "hush" in error) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["hush", "hush12", 'hush/a"b\\c+d=', "sk-hush" + "0a" * 200])
def test_a_key_that_the_server_echoes_is_neither_saved_nor_shown(cli, server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    escaped = json.dumps({"seen": key}).replace("/", "\\/").replace("+", "\\u002B")
    reply = completion(f'{{"executable_plan": []}} {key} {escaped}')
    server.script = [(200, {**reply[1], "model": f"for {key}"}, {}), (200, escaped, {}), failure(500, f"Bad: {key}")]
    status, *printed = cli("eval", *server.settings, *QUICK, "episodes=3", "model.retries=0", "model.batch_size=1")
    assert (status, read_json("run/summary.json")["policy"]["served_as"]) == (1, ["for [secret]"])
    assert "hush" not in everything(*printed)


@pytest.mark.slow
@pytest.mark.parametrize("key", ["0", "60", "test", "none", "success"])
def test_a_key_that_is_an_ordinary_word_damages_no_result(cli, server, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    assert [cli("eval", *server.settings, "prompt=sip", *QUICK)[0] for _ in range(2)] == [0, 0]
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    assert (read_json("run/summary.json")["outcomes"], stored["split"]) == ({"success": 1}, "test")
    assert scrub(f"Incorrect API key provided: {key}.") == "Incorrect API key provided: [secret]."


def test_a_launcher_gets_no_password_in_an_address(cli, own_model):
    status, _, error = cli("eval", own_model, "model.url='http://me:hush@127.0.0.1:1'", "hydra/launcher=submitit_local")
    assert (status, "model.url" in error, "hush" in error) == (2, True, False)


def test_ordinary_settings_are_no_secrets():
    assert not any(map(is_secret, ["model.max_tokens", "tokens_per_pass", "model.key_file", "tasks.monkey", "author"]))
    remember({"eos_token": "<|end_1|>", "answer_key": "executable_plan", "headers": {"Accept": "text/plain"}})
    assert scrub(text := "executable_plan text/plain <|end_1|>", is_echo=True) == text
