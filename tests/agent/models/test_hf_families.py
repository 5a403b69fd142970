import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from tables import hf_model, read_json

from tablehand.agent.models import Request

pytest.importorskip("torchvision", reason="these run in an environment of their own: make test-vision")

from baseline import MIXED, expected_replies
from data_sets import color_set, read_lines, sample, write_lines
from packs import check_packs_against_transformers
from tiny_models import save_internvl, save_qwen2_5_vl, save_qwen3_vl

from tablehand.agent.reply import CONSTRAINED_SCHEMA, parse_reply
from tablehand.recipe.scoring.config import QaConfig


@pytest.fixture(scope="module", params=[save_qwen3_vl, save_qwen2_5_vl, save_internvl])
def checkpoint(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    request.param(folder)
    return str(folder)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_batch_generates_from_text_and_images(checkpoint, dtype):
    image = Image.new("RGB", (500, 500), "red")
    requests = [Request(("Look:", image, "what?"), 6), Request(("Look:", image, "what is it?"), 6)]
    model = hf_model(checkpoint, dtype=dtype)
    short, long = model.generate(requests)
    assert (short.completion_tokens, long.prompt_tokens - short.prompt_tokens) == (6, 6)
    assert short.prompt_tokens > 256
    assert dtype != "float32" or model.generate(requests[:1]) == [short]


def test_the_packed_decoder_answers_as_generate_does(checkpoint):
    model = hf_model(checkpoint, dtype="float32")
    assert model.info["decoder"] == "packed"
    assert [reply.text for reply in model.generate(MIXED)] == expected_replies(checkpoint, MIXED)


def test_constrained_replies_are_valid(checkpoint):
    requests = [replace(request, max_tokens=256, schema=CONSTRAINED_SCHEMA) for request in MIXED[:2]]
    assert [parse_reply(reply.text).reading for reply in hf_model(checkpoint).generate(requests)] == ["strict"] * 2


def test_episodes_are_played_through_the_preset(cli, checkpoint):
    settings = ["model=sensenova", f"model.name={checkpoint}", "model.max_tokens=4", "n_shots=0", "video=none"]
    assert cli("eval", *settings, "episodes=2", "out=run")[0] == 0
    summary = read_json(Path("run/summary.json"))
    assert summary["outcomes"] == {"output_limit": 2}
    assert summary["versions"]["weights"].startswith("sha256:")


def test_a_pack_has_each_samples_own_loss(checkpoint):
    check_packs_against_transformers(checkpoint)


@pytest.mark.parametrize("preset", ["cpu", "published"])
def test_a_trained_model_loads_and_answers(cli, checkpoint, preset):
    settings = f"model.name={checkpoint}", f"preset={preset}", "batch_size=2", "model.max_tokens=2"
    assert cli("train", f"data={color_set('data', 4)}", *settings, "qa=data", "out=model")[0] == 0
    assert read_json(Path("model/qa/scores.json"))["all"]["questions"] == 4


def tiles(name, **settings):
    """Of a wide image, by the 256 tokens that InternVL makes of each."""
    (reply,) = hf_model(name, **settings).generate([Request((Image.new("RGB", (896, 448)),), 1)])
    return reply.prompt_tokens // 256


@pytest.mark.parametrize("can_pack", [True, False])
def test_internvl_tiles_an_image_only_on_request(monkeypatch, can_pack):
    monkeypatch.setattr("tablehand.agent.models.local.hf.can_pack", lambda model: can_pack)
    save_internvl("base")
    assert (tiles("base"), tiles("base", image_splitting=True)) == (1, 3)


@pytest.mark.parametrize("can_pack", [True, False])
def test_internvl_gets_its_authors_tiles_for_questions_and_shares_them_among_many_images(monkeypatch, can_pack):
    monkeypatch.setattr("tablehand.agent.models.local.hf.can_pack", lambda model: can_pack)
    save_internvl("base")

    def counted(counts, **settings):
        model = QaConfig(data="any", model={"name": "base", **settings}).model.load()
        requests = [Request((Image.new("RGB", (640, 480)),) * count, 1) for count in counts]
        return [reply.prompt_tokens // 256 for reply in model.generate(requests)]

    # Twelve tiles and a thumbnail. Of 24 images each may have two, and one fits its shape best.
    assert (counted([1, 24, 1]), counted([1], image_splitting=False)) == ([13, 24, 13], [1])


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lora", "full"])
def test_internvl_trains_on_one_tile_and_a_checkpoint_of_format_1_keeps_its_tiles(cli, method):
    save_internvl("base")
    Image.new("RGB", (896, 448)).save("wide.png")
    settings = (
        "train",
        f"data={write_lines('wide.jsonl', [sample('<image>', 'Black', 'wide.png')])}",
        f"method={method}",
    )
    assert cli(*settings, "model.name=base", "out=first")[0] == 0
    assert (read_lines("first/log.jsonl")[0]["tokens"] // 256, tiles("first")) == (1, 1)
    assert not QaConfig(data="any", model={"name": "first"}).model.image_settings("internvl")["image_splitting"]
    Path("first/training.json").write_text(json.dumps(read_json("first/training.json") | {"format_version": 1}))
    assert (tiles("first"), tiles("first", image_splitting=False)) == (3, 1)
    assert cli(*settings, "model.name=first", "out=second")[0] == 0
    assert (read_lines("second/log.jsonl")[0]["tokens"] // 256, tiles("second")) == (3, 3)
