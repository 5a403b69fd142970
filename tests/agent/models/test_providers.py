"""Real providers' errors and limits, in the forms that their users report, from a server on loopback."""

import base64
import io
import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from chat_server import completion, failure
from PIL import Image

from tablehand.agent.models import Outage, Request
from tablehand.agent.models.config import choose_model
from tablehand.errors import InputError, TablehandError

GOOGLE = "type.googleapis.com/google.rpc."
OK = completion("ok")


def load(server, **settings):
    """The model, and a request with its settings."""
    config = choose_model({"base_url": server.url, "name": "scripted", **settings})
    return config.load(), config.request(("Hi",), 0, "")


def ask(server, *script, **settings):
    server.script = list(script)
    model, request = load(server, **settings)
    return model.generate([request])[0]


def gemini(status, message, *details):
    return status, [{"error": {"code": status, "message": message, "status": "ANY", "details": list(details)}}], {}


def gemini_limit(period, delay, ending=""):
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    return gemini(
        429,
        f"You exceeded your current quota, please check your plan and billing details.{ending}",
        {"@type": f"{GOOGLE}QuotaFailure", "violations": [quota]},
        {"@type": f"{GOOGLE}RetryInfo", "retryDelay": delay},
    )


@pytest.mark.parametrize(
    ("refusal", "wait"),
    [(gemini_limit("Minute", "39s"), 39), (gemini_limit("Minute", "45s", "\nPlease retry in 45.5s."), 45.5)],
)
def test_geminis_wait_is_obeyed(server, waits, refusal, wait):
    assert (ask(server, refusal, OK).text, waits) == ("ok", [wait])


def test_a_request_keeps_its_retries_while_others_get_through_a_rate_limit(server, waits):
    model, request = load(server, retries=1)

    def prefers_others(body):
        if body["temperature"] or len(waits) == 4:
            return OK
        (other := threading.Thread(target=model.generate, args=([replace(request, temperature=1)],))).start()
        other.join()
        return gemini_limit("Minute", "39s")

    server.answer = prefers_others
    assert model.generate([request])[0].text == "ok"
    server.answer = lambda body: gemini_limit("Minute", "39s")
    assert isinstance(model.generate([request])[0], Outage) and len(waits) == 5


@pytest.mark.parametrize(
    ("answer", "kind", "advice"),
    [
        (failure(400, "Your credit balance is too low to access the Anthropic API."), TablehandError, "Add credit"),
        (failure(400, "You have reached your specified API usage limits."), TablehandError, "Add credit"),
        (gemini_limit("Day", "20s"), TablehandError, "for the day"),
        (gemini(400, "API key not valid. Please pass a valid API key."), InputError, "refused the key"),
        (gemini(400, "Renew it.", {"reason": "API_KEY_INVALID"}), InputError, "refused the key"),
        ((400, {"code": "Client error", "error": "Incorrect API key provided."}, {}), InputError, "refused the key"),
        (gemini(404, "models/x is not found."), InputError, r"no such model.*\n\(HTTP 404: models/x is not found.\)"),
        ((200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"}, {}), InputError, "this address"),
        (failure(404, "This model is only supported in v1/responses."), InputError, "Responses API"),
    ],
)
@pytest.mark.parametrize("answered", [0, 1])
def test_an_error_gets_its_own_diagnosis_at_once(server, waits, answer, kind, advice, answered):
    server.script = [OK] * answered + [answer]
    model, request = load(server)
    with pytest.raises(TablehandError, match=advice) as raised:
        model.generate([request] * 2)
    assert (raised.type, len(server.bodies)) == (kind, answered + 1)


@pytest.mark.parametrize(
    ("message", "dropped"),
    [
        ("`temperature` and `top_p` cannot both be specified for this model. Please use only one.", "temperature"),
        ("Unsupported parameter: 'top_p' is not supported with this model.", "top_p"),
    ],
)
def test_top_p_stops_no_run(server, message, dropped):
    server.answer = lambda body: failure(400, message) if {"temperature", "top_p"} <= body.keys() else OK
    model, request = load(server, top_p=0.9, temperature=0.7)
    assert [reply.text for reply in model.generate([request] * 2)] == ["ok", "ok"]
    assert ([dropped in body for body in server.bodies], model.info["refused_parameters"]) == ([1, 0, 0], [dropped])


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "This model's maximum context length is 8192 tokens. However, you requested 35768 tokens."),
        failure(400, "max_tokens=32768 cannot be greater than max_model_len=4096."),
        failure(400, "max_tokens is too large: 32768. This model supports at most 16384 completion tokens."),
        failure(400, "Range of max_tokens should be [1, 8192]"),
        failure(422, "`inputs` tokens + `max_new_tokens` must be <= 4096."),
        failure(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 35768."),
    ],
)
def test_a_server_with_no_room_for_the_default_limit_applies_its_own(server, refusal):
    server.answer = lambda body: refusal if body.get("max_tokens", 0) > 1000 else OK
    model, request = load(server)
    assert [reply.text for reply in model.generate([request, request, replace(request, max_tokens=9)])] == ["ok"] * 3
    assert [body.get("max_tokens") for body in server.bodies] == [32768, None, None, 9]


def test_a_prompt_that_is_too_long_takes_the_limit_from_no_other(server):
    server.script = [failure(400, "Too much.", code="context_length_exceeded")] * 2 + [OK]
    model, request = load(server)
    too_long, _ = model.generate([replace(request, follows_replies=True), request])
    assert (too_long.stopped_by, server.bodies[-1]["max_tokens"]) == ("context_limit", 32768)


def photograph(width, height):
    """Smooth shapes under a sensor's noise, which PNG cannot compress."""
    rng = np.random.default_rng(0)
    shapes = Image.fromarray(rng.integers(20, 230, (6, 8, 3), np.uint8)).resize((width, height))
    return Image.fromarray(np.asarray(shapes) + rng.integers(0, 20, (height, width, 3), np.uint8))


def sent_images(server, *images, **fields):
    server.script.append(OK)
    assert load(server)[0].generate([Request(images, **fields)])[0].text == "ok"
    urls = [part["image_url"]["url"] for part in server.bodies[-1]["messages"][0]["content"]]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def test_a_photograph_is_sent_small_and_still_looks_the_same(server):
    (sent,) = sent_images(server, original := photograph(4000, 3000))
    assert (sent.format, sent.size, len(json.dumps(server.bodies[0])) < 2_500_000) == ("JPEG", (2000, 1500), True)
    assert np.abs(np.asarray(sent.reduce(10), int) - np.asarray(original.reduce(20))).max() < 5


def test_many_images_fit_one_request_and_a_stricter_server_gets_smaller_ones(server):
    server.script = [(413, "<html>Request Entity Too Large</html>", {})]
    assert len(sent_images(server, *[photograph(800, 600)] * 20, *[Image.new("CMYK", (3000, 1))] * 2)) == 22
    first, second = (len(json.dumps(body)) for body in server.bodies)
    assert second < 4_000_000 < first < 16_500_000


def test_an_episodes_image_is_exact_at_the_highest_resolution(server):
    (sent,) = sent_images(server, original := photograph(2048, 512), episode="0000")
    assert sent.tobytes() == original.tobytes()
