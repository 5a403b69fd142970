"""How a model is trained."""

import math
from dataclasses import dataclass
from typing import Any

from tablehand.errors import InputError, check_range, unknown
from tablehand.recipe.samples import ACTION, CAPABILITIES, GENERAL

_CHOICES = {"method": ("lora", "full"), "optimizer": ("auto", "muon", "adamw"), "too_long": ("refuse", "skip")}


@dataclass(frozen=True)
class Settings:
    """The defaults are the preset for a CPU."""

    method: str = "lora"
    rank: int = 16
    train_vision: bool = False
    optimizer: str = "auto"
    learning_rate: float = 1.5e-3
    warmup: float = 0.03
    weight_decay: float = 0.0
    batch_size: int = 8
    epochs: int = 1
    tokens_per_pass: int = 288
    gradient_checkpointing: bool = False
    samples: int | None = None
    capabilities: str = "all"
    images: bool = True
    max_length: int = 8192
    too_long: str = "refuse"
    validation: int = 64
    validations: int = 5
    save_every: int = 20
    cache: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise unknown(name, getattr(self, name), choices)
        if self.uses_muon and self.method == "full":
            raise InputError("Muon trains an adapter's matrices only. Use optimizer=adamw with method=full.")
        limits = {"learning_rate": (0, 1), "warmup": (0, 1), "weight_decay": (0, 1), "rank": (1, 1024)}
        limits |= {"epochs": (1, 1000), "validation": (0, 10**6), "validations": (1, 1000), "seed": (0, 2**32 - 1)}
        limits |= dict.fromkeys(("batch_size", "tokens_per_pass", "max_length", "save_every"), (1, 10**6))
        for name, (low, high) in limits.items():
            check_range(name, getattr(self, name), low, high)
        if self.samples is not None and self.samples < 1:
            raise InputError("samples must be at least 1. Leave it out to train on them all.")
        for name in self.chosen_capabilities or ():
            if name.upper() not in CAPABILITIES and name not in (ACTION, GENERAL):
                raise unknown("capability", name, ["all", *CAPABILITIES, ACTION, GENERAL])

    @property
    def uses_muon(self) -> bool:
        return self.optimizer == "muon" or (self.optimizer == "auto" and self.method == "lora")

    @property
    def chosen_capabilities(self) -> list[str] | None:
        """In lower case, or None for all."""
        names = self.capabilities.lower().replace(",", "+").split("+")
        return None if names == ["all"] else names

    def learning_rate_at(self, step: int, steps: int) -> float:
        """A linear warm-up and then half a cosine. `step` counts from 0, and no step is wasted at a rate of 0."""
        warm = math.ceil(self.warmup * steps)
        share = (step + 1) / warm if step < warm else (1 + math.cos(math.pi * (step - warm) / (steps - warm))) / 2
        return self.learning_rate * share


PRESETS: dict[str, dict[str, Any]] = {
    "cpu": {"model.enlarge_images": False},
    "published": {
        "method": "full",
        "learning_rate": 5e-6,
        "weight_decay": 0.05,
        "batch_size": 128,
        "tokens_per_pass": 4096,
        "gradient_checkpointing": True,
        "max_length": 32768,
        "validation": 512,
        "validations": 20,
        "save_every": 200,
    },
}
