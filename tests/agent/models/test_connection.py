"""The HTTP side of a served model: redirects, proxies and logs. Every address is one of these tests' own servers."""

import logging
import os

import pytest
from chat_server import ChatServer, completion

from tablehand.agent.models import Request
from tablehand.agent.models.config import choose_model
from tablehand.errors import InputError

KEY, AZURE_KEY = "sk-test-0123456789abcdef", "azure-0123456789abcdef"


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")


@pytest.fixture
def other():
    with ChatServer() as running:
        running.script = [completion("Other")]
        yield running


def ask(server, **settings):
    model = choose_model({"base_url": server.url, "name": "scripted", "retries": 0, **settings}).load()
    return model.generate([Request(("Hello",))])[0].text


def test_a_redirect_within_the_server_keeps_the_keys(server):
    server.script = [(308, "", {"Location": "/v2/chat/completions"}), completion("Hi")]
    assert ask(server, headers={"api-key": AZURE_KEY}) == "Hi"
    path, headers = server.heads[1]
    assert (path, headers["Authorization"], headers["api-key"]) == ("/v2/chat/completions", f"Bearer {KEY}", AZURE_KEY)
    assert headers["OpenAI-Organization"] == "org-1"


def test_a_redirect_takes_no_key_to_another_server(server, other):
    server.script = [(307, "", {"Location": f"{other.url}/chat/completions"})]
    assert ask(server, headers={"api-key": AZURE_KEY}, query={"code": "functioncode"}) == "Other"
    ((path, headers),) = other.heads
    assert [secret for secret in (KEY, AZURE_KEY, "functioncode", "org-1") if secret in f"{path} {headers}"] == []
    assert (other.bodies, headers["Content-Type"]) == (server.bodies, "application/json")


def test_the_environments_proxy_is_used_unless_the_server_is_exempt(server, other, monkeypatch):
    server.script = [completion("Direct")]
    monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
    assert (ask(server), other.heads[0][0]) == ("Other", f"{server.url}/chat/completions")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert ask(server) == "Direct"


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(server, other, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"gopher://me:hunter2hunter2@127.0.0.1:{other.server_port}")
    with pytest.raises(InputError, match="ALL_PROXY") as raised:
        ask(server)
    assert ("hunter2" in str(raised.value), server.bodies) == (False, [])


def test_only_the_setting_says_where_the_key_goes(server, other, monkeypatch):
    server.script = [completion("Hi")]
    monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    assert (ask(server), server.keys, other.keys) == ("Hi", [f"Bearer {KEY}"], [])


def test_a_key_in_the_query_reaches_no_log(server, caplog):
    server.script = [completion("Hi")]
    with caplog.at_level(logging.INFO):
        ask(server, query={"api-version": "2024-10-21", "key": AZURE_KEY})
    assert AZURE_KEY in server.heads[0][0]
    assert ("api-version=2024-10-21" in caplog.text, AZURE_KEY in caplog.text) == (True, False)
