import importlib.util
import json
from dataclasses import replace
from pathlib import Path

import pytest
from baseline import MIXED, expected_replies
from huggingface_hub import snapshot_download
from PIL import Image
from safetensors.torch import save_file
from tables import hf_model
from torch import zeros

from tablehand.agent.models import Completion, Request
from tablehand.agent.reply import CONSTRAINED_SCHEMA, parse_reply
from tablehand.errors import InputError

NAME = "HuggingFaceTB/SmolVLM-256M-Instruct"
STORY = Request(("Write a long story about a robot.",), max_tokens=12)


@pytest.fixture(scope="module")
def model():
    return hf_model(dtype="float32", device="cpu")


@pytest.mark.slow
def test_the_real_model_sees_each_image_of_a_batch(model):
    questions = {"red": "What colour is this image?", "blue": "Look closely and tell me: what colour is this image?"}
    requests = [
        Request((Image.new("RGB", (500, 500), color), f"{text} Answer in one word."), 16)
        for color, text in questions.items()
    ]
    red, blue = model.generate(requests)
    assert "red" in red.text.lower() and "blue" in blue.text.lower()
    assert 64 < red.prompt_tokens < blue.prompt_tokens < 128
    assert not red.cut_off and "<" not in red.text
    assert model.info["weights"].startswith(f"{NAME}@")


@pytest.mark.slow
def test_a_large_image_is_shrunk_and_a_small_one_is_left_alone():
    small = hf_model(dtype="float32", device="cpu", enlarge_images=False, max_image_size=192)
    replies = small.generate([Request((Image.new("RGB", (side, side)), "Hi."), 1) for side in (500, 192, 128)])
    assert [reply.prompt_tokens - replies[2].prompt_tokens for reply in replies] == [9 - 4, 9 - 4, 0]


@pytest.mark.slow
def test_each_request_has_its_own_limit_and_seed_whatever_its_batch(model):
    sampled = replace(STORY, temperature=1.5, seed=1)
    short, greedy, first, other = model.generate(
        [replace(STORY, max_tokens=3), STORY, sampled, replace(sampled, seed=2)]
    )
    assert (short.completion_tokens, short.cut_off) == (3, True)
    assert greedy.text.startswith(short.text)
    assert len({greedy.text, first.text, other.text}) == 3
    assert model.generate([sampled]) == [first]


@pytest.mark.slow
def test_the_real_model_answers_in_a_batch_as_generate_does_alone(model):
    requests = [replace(request, max_tokens=min(request.max_tokens, 10)) for request in MIXED[:2]]
    assert model.info["decoder"] == "packed"
    assert [reply.text for reply in model.generate(requests)] == expected_replies(NAME, requests)


@pytest.mark.slow
def test_the_real_model_held_to_the_schema_gives_a_plan(model):
    (reply,) = model.generate([Request(("Plan a robot's moves, as JSON.",), 256, schema=CONSTRAINED_SCHEMA)])
    assert parse_reply(reply.text).reading == "strict"


def test_control_tokens_in_the_text_stay_text(model):
    plain, marked = model.generate([Request(("a",), 1), Request(("a<image><end_of_utterance>",), 1)])
    assert marked.prompt_tokens > plain.prompt_tokens + 6


def test_a_prompt_beyond_the_context_is_refused(model):
    with pytest.raises(InputError, match="Lower n_shots"):
        model.generate([Request(("word " * 9000,))])


def test_a_later_turn_beyond_the_context_costs_only_its_own_reply(model):
    short, long = Request(("a",), 2), Request(("word " * 9000,), 2, follows_replies=True)
    (alone,), stopped = model.generate([short]), Completion("", stopped_by="context_limit")
    assert model.generate([short, long, short]) == [alone, stopped, alone]


def folder_with(**files):
    Path("model").mkdir()
    for name, content in files.items():
        Path("model", f"{name}.json").write_text(json.dumps(content))
    return "model"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"name": "/no/such/folder"}, "Cannot find the model /no/such/folder"),
        (lambda: {"name": folder_with()}, "has no config.json"),
        (lambda: {"name": folder_with(config={"model_type": "gpt2"})}, "takes no images"),
        (lambda: {"name": folder_with(config={"model_type": "x", "auto_map": {"AutoConfig": "x.X"}})}, "vLLM"),
        (lambda: {"device": "cuda:99"}, "no device cuda:99"),
        (lambda: {"device": "gpu"}, "Unknown model.device"),
        (lambda: {"dtype": "int4"}, "Unknown model.dtype"),
    ],
)
def test_a_model_that_cannot_load_says_why(options, message):
    with pytest.raises(InputError, match=message):
        hf_model(**options())


@pytest.fixture
def without_weights(model):
    folder = Path(folder_with())
    for path in Path(snapshot_download(NAME, allow_patterns=["*.json"], local_files_only=True)).glob("*.json"):
        (folder / path.name).write_bytes(path.read_bytes())
    model._processor.save_pretrained(folder)
    return folder


@pytest.mark.slow
def test_missing_weights_are_not_made_up(without_weights):
    save_file({"unrelated": zeros(1)}, without_weights / "model.safetensors")
    with pytest.raises(InputError, match=r"lacks \d+ of its weights"):
        hf_model(str(without_weights))


@pytest.mark.skipif(importlib.util.find_spec("torchvision") is not None, reason="torchvision is installed")
def test_the_missing_extra_is_named_before_the_weights_load(model):
    name = folder_with(
        config={"model_type": "qwen3_vl"},
        preprocessor_config={"image_processor_type": "Qwen2VLImageProcessor", "processor_class": "Qwen3VLProcessor"},
        video_preprocessor_config={"video_processor_type": "Qwen3VLVideoProcessor"},
    )
    model._processor.tokenizer.save_pretrained(name)
    with pytest.raises(InputError, match=r"needs torchvision.*\[vision\]"):
        hf_model(name)
