"""The `model.*` settings, with a class for each back end."""

import hashlib
from dataclasses import fields
from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, PrivateAttr, SerializeAsAny, model_validator

from tablehand.agent.models.interface import MIN_CONSTRAINED_TOKENS, GenerateConfig, Model, Parts, Request
from tablehand.agent.models.training_record import TUNED, ImageSettings, training_record
from tablehand.config import CHOICE, Config, as_group, optional, setting
from tablehand.errors import InputError, unknown
from tablehand.runtime.user_code import construct, import_target
from tablehand.text.redaction import scrub

SCRIPTS = {
    name: f"tablehand.agent.baselines.{name}_policy"
    for name in ("expert", "random", "guess", "exhaustive", "central", "idle", "copy")
}
# Reasoning counts toward a reply's limit, and often takes tens of thousands of tokens.
SERVED_MAX_TOKENS = 32_768


class ModelConfig(Config, GenerateConfig):
    """The settings of every model. `target` is the dotted name of its class."""

    prefix = "model."
    target: str = Field(alias="_target_")
    seed: int | None = optional("of the sampling (default: seed, and none is sent to a server)", 0, 2**63 - 1)
    batch_size: int = setting(8, "requests at once", 1, 4096)
    constrained: bool = setting(False, "true holds each plan to the JSON schema")
    input_price: float | None = optional("dollars a million prompt tokens, to count the cost", 0, 1_000_000)
    cached_input_price: float | None = optional(
        "dollars a million prompt tokens that a server had cached (default: input_price)", 0, 1_000_000
    )
    output_price: float | None = optional("dollars a million tokens of reply and reasoning", 0, 1_000_000)

    @property
    def label(self) -> str:
        return scrub(str(getattr(self, "name", self.target)))

    def load(self) -> Model:
        return cast(Model, import_target(self.target, "model")(self))

    def request(self, parts: Parts, seed: int, key: str) -> Request:
        """A request with these settings. `key` gives it a seed of its own, the same whatever else is asked."""
        sampling = {field.name: getattr(self, field.name) for field in fields(GenerateConfig)}
        digest = hashlib.sha256(f"{seed if self.seed is None else self.seed}/{key}".encode()).digest()
        return Request(parts, seed=int.from_bytes(digest[:4]) >> 1, **sampling)

    def check_cap(self, max_cost: float | None) -> None:
        if max_cost is not None and not (self.input_price or self.output_price):
            raise InputError("max_cost needs model.input_price and model.output_price, in dollars a million tokens.")

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if self.constrained and self.max_tokens < MIN_CONSTRAINED_TOKENS:
            raise InputError(f"model.constrained needs a model.max_tokens of at least {MIN_CONSTRAINED_TOKENS}.")
        return self

    @model_validator(mode="after")
    def _check_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("The cost needs both model.input_price and model.output_price. One of them may be 0.")
        if self.cached_input_price is not None and self.input_price is None:
            raise InputError("model.cached_input_price needs model.input_price and model.output_price too.")
        return self


class HfConfig(ModelConfig):
    """A transformers image-text model or adapter, run here. It is chosen wherever model.name alone is given."""

    name: str = setting("HuggingFaceTB/SmolVLM-256M-Instruct", "its ID on the Hub, or its folder")
    revision: str | None = setting(None, "a branch, tag or commit on the Hub")
    device: str = setting("auto", "cpu, cuda, cuda:N or mps")
    dtype: str = setting("auto", "float32, bfloat16 or float16")
    image_splitting: bool | None = setting(
        None, "cut images into tiles (default: as trained, or for InternVL's questions)"
    )
    enlarge_images: bool | None = setting(None, "to the tower's size (default: as trained, or true)")
    max_image_size: int | None = setting(None, "in pixels (default: as trained, or no limit)", 16, 16384)
    trust_remote_code: bool = setting(False, "true runs code that comes with the model")
    _is_for_questions: bool = PrivateAttr(False)

    def for_questions(self, is_for_questions: bool = True) -> Self:
        """A copy that answers questions on users' images, where InternVL has a default of its own."""
        config = self.with_changes()
        config._is_for_questions = is_for_questions
        return config

    def tiles_by_default(self, model_type: str) -> bool:
        """Whether images are tiled as InternVL's authors tile them, which only an unchanged checkpoint's are."""
        is_open = self.image_splitting is None and not training_record(self.name)
        return self._is_for_questions and model_type == "internvl" and is_open

    def image_settings(self, model_type: str) -> dict[str, Any]:
        """The image settings that are given, or else those that the model was trained with."""
        stored = record.images_for(model_type) if (record := training_record(self.name)) else ImageSettings()
        splits = stored.image_splitting if self.image_splitting is None else self.image_splitting
        splits = splits or self.tiles_by_default(model_type)
        enlarges = splits or stored.enlarge_images if self.enlarge_images is None else self.enlarge_images
        size = self.max_image_size or stored.max_image_size
        return {"image_splitting": splits, "enlarge_images": enlarges, "max_image_size": size}

    @model_validator(mode="after")
    def _check_dtype(self) -> Self:
        if self.dtype == "int16":
            raise InputError("model.dtype=int16 is gone since 0.3.0. Leave it out, or use model.dtype=float32.")
        return self


class OpenAIConfig(ModelConfig):
    """A server that speaks one of OpenAI's APIs. Its key is $OPENAI_API_KEY."""

    max_tokens: int = setting(SERVED_MAX_TOKENS, "of one reply, with its reasoning", 1, 1_000_000)
    base_url: str = setting(..., "such as http://localhost:8000/v1")
    name: str = setting(..., "what the server calls the model")
    api: Literal["chat", "responses"] = optional("chat completions, or the Responses API", default="chat")
    timeout: float = setting(1200.0, "seconds for one request", 0.01, 86_400)
    retries: int = setting(5, "after a failure that may clear", 0, 100)
    requests_per_minute: float | None = setting(None, "the most to send", 0.1, 1_000_000)
    reasoning_effort: str | None = optional("such as low, medium or high")
    image_detail: Literal["auto", "low", "high", "original"] | None = optional("sent with each image")
    extra_body: dict[str, JsonValue] = optional("more fields of each request", default={})
    headers: dict[str, str] = optional("more HTTP headers, which are never saved", default={})
    query: dict[str, str] = optional("query parameters, such as Azure's api-version", default={})

    def load(self) -> Model:
        return cast(Model, import_target(_RESPONSES, "model")(self)) if self.api == "responses" else super().load()


class PolicyConfig(ModelConfig):
    """A model that gives low-level actions."""

    def load_agent(self) -> Any:
        return import_target(self.target, "model")(self)


class OpenPiConfig(PolicyConfig):
    """A policy server that speaks openpi's protocol, for interface=ee_delta or joints. Its key is $OPENPI_API_KEY."""

    key_variable = "OPENPI_API_KEY"
    base_url: str = setting(..., "such as ws://127.0.0.1:8000")
    name: str = setting("openpi policy", "what the run calls it")
    inputs: dict[str, str] = optional(
        "the server's name for front, wrist, state, joints, gripper or instruction; none leaves one out", default={}
    )
    output: str = setting("actions", "the server's name for the actions")
    image_size: int | None = setting(None, "scale the images to this many pixels a side", 16, 2048)
    channels_first: bool = setting(False, "true sends images as (3, height, width)")
    timeout: float = setting(300.0, "seconds for one request", 0.01, 86_400)
    retries: int = setting(5, "after a failure that may clear", 0, 100)

    def load_agent(self) -> Any:
        if not all(map(find_spec, ("openpi_client", "msgpack", "websockets"))):
            # openpi-client asks for NumPy 1, so no extra can list it. What is used of it is tested with NumPy 2.
            raise InputError(
                "model=openpi needs openpi's client. In tablehand's folder, run: "
                'pip install ".[openpi]" && pip install --no-deps openpi-client==0.1.2'
            )
        return super().load_agent()

    @model_validator(mode="after")
    def _check_unused(self) -> Self:
        for name, field in ModelConfig.model_fields.items():
            if name not in ("target", "batch_size") and getattr(self, name) != field.default:
                raise InputError(f"openpi's protocol has no place for model.{name}. Leave it out.")
        return self


class CustomConfig(ModelConfig):
    """Your own class, as model._target_=module.Class. Other model.* settings go to its constructor."""

    model_config = ConfigDict(extra="allow")

    def load(self) -> Model:
        offered = {"top_p": self.top_p, "seed": self.seed}
        return checked_model(construct(self.target, "model", self.model_extra or {}, offered))


class ScriptConfig(ModelConfig):
    """Scripts, which are no models: the expert, and the blind baselines."""


def checked_model(model: Any) -> Model:
    if not callable(getattr(model, "generate", None)):
        raise InputError(f"{type(model).__name__} has no method generate(requests). Add one.")
    return cast(Model, model)


_HF = {"_target_": "tablehand.agent.models.local.hf.HfModel", "batch_size": 24}
_OPENAI = {"_target_": "tablehand.agent.models.served.openai_chat.OpenAIModel", "batch_size": 16}
_RESPONSES = "tablehand.agent.models.served.openai_responses.ResponsesModel"
# For an agent that asks no model.
NO_MODEL = "none"
# What `model=NAME` chooses, with the defaults that it changes.
MODELS: dict[str, tuple[type[ModelConfig], dict[str, Any]]] = {
    # Its replies are brief. The longest list ten objects with their places and yaws.
    "tuned": (HfConfig, _HF | {"name": TUNED, "max_tokens": 768}),
    "hf": (HfConfig, _HF),
    "sensenova": (HfConfig, _HF | {"name": "sensenova/SenseNova-SI-1.3-Qwen3-VL-8B"}),
    "openai": (OpenAIConfig, _OPENAI),
    "openpi": (OpenPiConfig, {"_target_": "tablehand.agent.openpi.OpenPiAgent", "batch_size": 1}),
    **{name: (ScriptConfig, {"_target_": target, "batch_size": 1}) for name, target in SCRIPTS.items()},
    "custom": (CustomConfig, {}),
    NO_MODEL: (ScriptConfig, {"_target_": NO_MODEL, "batch_size": 1}),
}


def choose_model(value: object, default: str = "hf") -> ModelConfig:
    """A model's config, from a name in MODELS, from `model.*` settings, or from both."""
    if isinstance(value, ModelConfig):
        return value
    given = as_group(value)
    name = str(given.pop(CHOICE, _implied_model(given) or default))
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    if "_target_" in given:
        fitting = (choice for choice in (name, "hf", *MODELS) if MODELS[choice][1].get("_target_") == given["_target_"])
        name = next(fitting, "custom")
    kind, defaults = MODELS[name]
    try:
        return kind(**defaults | given)
    except InputError as error:
        raise InputError(str(error).replace("Unknown setting ", f"Unknown setting for model={name}: ")) from None


def _implied_model(given: dict[str, Any]) -> str | None:
    if "base_url" in given:
        return "openpi" if str(given["base_url"]).lower().startswith(("ws://", "wss://")) else "openai"
    return "hf" if "name" in given else None


def priced_model_for_questions(value: object) -> ModelConfig:
    config = choose_model(value)
    if isinstance(config, ScriptConfig):
        raise InputError("The expert and the baselines only play episodes. Choose a model.")
    if isinstance(config, PolicyConfig):
        raise InputError("A policy server only plays episodes. Choose a model that writes text.")
    if config.constrained:
        raise InputError("model.constrained holds a reply to a plan's schema, and these are questions. Leave it out.")
    # A finished config is that of a training, which is scored with the images that it learns from.
    return config.for_questions() if isinstance(config, HfConfig) and config is not value else config


def model_for_questions(value: object) -> ModelConfig:
    if (config := priced_model_for_questions(value)).input_price is not None:
        raise InputError("Only `eval`, `run` and `qa` count the cost. Leave out input_price and output_price.")
    return config


QuestionModel = Annotated[SerializeAsAny[ModelConfig], BeforeValidator(model_for_questions)]
PricedQuestionModel = Annotated[SerializeAsAny[ModelConfig], BeforeValidator(priced_model_for_questions)]
