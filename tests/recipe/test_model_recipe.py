"""The data of `recipe/model.yaml` must be what an evaluation of its model sends by default."""

import json
from pathlib import Path

import pytest
import yaml
from data_sets import read_lines
from PIL import Image

import tablehand
from tablehand.agent.models import Completion
from tablehand.agent.models.training_record import RECORD_FILE, TUNED, folder_of
from tablehand.eval.run.config import RunConfig
from tablehand.recipe.data.build import DataBuilder
from tablehand.recipe.data.config import DataConfig

STEPS = yaml.safe_load((Path(__file__).parents[2] / "recipe" / "model.yaml").read_text())["steps"]
RECIPE = STEPS["skills-data"]["data"]
UNCHANGED = {"actions": 1, "bare": 0, "rewordings": 0, "crowded": 0, "recoveries": 0, "instructions": 1}


class Memorizer:
    """Knows a reply only if the text and every pixel are those of a sample."""

    is_model = False

    def __init__(self, folder):
        self.replies = {}
        for entry in read_lines(folder / "data.jsonl"):
            prompt, reply = (turn["value"] for turn in entry["conversations"])
            self.replies[prompt, *(Image.open(folder / name).tobytes() for name in entry["image"])] = reply

    def generate(self, requests):
        texts = ("".join(part if isinstance(part, str) else "<image>" for part in each.parts) for each in requests)
        keys = ((text, *(image.tobytes() for image in each.images)) for text, each in zip(texts, requests, strict=True))
        return [Completion(self.replies[key]) for key in keys]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "task", "prompt"),
    [
        ("eb_spatial", "sort", None),
        ("eb_spatial", "wipe", "sip"),
        ("eb_spatial", "stack", "op"),
        ("spatial", "pick", "op"),
        ("arrange", "order", None),
    ],
)
def test_a_model_that_knows_the_data_by_heart_wins_with_the_default_settings(
    tmp_path, monkeypatch, suite, task, prompt
):
    monkeypatch.setattr("tablehand.recipe.data.turns._misnamed", lambda looks, scene, rng: looks)
    tasks = dict.fromkeys(DataConfig(suite=suite).make_suite().tasks, 0) | {task: 1}
    mix = {"suites": {suite: 1}, "tasks": tasks, "viewpoints": {}, "rules": "strict", "taught_in": {}}
    lessons = {prompt: 100} if prompt else {"op_closeups": 100, "close_up": 100}
    settings = {"lessons": lessons, "samples": 1 if prompt else 12, "workers": 1, "out": str(tmp_path / "data")}
    builder = DataBuilder(DataConfig(**RECIPE | UNCHANGED | mix | settings))
    with builder.folder:
        trained_prompt = builder.build().prompt.model_dump()
    record = json.loads((folder_of(TUNED) / RECORD_FILE).read_text())
    (tmp_path / RECORD_FILE).write_text(json.dumps(record | {"prompt": trained_prompt}))
    implied = RunConfig(model={"name": str(tmp_path)}, suite=suite, **{"prompt": prompt} if prompt else {})
    run = tablehand.evaluate(
        **implied.model_dump(exclude={"model", "indexes", "split", "video", "workers", "out"}),
        model=Memorizer(tmp_path / "data"),
        indexes=read_lines(tmp_path / "data" / "data.jsonl")[0]["scene"].rpartition("-")[2],
        split="train",
        video="none",
        workers=1,
        out=str(tmp_path / "run"),
    )
    assert [episode.outcome for episode in run.episodes] == ["success"]
