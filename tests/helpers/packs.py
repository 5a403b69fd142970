"""Checking the trainer's packs against transformers' own processor and loss."""

from pathlib import Path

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
    samples = varied_samples()
    model = {"name": checkpoint, "dtype": "float32", "enlarge_images": None}
    config = TrainConfig(data="varied.jsonl", model=model, method="full", train_vision=True, tokens_per_pass=10_000)
    trainable = TrainableModel(config, torch.device("cpu"), None)
    examples = [trainable.example(each, image_size) for each in samples]
    (packed,) = trainable.packs(examples)
    assert len(packed.tokens) < sum(len(each.tokens) - 1 for each in examples) - 20
    losses = trainable(packed, trainable.read_images(packed))[0]

    processor, model = (
        AutoProcessor.from_pretrained(checkpoint),
        AutoModelForImageTextToText.from_pretrained(checkpoint),
    )
    if model.config.model_type == "internvl":
        processor.images_kwargs = {"crop_to_patches": False}
    for number, (each, example) in enumerate(zip(samples, examples, strict=True)):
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
        own = losses[[target.example == number for target in packed.targets]].mean()
        expected = model(**inputs, labels=labels).loss.item()
        assert own.item() == pytest.approx(expected, rel=1e-4)
        (alone,) = trainable.packs([example])
        assert trainable(alone, trainable.read_images(alone))[0].mean().item() == pytest.approx(expected, rel=1e-4)
