"""A second model API, which gets all that the served models share from its two methods."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from chat_server import CUT, failure
from PIL import Image

import tablehand
from tablehand.agent.models import Completion, Outage, Request
from tablehand.agent.models.config import MODELS, OpenAIConfig, choose_model
from tablehand.agent.models.png import png_bytes
from tablehand.agent.models.served.model import ServedModel
from tablehand.errors import InputError

SOON = {"Retry-After": "0.01"}
HELLO = Request(("Hello",), max_tokens=9)


class TinyApi(ServedModel):
    path = "say"
    limit_fields = ("most",)

    def write_request(self, request, image_urls):
        parts = [part if isinstance(part, str) else next(image_urls) for part in request.parts]
        return {"parts": parts, "temperature": request.temperature, "top_p": request.top_p}

    def read_reply(self, response):
        return Completion(response["said"], response["read"], response["written"])


def said(text):
    return 200, {"said": text, "read": 3000, "written": 400}, {}


def tiny(server, **settings):
    return TinyApi(choose_model({"base_url": server.url, "name": "tiny", **settings}))


def test_it_is_retried_and_then_has_an_outage(server, waits):
    server.script = [failure(429, headers=SOON), (200, {"of another": "shape"}, {}), said("Hi")]
    assert tiny(server).generate([HELLO]) == [Completion("Hi", 3000, 400)]
    assert server.bodies == [{"parts": ["Hello"], "temperature": 0, "most": 9}] * 3
    assert server.heads[0][0] == "/v1/say"
    server.answer = lambda body: failure(503, "busy", SOON)
    assert (tiny(server, retries=1).generate([HELLO]), len(server.bodies)) == ([Outage("HTTP 503: busy")], 5)


def test_it_keeps_the_pace(server):
    server.answer = lambda body: said("Hi")
    model, started = tiny(server, requests_per_minute=600), time.monotonic()
    with ThreadPoolExecutor() as threads:
        list(threads.map(model.generate, [[HELLO]] * 4))
    assert [arrival - started >= 0.1 * n for n, arrival in enumerate(sorted(server.times))] == [True] * 4


def test_it_drops_a_refused_parameter_and_hides_its_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-test-0123456789abcdef")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    server.script = [failure(400, "temperature is not supported"), failure(401, f"{key} is wrong")]
    with pytest.raises(InputError, match=r"refused the key.*\n.*\[secret\] is wrong"):
        tiny(server).generate([HELLO])
    assert (["temperature" in body for body in server.bodies], server.keys) == ([True, False], [f"Bearer {key}"] * 2)
    assert server.heads[0][1]["OpenAI-Project"] == "proj_1"


def test_a_run_counts_its_cost_and_stops_at_the_cap(server):
    server.script, server.answer = [CUT], lambda body: said('{"executable_plan": []}')
    settings = {"model.input_price": 2, "model.output_price": 10, "model.batch_size": 1, "model.max_tokens": 100}
    settings |= {"n_shots": 0, "video": "none", "workers": 1, "resolution": 128, "episodes": 3, "out": "run"}
    summary = tablehand.evaluate(model=tiny(server), max_cost=0.02, **settings).summary
    assert (summary.cost, summary.uncounted_replies, summary.num_pending, len(server.bodies)) == (0.02, 1, 1, 3)
    assert summary.unanswered_cost > 0 and server.bodies[0]["parts"][1].startswith("data:image/png;base64,")


def test_a_line_in_the_table_of_models_gives_it_the_commands_and_the_cache(cli, server, monkeypatch):
    monkeypatch.setitem(MODELS, "tiny", (OpenAIConfig, {"_target_": f"{__name__}.TinyApi"}))
    command = "eval", "model=tiny", f"model.base_url={server.url}", "model.name=tiny", "model.retries=0", "out=run"
    command += "model.input_price=2", "model.output_price=10", "n_shots=0", "video=none", "workers=1", "episodes=1"
    server.script = [said("No plan."), failure(503), said('{"executable_plan": []}')]
    assert (cli(*command)[0], cli(*command)[0]) == (1, 0)
    run = tablehand.load("run")
    assert (run.episodes[0].turns[0].reply, len(server.bodies), run.summary.cost) == ("No plan.", 3, 0.02)


def test_an_image_that_was_drawn_on_is_encoded_again():
    image = Image.new("RGB", (8, 8), "teal")
    before = png_bytes(image)
    assert png_bytes(image.copy()) is before
    image.putpixel((0, 0), (1, 2, 3))
    assert png_bytes(image) != before
