import base64
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate

import pytest
from chat_server import CUT, DRIP, HALF, HANG, ChatServer, completion, failure, text_of
from jsonschema import Draft202012Validator
from PIL import Image

from tablehand.agent.models import Completion, Outage, Request
from tablehand.agent.models.config import choose_model
from tablehand.agent.models.interface import Refused, RefusedRequest
from tablehand.agent.reply import CONSTRAINED_SCHEMA
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError, TablehandError
from tablehand.prompts.demonstration import expert_reply
from tablehand.prompts.names import by_kind

KEY = "sk-test-0123456789abcdef"
IMAGE = Image.new("RGB", (8, 8), "teal")
REQUEST = Request(("before", IMAGE, "after"), max_tokens=50, temperature=0.5)
SOON = {"Retry-After": "0.01"}


def served(base_url, name, **settings):
    return choose_model({"base_url": base_url, "name": name, **settings}).load()


def ask(server, *script, **options):
    server.script = list(script)
    return served(server.url, "scripted", **options).generate([REQUEST])[0]


@pytest.mark.slow
def test_the_request_has_the_parts_in_order_and_the_image_unchanged(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\r\n")
    assert ask(server, completion("hello")) == Completion("hello", 11, 7, cut_off=False)
    (body,) = server.bodies
    assert (body["model"], body["max_tokens"], body["temperature"]) == ("scripted", 50, 0.5)
    assert (text_of(body), server.keys) == ("before<image>after", [f"Bearer {KEY}"])
    data = body["messages"][0]["content"][1]["image_url"]["url"].removeprefix("data:image/png;base64,")
    assert Image.open(io.BytesIO(base64.b64decode(data))).tobytes() == IMAGE.tobytes()


def test_the_rate_limit_spaces_requests_from_all_threads_and_their_retries(server):
    server.script, server.answer = [failure(503, headers=SOON)], lambda body: completion("ok")
    model, started = served(server.url, "scripted", requests_per_minute=300), time.monotonic()
    with ThreadPoolExecutor() as threads:
        assert [reply.text for (reply,) in threads.map(model.generate, [[REQUEST]] * 4)] == ["ok"] * 4
    assert [arrival - started >= 0.2 * n for n, arrival in enumerate(sorted(server.times))] == [True] * 5


def test_a_schema_is_sent_in_the_form_that_strict_mode_takes(server):
    server.answer = lambda body: completion("ok")
    served(server.url, "scripted").generate([replace(REQUEST, schema=CONSTRAINED_SCHEMA)])
    sent = server.bodies[0]["response_format"]
    schema = sent["json_schema"]["schema"]
    assert (sent["type"], sent["json_schema"]["strict"], schema["additionalProperties"]) == ("json_schema", True, False)
    assert schema["required"] == list(schema["properties"]) and "prefixItems" not in json.dumps(schema)
    with Tabletop(Suite(split="dev").episode(1).scene) as table:
        reply = json.loads(expert_reply(table, by_kind(table.listed_objects())))
    plans = reply["executable_plan"], [[1] * 6], [[121] * 7], [[1] * 7] * 16
    is_valid = Draft202012Validator(schema).is_valid
    assert [is_valid({**reply, "executable_plan": plan}) for plan in plans] == [True, False, False, False]


def test_a_server_that_refuses_the_schema_is_not_asked_without_it(server):
    server.script = [failure(400, "response_format is not supported.")]
    with pytest.raises(InputError, match="response_format"):
        served(server.url, "scripted").generate([replace(REQUEST, schema=CONSTRAINED_SCHEMA)])
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("answer", "text", "cut_off"),
    [
        (completion(None), "", False),
        (completion(None, refusal="I cannot."), "I cannot.", False),
        (completion(None, "length"), "", True),
        (completion([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]), "ab", False),
    ],
)
def test_an_empty_or_cut_reply_is_the_models_own(server, answer, text, cut_off):
    assert ask(server, answer) == Completion(text, 11, 7, cut_off)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        *(failure(429), failure(500), (502, "<html>", {}), (200, "<html>", {}), (200, {"choices": []}, {})),
        *(HANG, CUT, HALF, DRIP, failure(500, headers={"Content-Length": 999})),
    ],
)
def test_a_passing_fault_is_retried(server, waits, fault):
    assert ask(server, fault, completion("at last"), timeout=1).text == "at last"
    assert 1 <= waits[0] <= 1.5


def test_only_tenacity_retries_and_then_it_is_an_outage(server):
    assert ask(server, *[failure(503, "busy", SOON)] * 9, retries=2) == Outage("HTTP 503: busy")
    assert len(server.bodies) == 3


@pytest.mark.parametrize("header", [lambda: "200", lambda: formatdate(time.time() + 200, usegmt=True)])
def test_retry_after_is_obeyed(server, waits, header):
    ask(server, failure(429, headers={"Retry-After": header()}), completion("ok"))
    assert len(waits) == 1 and 100 < waits[0] <= 200


def test_a_wait_of_hours_is_an_outage(server):
    assert isinstance(ask(server, failure(429, headers={"Retry-After": "7200"})), Outage)
    assert len(server.bodies) == 1


def test_a_stopped_server_is_an_outage():
    with ChatServer() as stopped:
        pass
    assert "No connection" in ask(stopped, retries=0).reason


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        (failure(401, f"Incorrect key {KEY}"), InputError, "OPENAI_API_KEY"),
        (failure(404, code="model_not_found"), InputError, "model.name"),
        (failure(400, "The model `x` does not exist."), InputError, "model.name"),
        (failure(400, "Images are not accepted."), RefusedRequest, "Images are not accepted"),
        (failure(429, type="insufficient_quota"), TablehandError, "quota"),
        (failure(429, code="project_spend_limit_exceeded"), TablehandError, "quota"),
    ],
)
def test_what_waiting_cannot_cure_stops_at_once(server, monkeypatch, answer, kind, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(TablehandError, match=message) as raised:
        ask(server, answer)
    assert (raised.type, len(server.bodies)) == (kind, 1)
    assert KEY not in str(raised.value)


def test_one_refused_request_among_good_ones_costs_only_its_episode(server):
    server.script = [completion("ok"), failure(400, "Too long.")]
    model = served(server.url, "scripted")
    assert [model.generate([REQUEST])[0] for _ in range(2)] == [Completion("ok", 11, 7), Refused("HTTP 400: Too long.")]


def test_a_reasoning_model_gets_the_parameters_that_it_takes(server):
    server.script = [
        failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        failure(400, "Unsupported value: 'temperature' does not support 0.5 with this model."),
    ]
    server.answer = lambda body: completion("ok")
    model = served(server.url, "scripted")
    assert [model.generate([REQUEST])[0].text for _ in range(2)] == ["ok", "ok"]
    assert [sorted(body) for body in server.bodies[2:]] == [["max_completion_tokens", "messages", "model"]] * 2
    assert model.info["refused_parameters"] == ["max_tokens", "temperature"]


def inside_200(code, message, **fields):
    return 200, {"error": {"code": code, "message": message, **fields}}, {}


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "`temperature` is deprecated for this model."),
        failure(400, "Provider returned error", metadata={"raw": "temperature is deprecated"}),
        inside_200(400, "invalid temperature: only 1 is allowed"),
    ],
)
def test_a_temperature_that_is_refused_is_left_out(server, refusal):
    assert ask(server, refusal, completion("ok")).text == "ok"
    assert ["temperature" in body for body in server.bodies] == [True, False]


def test_an_error_inside_a_200_counts_as_its_own_status(server):
    assert ask(server, inside_200(502, "Provider down"), retries=0) == Outage("HTTP 502: Provider down")
    halfway = completion("half a", "error")
    halfway[1]["choices"][0]["error"] = {"code": "server_error", "message": "Lost the provider"}
    assert ask(server, halfway, retries=0) == Outage("HTTP 502: Lost the provider")
    assert ask(server, inside_200(429, "Slow down"), completion("ok")).text == "ok"
    with pytest.raises(TablehandError, match="quota"):
        ask(server, inside_200(402, "Add funds"))


@pytest.mark.parametrize(
    ("answer", "limit"),
    [
        (failure(400, "Too much.", code="context_length_exceeded"), "context_limit"),
        (failure(400, "max_tokens is too large: the maximum context length is 4096"), "context_limit"),
        (failure(400, "prompt is too long: 9 tokens > 8 maximum"), "context_limit"),
        (failure(400, "No room.", type="exceed_context_size_error"), "context_limit"),
        (inside_200("context_length_exceeded", "Too much."), "context_limit"),
        (failure(403, "Not allowed.", metadata={"reasons": ["violence"]}), "moderation"),
        (failure(400, "Not allowed.", code="content_filter"), "moderation"),
        (inside_200(400, "Output blocked by content filtering policy"), "content_filter"),
        (completion("half", "content_filter"), "content_filter"),
        ((200, {"choices": [{"finish_reason": "content_filter: SAFETY"}]}, {}), "content_filter"),
    ],
)
def test_a_limit_that_the_models_replies_brought_about_is_its_own(server, answer, limit):
    server.script = [answer]
    (reply,) = served(server.url, "scripted").generate([replace(REQUEST, follows_replies=True)])
    assert (reply.stopped_by, len(server.bodies)) == (limit, 1)


def test_a_first_prompt_is_not_the_models_doing(server):
    with pytest.raises(InputError, match="lower n_shots"):
        ask(server, failure(400, "Too much.", code="context_length_exceeded"))
    assert "moderation refused" in ask(server, failure(403, "Your input was flagged")).reason
    with pytest.raises(InputError, match="refused the key"):
        ask(server, failure(403, "This key may not use the model."))


def counting(context, kept, **fields):
    """A server with a token for each word. Of too many it drops whole messages, and then keeps `kept` tokens."""

    def answer(body):
        contents = [message["content"] for message in body["messages"]]
        texts = [each if isinstance(each, str) else " ".join(part["text"] for part in each) for each in contents]
        counts = [len(text.split()) for text in texts]
        while len(counts) > 1 and sum(counts) > context:
            counts.pop(0)
        usage = {"prompt_tokens": sum(counts) if sum(counts) <= context else kept}
        return 200, {**completion("ok")[1], "usage": usage, **fields}, {}

    return answer


OLLAMA = {"system_fingerprint": "fp_ollama"}


@pytest.mark.parametrize(
    ("answer", "request_"),
    [
        (counting(4096, 4096), Request(("a " * 4100,))),
        (counting(4096, 2050, **OLLAMA), Request(("a " * 4100,))),
        (counting(3000, 3000, **OLLAMA), Request(("a " * 3100,))),
        (counting(777, 777, **OLLAMA), Request(("a " * 3100,))),
        (counting(4096, 4096, **OLLAMA), Request(("a " * 300,), earlier=((("a " * 3900,), "b"),))),
    ],
)
def test_a_prompt_that_the_server_cut_in_silence_stops_the_run(server, answer, request_):
    server.answer = answer
    with pytest.raises(InputError, match="OLLAMA_CONTEXT_LENGTH"):
        served(server.url, "scripted").generate([request_])


def test_a_whole_prompt_of_a_round_size_is_checked_once_and_passes(server):
    server.answer = counting(4096, 2050, **OLLAMA)
    replies = served(server.url, "scripted").generate([Request(("a " * n,)) for n in (2050, 2050, 3100, 4095)])
    assert ([reply.prompt_tokens for reply in replies], len(server.bodies)) == ([2050, 2050, 3100, 4095], 6)


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1/v1", "http://me:secret@127.0.0.1:1", "http://127.0.0.1:1?key=secret", "http://["]
)
def test_a_wrong_address_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match=r"model\.base_url") as raised:
        served(url, "scripted")
    assert "secret" not in str(raised.value)
