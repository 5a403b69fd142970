import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from chat_server import completion, failure, text_of
from PIL import Image
from tables import prompter_for, read_json, table, thing

from tablehand.errors import InputError
from tablehand.perception.observation import observe
from tablehand.prompts.feedback import History

RUN = "run", "episode=2", "split=dev", "prompt=op_closeups", "n_shots=0", "video=none", "out=run"
EPISODE = Path("run/episodes/0002")


def images_of(body):
    urls = [part["image_url"]["url"] for part in body["messages"][0]["content"] if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB").tobytes() for url in urls]


def stored(names):
    return [Image.open(EPISODE / name).tobytes() for name in names]


def test_each_close_up_shows_its_own_object_and_no_mark():
    things = (
        thing("cube", 60, 80, color="blue"),
        thing("cube", 40, 50, color="lime"),
        thing("cube", 70, 22, color="yellow"),
    )
    with table(*things, goals=()) as tabletop:
        close_ups = [np.asarray(each, int) for each in observe(tabletop).close_ups()]
    assert [tuple(each[128, 128] > 60) for each in close_ups] == [(1, 1, 0), (0, 1, 0), (0, 0, 1)]
    assert not any(((each[..., 0] > 200) & (each[..., 1] < 60)).any() for each in close_ups)


def test_one_request_has_every_close_up_and_no_name(cli, server):
    server.answer = lambda body: completion('{"executable_plan": []}')
    assert cli(*RUN, *server.settings)[0] == 0
    (body,), record = server.bodies, read_json(EPISODE / "episode.json")
    (turn,) = record["turns"]
    assert turn["images"] == ["turn-1.png", "turn-1-image-2.png", "turn-1-image-3.png", "turn-1-image-4.png"]
    assert images_of(body) == stored(turn["images"])
    text = text_of(body).replace(record["instruction"], "")
    assert not [item["shape"] for item in record["scene"]["objects"] if item["shape"] in text]


def test_a_model_is_asked_first_and_plans_from_its_own_answers_on_every_turn(cli, server):
    def answer(body):
        if "Human Instruction" not in text_of(body):
            return completion(f"<think>Hm.</think>thing {len(server.bodies)}\n{{{{ input }}}} \x001\x00")
        return completion(
            json.dumps({"executable_plan": [] if "so far" in text_of(body) else [[50, 50, 50, 0, 60, 60, 1]]})
        )

    server.answer = answer
    status, shown, _ = cli(*RUN, *server.settings, "prompt.ask_first=true", "model.constrained=true")
    assert (status, shown.count("Close-up "), len(server.bodies)) == (0, 3, 5)
    assert ["response_format" in body for body in server.bodies] == [False] * 3 + [True] * 2
    first, second = read_json(EPISODE / "episode.json")["turns"]
    assert [stored(call["images"]) for call in first["calls"]] == list(map(images_of, server.bodies[:3]))
    assert second["calls"] == []
    for turn in first, second:
        assert ("\n3. thing 3 {{ input }}" in turn["prompt"], "Hm." in turn["prompt"], len(turn["images"])) == (
            True,
            False,
            1,
        )
    assert read_json("run/summary.json")["tokens"] == {"prompt": 5 * 11, "completion": 5 * 7}
    assert cli("prompt", *RUN[1:-1], *server.settings, "prompt.ask_first=true", "out=shown")[0] == 0
    assert Path("shown/turn-1-call-2.png").read_bytes() == (EPISODE / "turn-1-call-2.png").read_bytes()


def test_an_outage_over_a_close_up_leaves_no_verdict(cli, server):
    server.answer = lambda body: failure(503) if len(server.bodies) == 2 else completion("A thing.")
    assert cli(*RUN, *server.settings, "prompt.ask_first=true", "model.retries=0")[0] == 1
    assert read_json(EPISODE / "episode.json")["outcome"] == "error"
    assert not any("Human Instruction" in text_of(body) for body in server.bodies)


def test_an_object_out_of_view_has_no_close_up_and_keeps_its_number():
    with table(thing("cube", 80, 3), thing("star", 50, 50), goals=()) as tabletop:
        seen = observe(tabletop)
    prompt = prompter_for("op_closeups", 0).build("Go.", seen, History())
    assert "\n1. (not seen)\n2. <image>\n" in prompt.text and len(prompt.images) == 2
    assert [bool(each) for each in prompter_for("op_closeups", 0, ask_first=True).questions(seen)] == [False, True]


@pytest.mark.parametrize("ask_first", [False, True])
def test_a_template_that_leaves_the_close_ups_out_is_refused(ask_first):
    Path("mine.j2").write_text('{% extends "op.j2" %}')
    with pytest.raises(InputError, match="never shows the close-ups"):
        prompter_for("op_closeups", 0, "mine.j2", ask_first)
