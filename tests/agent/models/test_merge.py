"""`scripts/merge.py`, and the settings that docs/guides/evaluate.md gives for serving its output."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import torch
from baseline import one_at_a_time
from PIL import Image
from tables import ROOT, hf_model
from transformers import AutoModelForImageTextToText, AutoProcessor

from tablehand.agent.models import Request
from tablehand.agent.models.training_record import TUNED, training_record
from tablehand.cli.overrides import compose_variants
from tablehand.prompts.prompter import CLOSE_UP_QUESTION


def merge(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["merge.py", *arguments])
    runpy.run_path(str(ROOT / "scripts/merge.py"), run_name="__main__")


@pytest.mark.slow
def test_plain_transformers_answers_from_the_merged_files_as_the_shipped_model_does(monkeypatch):
    merge(monkeypatch, "tuned", "merged")
    assert training_record("merged") == training_record(TUNED)
    processor, model = AutoProcessor.from_pretrained("merged"), AutoModelForImageTextToText.from_pretrained("merged")
    tuned = hf_model(TUNED, dtype="float32")
    # Under its own prompt, the model sees images of this size alone.
    images = [Image.effect_mandelbrot((128, 128), (-2, -1, 1, 1), depth).convert("RGB") for depth in (5, 30)]
    for image in images:
        served = processor(text="<image>", images=[image], add_special_tokens=False, return_tensors="pt")
        assert served["input_ids"][0].tolist() == tuned._encoder.image_tokens(image.size)
        torch.testing.assert_close(served["pixel_values"], tuned._encoder.pixels(image)["pixel_values"])
        features = model.model.vision_model(served["pixel_values"][0]).last_hidden_state
        torch.testing.assert_close(features, tuned._encoder.tower(tuned._model, image), rtol=0, atol=1e-3)
    # vLLM refuses a tile of any other size.
    assert served["pixel_values"].shape[-1] == model.config.vision_config.image_size == 128
    requests = [Request((CLOSE_UP_QUESTION, image), 6) for image in images]
    replies = [reply.removesuffix("<end_of_utterance>") for reply in one_at_a_time(processor, model, requests)]
    assert replies == [reply.text for reply in tuned.generate(requests)]
    assert hf_model("merged", dtype="float32").generate(requests) == tuned.generate(requests)


@pytest.mark.slow
def test_a_server_can_be_given_the_whole_picture_at_its_trained_size(monkeypatch):
    merge(monkeypatch, "tuned", "merged", "--side", "256")
    image = Image.effect_mandelbrot((500, 500), (-2, -1, 1, 1), 30).convert("RGB")
    processor = AutoProcessor.from_pretrained("merged")
    served = processor(text="<image>", images=[image], add_special_tokens=False, return_tensors="pt")
    assert served["pixel_values"].shape[-4:] == (1, 3, 256, 256)
    assert served["input_ids"][0].tolist() == hf_model(TUNED)._encoder.image_tokens(image.size)


def test_a_folder_in_use_is_refused(monkeypatch):
    Path("notes.txt").touch()
    with pytest.raises(SystemExit, match="in use"):
        merge(monkeypatch, "tuned", ".")


def test_the_manual_gives_a_server_the_shipped_models_settings():
    page = (ROOT / "docs/guides/evaluate.md").read_text(encoding="utf-8").replace("\\\n", "")
    command = re.search(r"^tablehand eval (model=openai .*model.name=tuned .*)$", page, re.MULTILINE)[1]
    served, local = (compose_variants("eval", each)[0].config for each in (shlex.split(command), []))
    assert served.model_dump(exclude={"model", "out"}) == local.model_dump(exclude={"model", "out"})
    assert served.model.max_tokens == local.model.max_tokens
