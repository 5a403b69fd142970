"""Settings that pass through to a request."""

from collections import Counter
from pathlib import Path

import pytest
import torch
from chat_server import completion, failure
from tables import Replies, read_json

import tablehand
from tablehand.agent.models import Request
from tablehand.agent.models.local.generation import Generation
from tablehand.errors import InputError

QUICK = ["n_shots=0", "video=none", "workers=1", "episodes=1", "prompt=sip", "split=dev", "out=run"]


def test_by_default_a_request_has_no_more_than_it_needs(cli, server):
    assert cli("eval", *server.settings, *QUICK)[0] == 0
    assert server.bodies[0].keys() == {"model", "messages", "max_tokens", "temperature"}
    assert "reasoning" not in read_json("run/episodes/0000/episode.json")["turns"][0]


def test_every_setting_reaches_the_server(cli, server):
    Path("system.txt").write_bytes("\ufeffBe {{ brief }}.\r\n".encode())
    server.script = [completion('{"executable_plan": []}', reasoning='Or {"executable_plan": [[1,1,1,1,1,1,1]]}')]
    sampling = "model.top_p=0.9", "model.seed=7", "model.reasoning_effort=low", "model.temperature=null"
    extras = "+model.extra_body.chat_template_kwargs.enable_thinking=false", "+model.extra_body.stop=[a,b]"
    azure = "+model.query.api-version=2024-10-21", "+model.headers.api-key=a, b=c"
    command = "eval", *server.settings, *QUICK, *sampling, *extras, *azure, "model.image_detail=low"
    assert cli(*command, "prompt.system=system.txt")[0] == 0
    (body,), ((path, headers),) = server.bodies, server.heads
    system, user = body.pop("messages")
    assert body == {
        **{"model": "scripted", "max_tokens": 32768, "top_p": 0.9, "seed": 7, "reasoning_effort": "low"},
        **{"chat_template_kwargs": {"enable_thinking": False}, "stop": ["a", "b"]},
    }
    assert system == {"role": "system", "content": "Be {{ brief }}."}
    assert [part["image_url"]["detail"] for part in user["content"] if "image_url" in part] == ["low"]
    assert (path, headers["api-key"]) == ("/v1/chat/completions?api-version=2024-10-21", "a, b=c")
    assert "Authorization" not in headers
    (episode,) = tablehand.load("run").episodes
    assert (episode.outcome, episode.turns[0].reasoning[:3], episode.system_prompt) == (
        "gave_up",
        "Or ",
        system["content"],
    )
    Path("system.txt").write_text("Be long.")
    assert "fingerprints.prompt" in cli(*command, "prompt.system=system.txt")[2]


def test_secrets_among_them_are_sent_and_never_saved_or_printed(cli, server):
    secrets = {
        "headers.api-key": "opensesame",
        "headers.X-Gateway": "g4teway-pass-77",
        "headers.authorization": "Bearer swordfish",
        "query.code": "functioncode",
        "query.subscription-key": "subscribed",
        "extra_body.auth.token": "deeptoken",
    }
    echo = " ".join(secrets.values())
    server.script = [completion(echo, reasoning_content=echo), failure(400, echo)]
    settings = [f"+model.{key}={value}" for key, value in secrets.items()]
    status, *printed = cli("eval", *server.settings, *QUICK, *settings)
    saved = [path.read_text() for path in Path("run").rglob("*") if path.suffix in (".json", ".yaml")]
    ((path, headers), _), words = server.heads, echo.replace("Bearer ", "").split()
    assert (status, headers.get_all("Authorization")) == (1, ["Bearer swordfish"])
    assert [word for word in words if word not in f"{path} {headers} {server.bodies[0]}"] == []
    assert [word for word in words if word in "".join([*printed, *saved])] == []


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("model.headers=hush", "model.headers must be set as model.headers.NAME=VALUE"),
        ("model.headers.api-key=hush\nHost: x", "characters that no header may have"),
        ("model.extra_body.stream=true", "Leave it out"),
        ("model.image_detail=hi", "Choose from: auto, low, high"),
    ],
)
def test_a_wrong_one_is_named_before_anything_is_sent(cli, server, setting, message):
    status, _, error = cli("eval", *server.settings, *QUICK, setting)
    assert (status, message in error, "hush" in error, server.bodies) == (2, True, False, []), error


def test_a_model_of_ones_own_gets_them_or_says_that_it_cannot(cli):
    Path("own_top_p.py").write_text(
        "class Own:\n"
        "    def __init__(self, top_p): self.top_p = top_p\n"
        "    def generate(self, requests): return [f'{self.top_p} {each.top_p}' for each in requests]\n"
    )
    assert cli("eval", "model._target_=own_top_p.Own", "model.top_p=0.5", "model.seed=1", *QUICK)[0] == 0
    assert tablehand.load("run").episodes[0].turns[0].reply == "0.5 0.5"
    with pytest.raises(InputError, match=r"prompt\.system needs"):
        tablehand.evaluate(model=Replies(), prompt={"system": "own_top_p.py"}, n_shots=0, workers=1)


@pytest.mark.parametrize(("top_p", "shares"), [(None, [0.1, 0.6, 0.3]), (0.8, [0, 2 / 3, 1 / 3]), (0, [0, 1, 0])])
def test_local_sampling_keeps_to_the_nucleus(top_p, shares):
    scores, requests = torch.tensor([0.1, 0.6, 0.3]).log(), (Request((), 9, 1.0, n, top_p=top_p) for n in range(2000))
    counts = Counter(Generation(request, (), None).extend(scores)[0] for request in requests)
    assert [counts[token] / 2000 for token in range(3)] == pytest.approx(shares, abs=0.03)
