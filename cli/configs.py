"""The Hydra configs: every setting, its type and its default."""

from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING

from tablehand.agent.models.training_record import TUNED
from tablehand.prompts import PROMPTS
from tablehand.recipe.data.rules import Rules
from tablehand.recipe.training import settings as training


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
    image_splitting: bool | None = None
    enlarge_images: bool | None = None
    max_image_size: int | None = None
    trust_remote_code: bool = False
    batch_size: int = 24


@dataclass
class TunedConfig(HfConfig):
    name: str = TUNED
    # Its longest replies take about 320.
    max_tokens: int = 384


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
class ScriptConfig(ModelConfig):
    _target_: str = MISSING
    batch_size: int = 1


SCRIPTS = {
    name: f"tablehand.agent.scripts.{name}_policy"
    for name in ("expert", "random", "guess", "exhaustive", "central", "copy")
}


@dataclass
class PromptConfig:
    name: str = MISSING
    template: str | None = None
    ask_first: bool = False


@dataclass
class CommonConfig:
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"model": "tuned"}, {"prompt": "op"}])
    model: Any = MISSING
    prompt: PromptConfig = MISSING
    n_shots: int = 4
    control: str = "none"
    perception: str = "state"
    views: int = 4
    noise: float = 0.0
    marks: str | None = None
    resolution: int = 500
    wrist_view: bool = False
    earlier_images: int = 0
    example_images: bool = False
    images: bool = True
    chat_history: bool = False
    actions_per_turn: int | None = None
    suite: str = "spatial"
    original: str | None = None
    viewpoint: str = "original"
    rules: str | None = None
    max_steps: int = 15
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
    instruction: str | None = None
    judge: bool = False
    plans: int | None = None
    window: bool = False
    workers: int | None = 1


@dataclass
class EvalConfig(CommonConfig):
    episodes: int = 48
    task: str | None = None
    indexes: str | None = None
    shards: int = 1
    shard: int | None = None


def _thawed(frozen: type) -> Any:
    """The same fields and defaults, in a class whose instances Hydra may change."""
    return make_dataclass(frozen.__name__, [(each.name, each.type, each.default) for each in fields(frozen)])


_Selection, _Training = _thawed(Rules), _thawed(training.Settings)


@dataclass
class DataConfig:
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"model": "hf"}, {"prompt": "op"}])
    samples: int | None = None
    split: str = "train"
    seed: int = 0
    scenes: str | None = None
    image_size: int | None = None
    depth: bool = False
    selection: _Selection = field(default_factory=_Selection)  # type: ignore[valid-type]
    weights: dict[str, float] = field(default_factory=dict)
    reasoning: str = "none"
    model: Any = MISSING
    actions: float = 0.0
    recoveries: float = 0.3
    rewordings: float = 0.0
    replies: str = "full"
    bare: bool = False
    lessons: dict[str, float] = field(default_factory=dict)
    tasks: dict[str, float] = field(default_factory=dict)
    suite: str = "spatial"
    viewpoint: str = "original"
    rules: str | None = None
    prompt: PromptConfig = MISSING
    n_shots: int = 0
    workers: int | None = None
    out: str | None = None


@dataclass
class TrainConfig(_Training):  # type: ignore[misc, valid-type]
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"model": "hf"}])
    data: str = MISSING
    model: Any = MISSING
    preset: str = "cpu"
    qa: str | None = None
    circular: bool = False
    out: str | None = None


@dataclass
class QaConfig:
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"model": "hf"}])
    data: str = MISSING
    model: Any = MISSING
    samples: int | None = None
    images: bool = True
    circular: bool = False
    perception: str = "none"
    marks: str | None = None
    views: int | None = None
    seed: int = 0
    out: str | None = None


@dataclass
class SceneConfig:
    defaults: list[Any] = field(default_factory=lambda: ["_self_", {"model": "hf"}])
    capture: str = MISSING
    frames: str | None = None
    depth_unit: str = "auto"
    known_height: float | None = None
    known_at: str | None = None
    segmenter: str = "auto"
    marks: str = "ids"
    question: str | None = None
    model: Any = MISSING
    seed: int = 0
    out: str | None = None


@dataclass
class ExportConfig:
    out: str | None = None


@dataclass
class CompareConfig:
    tasks: str = "all"
    out: str | None = None


@dataclass
class VideoConfig:
    episode: str | None = None
    size: str | None = None
    camera: str = "front"
    caption: str = "action"
    columns: int | None = None
    speed: float = 1.0
    fps: int | None = None
    frames: int = 5
    workers: int | None = None
    out: str | None = None


COMMAND_CONFIGS = {
    "run": RunConfig,
    "eval": EvalConfig,
    "prompt": RunConfig,
    "compare": CompareConfig,
    "video": VideoConfig,
    "data": DataConfig,
    "train": TrainConfig,
    "qa": QaConfig,
    "scene": SceneConfig,
    "export": ExportConfig,
}
GROUPS: dict[str, dict[str, object]] = {
    "model": {
        "tuned": TunedConfig,
        "hf": HfConfig,
        "sensenova": SenseNovaConfig,
        "openai": OpenAIConfig,
        **{name: ScriptConfig(_target_=target) for name, target in SCRIPTS.items()},
        "custom": CustomConfig,
    },
    "prompt": {name: PromptConfig(name) for name in PROMPTS},
}
# Their values are taken as typed, so that a path with a space, a comma or an equals sign needs no inner quotes.
TEXT_KEYS = frozenset(
    {"out", "scene", "instruction", "prompt.template", "model.name", "model.base_url", "model.revision"}
    | {"scenes", "data", "qa", "cache", "capabilities", "suite", "indexes", "original"}
    | {"capture", "frames", "known_at", "segmenter", "question"}
)


def default_model(command: str) -> str:
    groups = getattr(COMMAND_CONFIGS[command](), "defaults", ())
    return next((each["model"] for each in groups if isinstance(each, dict) and "model" in each), "")


def register() -> None:
    store = ConfigStore.instance()
    for command, config in COMMAND_CONFIGS.items():
        store.store(f"tablehand_{command}", config)
    for group, options in GROUPS.items():
        for name, option in options.items():
            store.store(name, option, group=group)
