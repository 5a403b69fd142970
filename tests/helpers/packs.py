"""Checking the trainer's packs against transformers' own processor and loss."""

from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from data_sets import sample, write_lines
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from tablehand.recipe.images import image_size
from tablehand.recipe.samples import DataSet, interleave
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.model import TrainableModel
from tablehand.storage.json_lines import Problems


def varied_samples():
    """They share images, starts and nothing, and one is a conversation as the public set has them."""
    for name, size in ("a", (64, 64)), ("b", (64, 64)), ("c", (90, 70)):
        Image.effect_mandelbrot(size, (-2, -1, ord(name) - 97, 1), 30).convert("RGB").save(f"{name}.png")
    talk = sample("<image>\nFirst? <image>", "One.", "a.png", "c.png", "b.png")
    talk["conversations"] += sample("<image>\nSecond?", "Two words.")["conversations"]
    entries = [
        sample("<image>\nWhich is it?", "left (A)", "a.png"),
        sample("<image>\nWhich is that?", "right (B)", "a.png"),
        sample("<image>\nWhich is it?", "left (B)", "a.png"),
        sample("<image>\nWhich is it?", "left (A)", "b.png"),
        talk,
        sample("No image here.", "None"),
    ]
    data = DataSet(write_lines("varied.jsonl", entries))
    return [each for _, each in data.read(lambda each: each, Problems(Path()))]


def check_packs_against_transformers(checkpoint):
    """A CPU's tree and a GPU's padded batch must both have the losses and gradients of each sample alone."""
    samples = varied_samples()
    model = {"name": checkpoint, "dtype": "float32", "enlarge_images": None}
    config = TrainConfig(data="varied.jsonl", model=model, method="full", train_vision=True, tokens_per_pass=10_000)
    for as_on_a_gpu in False, True:
        with patch("tablehand.agent.models.local.hf_device.wants_batches", return_value=as_on_a_gpu):
            trainable = TrainableModel(config, torch.device("cpu"), None)
            examples = [trainable.example(each, image_size) for each in samples]
            (pack,) = trainable.packs(examples)
            unshared = sum(len(example.inputs) for example in examples)
            assert (pack.tokens == unshared) if as_on_a_gpu else (pack.tokens < unshared - 20)
            assert len(pack.input_ids) == (len(samples) if as_on_a_gpu else 1)
            losses = trainable(pack, trainable.read_images(pack))[0]
            means = [part.mean() for part in losses.split([len(example.answer_positions) for example in pack.examples])]
            sum(means).backward()
            expected, gradients = transformers_losses_and_gradients(checkpoint, pack.examples)
            assert [mean.item() for mean in means] == pytest.approx(expected, rel=1e-4)
            found = {name: weight.grad for name, weight in trainable.model.named_parameters()}
            torch.testing.assert_close(found, gradients, rtol=1e-3, atol=1e-3)
            for example, loss in zip(pack.examples, expected, strict=True):
                (alone,) = trainable.packs([example])
                assert trainable(alone, trainable.read_images(alone))[0].mean().item() == pytest.approx(loss, rel=1e-4)


def transformers_losses_and_gradients(checkpoint, examples):
    processor, model = (
        AutoProcessor.from_pretrained(checkpoint),
        AutoModelForImageTextToText.from_pretrained(checkpoint),
    )
    if model.config.model_type == "internvl":
        processor.images_kwargs = {"crop_to_patches": False}
    losses = []
    for example in examples:
        each = example.sample
        images = map(Image.open, each.images)
        chat = [
            {
                "role": role,
                "content": [
                    {"type": "text", "text": p} if isinstance(p, str) else {"type": "image", "image": p}
                    for p in interleave(text, images)
                ],
            }
            for role, text in each.turns
        ]
        inputs = processor.apply_chat_template(chat, tokenize=True, return_dict=True, return_tensors="pt")
        labels = torch.full_like(inputs["input_ids"], -100)
        labels[0, example.answer_positions] = inputs["input_ids"][0, example.answer_positions]
        answers = processor.tokenizer.decode(labels[labels >= 0]).split(processor.tokenizer.eos_token)
        assert [text.strip() for text in answers] == [text for role, text in each.turns if role == "assistant"] + [""]
        loss = model(**inputs, labels=labels).loss
        loss.backward()
        losses.append(loss.item())
    return losses, {name: weight.grad for name, weight in model.named_parameters()}
