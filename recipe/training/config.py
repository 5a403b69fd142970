"""The settings of `tablehand train`."""

import math
import os
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from tablehand.agent.models.config import HfConfig, choose_model, model_for_questions
from tablehand.agent.models.training_record import training_record
from tablehand.config import CommandConfig, optional, setting
from tablehand.errors import InputError, unknown
from tablehand.limits import MAX_WORKERS
from tablehand.recipe.samples import ACTION, CAPABILITIES, GENERAL

# What preset=published changes. The fields' own defaults are those of preset=cpu.
_PUBLISHED = {
    "method": "full",
    "train_vision": True,
    "learning_rate": 1e-5,
    "warmup": 0.01,
    "batch_size": 128,
    "tokens_per_pass": 4096,
    "gradient_checkpointing": True,
    "max_length": 16384,
    "validation": 512,
    "validations": 20,
    "save_every": 200,
}


def launched_processes() -> int:
    """How many copies of this program `accelerate launch` or torchrun has started."""
    count = os.environ.get("WORLD_SIZE", "")
    return int(count) if count.isdecimal() else 1


class TrainConfig(CommandConfig):
    command = "train"
    data: str = setting(..., "a folder from `tablehand data`, or any .jsonl file of that form")
    model: Annotated[HfConfig, BeforeValidator(model_for_questions)] = setting(..., "where to start (default: hf)")
    preset: Literal["cpu", "published"] = setting("cpu", "sets the defaults below; cpu does not enlarge images")
    method: Literal["lora", "full"] = setting("lora", "train an adapter, or the weights themselves")
    rank: int = setting(16, "of a new adapter; one that was trained here keeps its own", 1, 1024)
    train_vision: bool = setting(False, "true trains the vision tower too")
    vision_layers: int | None = optional("train only this many of the tower's last layers", 1, 1000)
    optimizer: Literal["auto", "muon", "adamw"] = setting("auto", "auto is muon for lora and adamw for full")
    learning_rate: float = setting(1.5e-3, "at its peak, from which it falls on a cosine", 0, 1)
    warmup: float = setting(0.03, "the share of the steps in which it rises", 0, 1)
    weight_decay: float = setting(0.0, "of the matrices", 0, 1)
    batch_size: int = setting(8, "samples in a step", 1, 10**6)
    epochs: int = setting(1, "passes over the data", 1, 1000)
    stop_after: int | None = optional("end after this many steps, though the rate has not fallen to 0", 1, 10**9)
    tokens_per_pass: int | None = setting(None, "in one forward pass (default: 288, or what fits a GPU)", 1, 10**6)
    gradient_checkpointing: bool = setting(False, "true saves memory, and costs time")
    compile: bool = optional("true speeds up a long training on a CPU, and needs a C++ compiler", default=False)
    samples: int | None = setting(None, "train on the first N only", 1, 10**9)
    capabilities: str = setting("all", f"or some of {'+'.join([*CAPABILITIES, ACTION, GENERAL])}")
    images: bool = setting(True, "false trains on the text alone")
    max_length: int = setting(8192, "of a sample, in tokens", 1, 10**6)
    too_long: Literal["refuse", "skip"] = setting("refuse", "what to do with a longer one")
    validation: int = setting(64, "samples held out", 0, 10**6)
    validations: int = setting(5, "how many times they are scored", 1, 1000)
    save_every: int = setting(20, "steps between the states that a stopped training resumes from", 1, 10**6)
    cache: str = setting("auto", "a folder for the frozen tower's features, or none")
    workers: int | None = optional("processes that check and prepare the samples, for a GPU", 1, MAX_WORKERS)
    seed: int = setting(0, "of the samples' order and the adapter's first weights", 0, 2**32 - 1)
    qa: str | None = setting(None, "score the result on these questions; a sweep becomes a study")
    circular: bool = setting(False, "true also asks each of their choices with its options rotated")

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        """A preset replaces the defaults, and yields to what the user gives."""
        if not isinstance(model := choose_model(given.get("model")), HfConfig):
            raise InputError("Only a local model can be trained. Use model=hf model.name=ID_OR_DIR.")
        given = {"train_vision": True} | given if given.get("vision_layers") else given
        if (earlier := training_record(model.name)) and earlier.settings.get("method") == "lora":
            given = {"rank": earlier.settings["rank"]} | given
        if given.get("preset") == "published":
            return _PUBLISHED | given | {"model": model}
        is_chosen = model.image_splitting or "enlarge_images" in model.model_fields_set
        return given | {"model": model if is_chosen else model.with_changes(enlarge_images=False)}

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.uses_muon and self.method == "full":
            raise InputError("Muon trains an adapter's matrices only. Use optimizer=adamw with method=full.")
        if self.vision_layers and not self.train_vision:
            raise InputError("vision_layers trains a part of the tower. Leave out train_vision=false.")
        for name in self.chosen_capabilities or ():
            if name.upper() not in CAPABILITIES and name not in (ACTION, GENERAL):
                raise unknown("capability", name, ["all", *CAPABILITIES, ACTION, GENERAL])
        if launched_processes() > 1 and not self.out:
            raise InputError("Several processes need one out between them. Give out=DIR.")
        if launched_processes() > 1 and self.qa:
            raise InputError("qa takes one process. After training, run the same command with qa and no launcher.")
        return self

    @property
    def uses_muon(self) -> bool:
        return self.optimizer == "muon" or (self.optimizer == "auto" and self.method == "lora")

    @property
    def chosen_capabilities(self) -> list[str] | None:
        """The capabilities to train on, in lower case, or None for all."""
        names = self.capabilities.lower().replace(",", "+").split("+")
        return None if names == ["all"] else names

    def learning_rate_at(self, step: int, steps: int) -> float:
        """A linear warm-up and then half a cosine. `step` counts from 0, and no step is wasted at a rate of 0."""
        warm = math.ceil(self.warmup * steps)
        share = (step + 1) / warm if step < warm else (1 + math.cos(math.pi * (step - warm) / (steps - warm))) / 2
        return self.learning_rate * share
