"""The model that is being trained: which of its weights learn, and its loss on a pack."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer
from PIL import Image
from torch import Tensor, nn

from tablehand.agent.models.hf_device import choose_dtype
from tablehand.agent.models.hf_encoder import FAMILIES, SMOL_FAMILIES, Encoder, Size
from tablehand.agent.models.hf_loading import load_checkpoint
from tablehand.agent.models.training_record import image_settings
from tablehand.errors import InputError
from tablehand.files import fingerprint
from tablehand.recipe.images import load_image
from tablehand.recipe.samples import Sample
from tablehand.recipe.training.examples import Example, encode
from tablehand.recipe.training.feature_cache import FeatureCache
from tablehand.recipe.training.packing import Pack, pack
from tablehand.recipe.training.settings import Settings
from tablehand.recipe.training.tree_attention import Tree, use_tree_attention

_SMOL_CONNECTOR = "modality_projection.proj"
_TOWERS = ("model.vision_model.", "model.vision_tower.", "model.visual.")


@dataclass(frozen=True)
class Base:
    """The model to start from, with the settings of HfModel."""

    name: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    revision: str | None = None
    device: str = "auto"
    dtype: str = "auto"
    image_splitting: bool | None = None
    trust_remote_code: bool = False
    enlarge_images: bool | None = None
    max_image_size: int | None = None


class Learner(nn.Module):
    def __init__(self, base: Base, settings: Settings, device: torch.device, cache: Path | None) -> None:
        super().__init__()
        self._settings, self.precision = settings, choose_dtype(base.dtype, device)
        if self.precision == torch.float16:
            raise InputError("Training in float16 overflows. Use model.dtype=bfloat16 or float32.")
        self.image_settings = image_settings(base.name, base.image_splitting, base.enlarge_images, base.max_image_size)
        # A small step is lost in bf16, so weights that learn are kept in fp32. peft sees to that for an adapter.
        stored = self.precision if settings.method == "lora" else torch.float32
        self.processor, loaded, self.weights = load_checkpoint(
            base.name, base.revision, device, stored, base.trust_remote_code, merge=settings.method != "lora"
        )
        model: Any = loaded.get_base_model() if isinstance(loaded, PeftModel) else loaded
        if model.config.model_type not in FAMILIES:
            raise InputError(
                f"{base.name} is of the type {model.config.model_type}. These train: {', '.join(FAMILIES)}."
            )
        self._encoder = Encoder(self.processor, model.config, **self.image_settings)
        self._stops = self._encoder.stops(model)
        self.max_length = min(settings.max_length, model.config.get_text_config().max_position_embeddings)
        use_tree_attention(model)
        if settings.gradient_checkpointing:
            model.activation_checkpointing_enable({"use_reentrant": False})
        self.model: Any
        tower_weights = self.weights
        if isinstance(loaded, PeftModel):
            self.model, adapts_tower = loaded, _go_on_with(loaded, base.name, settings)
            tower_weights = self.weights if adapts_tower else self.weights.partition(" + ")[0]
        elif settings.method == "lora":
            self.model = _with_lora(model, base, self.weights, settings)
        else:
            self.model = _unfrozen(model, settings)
        for layer in self.model.modules():
            # peft would copy each input to the adapter's fp32, only for autocast to copy it back.
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False
        self._tower: Callable[[Image.Image], Tensor] = partial(self._encoder.tower, model)
        if not settings.train_vision:
            version = fingerprint([tower_weights, str(stored), str(self.precision), device.type, self.image_settings])
            self._tower = FeatureCache(self._tower, cache and cache / version)
        self.train()

    @property
    def _inner(self) -> Any:
        """The transformers model, with any adapter inside it."""
        return self.model.get_base_model() if self._settings.method == "lora" else self.model

    def example(self, sample: Sample, size_of: Callable[[Path], Size]) -> Example:
        return encode(sample if self._settings.images else sample.without_images(), self._encoder, self._stops, size_of)

    def packs(self, examples: Iterable[Example]) -> Iterator[Pack]:
        def positions(example: Example) -> Tensor:
            return self._encoder.positions(self._inner, example.tokens, example.sizes)

        image_token = self._inner.config.image_token_id
        return pack(examples, self._settings.tokens_per_pass, self._encoder, image_token, positions)

    def forward(self, packed: Pack) -> tuple[Tensor, Tensor]:
        """The loss of each answer token, and whether it was the model's first choice."""
        model = self._inner
        nodes, wanted, _ = torch.tensor(packed.targets, device=model.device).T
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            scores = model(
                input_ids=torch.tensor([packed.tokens], device=model.device),
                tree=Tree(packed.branches, model.device),
                position_ids=packed.positions.to(model.device),
                logits_to_keep=nodes,
                use_cache=False,
                **self._encoder.image_inputs(model, list(map(load_image, packed.images)), self._tower),
            ).logits[0]
        return nn.functional.cross_entropy(scores.float(), wanted, reduction="none"), scores.argmax(dim=-1) == wanted


def _is_in_tower(name: str) -> bool:
    """The connector is not, though Qwen keeps its own, the merger, there."""
    return name.startswith(_TOWERS) and "merger" not in name


def _learns(name: str, settings: Settings) -> bool:
    return settings.train_vision or not _is_in_tower(name)


def _unfrozen(model: Any, settings: Settings) -> Any:
    for name, weight in model.named_parameters():
        weight.requires_grad_(_learns(name, settings))
    return model


def _go_on_with(adapted: Any, name: str, settings: Settings) -> bool:
    """An adapter learns on in its own shape. Returns whether it has a part in the vision tower."""
    config = adapted.peft_config["default"]
    if not isinstance(config, LoraConfig):
        raise InputError(f"{name} is an adapter, but not LoRA. Use method=full, or its base model.")
    if config.r != settings.rank:
        raise InputError(f"{name} is an adapter of rank {config.r}, and training goes on with it. Set rank={config.r}.")
    own = {key: weight for key, weight in adapted.get_base_model().named_parameters() if weight.requires_grad}
    tower = [weight for key, weight in own.items() if _is_in_tower(key)]
    if settings.train_vision and not tower:
        raise InputError(f"{name} is an adapter with no part in the vision tower. Use method=full, or its base model.")
    for weight in tower:
        weight.requires_grad_(settings.train_vision)
    return bool(tower)


def _with_lora(model: Any, base: Base, weights: str, settings: Settings) -> Any:
    layers = [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear) and module is not model.get_output_embeddings() and _learns(name, settings)
    ]
    torch.manual_seed(settings.seed)
    # All that SmolVLM sees passes through one wide layer, whose outputs are some 30 times the size of a word's.
    ranks, scales = {_SMOL_CONNECTOR: 4 * settings.rank}, {_SMOL_CONNECTOR: 32 * settings.rank}
    if model.config.model_type not in SMOL_FAMILIES:
        ranks = scales = {}
    lora = LoraConfig(
        r=settings.rank, lora_alpha=2 * settings.rank, target_modules=layers, rank_pattern=ranks, alpha_pattern=scales
    )
    adapted = get_peft_model(model, lora)
    # The adapter must find this very model from any working folder, and after the Hub's has changed.
    config, folder = adapted.peft_config["default"], Path(base.name).expanduser()
    config.base_model_name_or_path = str(folder.resolve()) if folder.is_dir() else base.name
    config.revision = None if folder.is_dir() else weights.partition("@")[2] or base.revision
    return adapted
