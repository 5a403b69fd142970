"""The Hydra configs: every setting, its type and its default."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from tablehand.prompts.prompter import PROMPTS


@dataclass
class ModelConfig:
    """These belong to the loop. A back end's other keys go to its constructor."""

    temperature: float = 0.0
    max_tokens: int = 1024
    batch_size: int = 8
    constrained: bool = False


@dataclass
class HfConfig(ModelConfig):
    _target_: str = "tablehand.agent.models.hf.HfModel"
    name: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    revision: str | None = None
    device: str = "auto"
    dtype: str = "auto"
    image_splitting: bool = False
    trust_remote_code: bool = False
    batch_size: int = 24


@dataclass
class SenseNovaConfig(HfConfig):
    name: str = "sensenova/SenseNova-SI-1.1-Qwen3-VL-8B"


@dataclass
class OpenAIConfig(ModelConfig):
    _target_: str = "tablehand.agent.models.openai_chat.OpenAIModel"
    base_url: str = MISSING
    name: str = MISSING
    timeout: float = 300.0
    retries: int = 5
    requests_per_minute: float | None = None
    max_tokens: int = 2048
    batch_size: int = 16


@dataclass
class CustomConfig(ModelConfig):
    _target_: str = MISSING


@dataclass
class ExpertConfig(ModelConfig):
    _target_: str = "tablehand.agent.policy.ExpertPolicy"
    batch_size: int = 1


@dataclass
class PromptConfig:
    name: str = MISSING
    template: str | None = None


@dataclass
class CommonConfig:
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"model": "hf"}, {"prompt": "op"}])
    model: Any = MISSING
    prompt: PromptConfig = MISSING
    n_shots: int = 4
    suite: str = "spatial"
    split: str = "test"
    seed: int = 0
    video: str = "all"
    workers: int | None = None
    out: str | None = None


@dataclass
class RunConfig(CommonConfig):
    task: str | None = None
    episode: int | None = None
    scene: str | None = None
    workers: int | None = 1


@dataclass
class EvalConfig(CommonConfig):
    episodes: int = 48
    shards: int = 1
    shard: int | None = None


COMMAND_CONFIGS = {"run": RunConfig, "eval": EvalConfig, "prompt": RunConfig}
GROUPS: dict[str, dict[str, object]] = {
    "model": {
        "hf": HfConfig,
        "sensenova": SenseNovaConfig,
        "openai": OpenAIConfig,
        "expert": ExpertConfig,
        "custom": CustomConfig,
    },
    "prompt": {name: PromptConfig(name) for name in PROMPTS},
}
# Their values are taken as typed, so that a path with a space, a comma or an equals sign needs no inner quotes.
TEXT_KEYS = frozenset({"out", "scene", "prompt.template", "model.name", "model.base_url", "model.revision"})


def register() -> None:
    store = ConfigStore.instance()
    for command, config in COMMAND_CONFIGS.items():
        store.store(f"tablehand_{command}", config)
    for group, options in GROUPS.items():
        for name, option in options.items():
            store.store(name, option, group=group)
