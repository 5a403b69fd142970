"""The model that is being trained: which of its weights learn, and its loss on a pack."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer
from peft.tuners.tuners_utils import cast_adapter_dtype
from PIL import Image
from torch import Tensor, nn

from tablehand.agent.models.local.hf_device import choose_dtype
from tablehand.agent.models.local.hf_encoder import FAMILIES, SMOL_FAMILIES, Encoder, Pixels, Size
from tablehand.agent.models.local.hf_loading import load_checkpoint
from tablehand.errors import InputError
from tablehand.recipe.images import load_image
from tablehand.recipe.samples import Sample
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.examples import Example, encode
from tablehand.recipe.training.feature_cache import FeatureCache, Unseen
from tablehand.recipe.training.packing import Pack, pack
from tablehand.recipe.training.tree_attention import tree_of, use_tree_attention
from tablehand.storage.files import fingerprint

_SMOL_CONNECTOR = "modality_projection.proj"
_TOWERS = ("model.vision_model.", "model.vision_tower.", "model.visual.")
# An image after all that needs no model: its pixels, or what the cache made of it.
ReadImage = Pixels | Tensor | Unseen


class TrainableModel(nn.Module):
    """One that is `to_shard` stays on the host, and in its file's precision, until `shard` moves it."""

    def __init__(self, config: TrainConfig, device: torch.device, cache: Path | None, to_shard: bool = False) -> None:
        super().__init__()
        base = config.model
        self._config, self.precision = config, choose_dtype(base.dtype, device)
        if self.precision == torch.float16:
            raise InputError("Training in float16 overflows. Use model.dtype=bfloat16 or float32.")
        # A small step is lost in bf16, so weights that learn are kept in fp32. peft sees to that for an adapter.
        stored = self.precision if config.method == "lora" else None if to_shard else torch.float32
        place = torch.device("cpu") if to_shard else device
        self.processor, loaded, self.weights = load_checkpoint(
            base.name, base.revision, place, stored, base.trust_remote_code, merge=config.method != "lora"
        )
        model: Any = loaded.get_base_model() if isinstance(loaded, PeftModel) else loaded
        if (family := model.config.model_type) not in FAMILIES:
            raise InputError(f"{base.name} is of the type {family}. These train: {', '.join(FAMILIES)}.")
        self.family, self.image_settings = family, base.image_settings(family)
        self._encoder = Encoder(self.processor, model.config, **self.image_settings)
        self._stops = self._encoder.stops(model)
        self.max_length = min(config.max_length, model.config.get_text_config().max_position_embeddings)
        use_tree_attention(model)
        if config.gradient_checkpointing:
            model.activation_checkpointing_enable({"use_reentrant": False})
        self.model: Any
        tower_weights, learns = self.weights, _learns(model, config)
        if isinstance(loaded, PeftModel):
            self.model, adapts_tower = loaded, _continue_adapter(loaded, config, learns)
            tower_weights = self.weights if adapts_tower else self.weights.partition(" + ")[0]
        elif config.method == "lora":
            self.model = _with_lora(model, self.weights, config, learns)
        else:
            self.model = model
            for name, weight in model.named_parameters():
                weight.requires_grad_(learns(name))
        for layer in self.model.modules():
            # peft would copy each input to the adapter's fp32, only for autocast to copy it back.
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False
        self._cache = None
        if self._encoder.is_smol and not config.train_vision and (cache or device.type == "cpu"):
            version = fingerprint([tower_weights, str(stored), str(self.precision), device.type, self.image_settings])
            tower = partial(self._encoder.tower, model)
            self._cache = FeatureCache(self._encoder.pixels, tower, cache and cache / version)
        self.train()

    @property
    def _inner(self) -> Any:
        """The transformers model, with any adapter inside it."""
        return self.model.get_base_model() if self._config.method == "lora" else self.model

    def example(self, sample: Sample, size_of: Callable[[Path], Size]) -> Example:
        return encode(sample if self._config.images else sample.without_images(), self._encoder, self._stops, size_of)

    def packs(self, examples: Iterable[Example]) -> Iterator[Pack]:
        def positions(example: Example) -> Tensor:
            return self._encoder.positions(self._inner, example.tokens, example.sizes)

        image_token = self._inner.config.image_token_id
        return pack(examples, self._config.tokens_per_pass, self._encoder, image_token, positions)

    def read_images(self, packed: Pack) -> list[ReadImage]:
        return [(self._cache.read if self._cache else self._pixels)(load_image(path)) for path in packed.images]

    def _pixels(self, image: Image.Image) -> Pixels:
        pixels = self._encoder.pixels(image)
        return {"pixel_values": pixels["pixel_values"][0].to(self.precision)} if self._encoder.is_smol else pixels

    def _image_inputs(self, images: Sequence[Any]) -> dict[str, Any]:
        model = self._inner
        if self._cache:
            images = list(map(self._cache.features, images))
        elif self._encoder.is_smol:
            images = self._encoder.towers(model, [each["pixel_values"] for each in images])
        return self._encoder.joined(model, images)

    def image_weights(self) -> list[Tensor]:
        """Those that learn from images alone: the tower's and the connector's."""
        parts = (part for part in self._inner.model.children() if part is not self._inner.get_decoder())
        return [weight for part in parts for weight in part.parameters() if weight.requires_grad]

    def forward(self, packed: Pack, images: Sequence[ReadImage]) -> tuple[Tensor, Tensor]:
        """The loss of each answer token, and whether it was the model's first choice."""
        model = self._inner
        nodes, wanted, _ = torch.tensor(packed.targets, device=model.device).T
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            scores = model(
                input_ids=torch.tensor([packed.tokens], device=model.device),
                tree=tree_of(packed.branches, model.device),
                position_ids=packed.positions.to(model.device),
                logits_to_keep=nodes,
                use_cache=False,
                **self._image_inputs(images),
            ).logits.squeeze(0)
        return nn.functional.cross_entropy(scores.float(), wanted, reduction="none"), scores.argmax(dim=-1) == wanted


def _is_in_tower(name: str) -> bool:
    """Whether a weight is the vision tower's. Qwen keeps its connector, the merger, under the tower's name."""
    return name.startswith(_TOWERS) and "merger" not in name


def _learns(model: Any, config: TrainConfig) -> Callable[[str], bool]:
    """A test of a layer's or a weight's name."""
    learning: tuple[str, ...] = _TOWERS if config.train_vision else ()
    if config.vision_layers:
        lists = ((name, each) for name, each in model.named_modules() if isinstance(each, nn.ModuleList))
        name, layers = next((name, each) for name, each in lists if _is_in_tower(name))
        learning = tuple(f"{name}.{number}." for number in range(len(layers)))[-config.vision_layers :]
    return lambda name: not _is_in_tower(name) or name.startswith(learning)


def _continue_adapter(adapted: Any, config: TrainConfig, learns: Callable[[str], bool]) -> bool:
    """Prepare an adapter for more training. Returns whether it adapts the vision tower."""
    name, lora = config.model.name, adapted.peft_config["default"]
    if not isinstance(lora, LoraConfig):
        raise InputError(f"{name} is an adapter, but not LoRA. Use method=full, or its base model.")
    if lora.r != config.rank:
        raise InputError(f"{name} is an adapter of rank {lora.r}, and training goes on with it. Set rank={lora.r}.")
    own = {key: weight for key, weight in adapted.get_base_model().named_parameters() if weight.requires_grad}
    tower = list(filter(_is_in_tower, own))
    if config.train_vision and not tower:
        _extend_to_tower(adapted, config, learns)
        return True
    for key in tower:
        own[key].requires_grad_(learns(key))
    return bool(tower)


def _extend_to_tower(adapted: Any, config: TrainConfig, learns: Callable[[str], bool]) -> None:
    """New matrices start by adding nothing, so the model is as it was."""
    model, lora = adapted.get_base_model(), adapted.peft_config["default"]
    own = {name for name, module in model.named_modules() if isinstance(module, LoraLayer)}
    lora.target_modules = set(filter(_is_in_tower, _linear_layers(model, learns)))
    torch.manual_seed(config.seed)
    # peft warns that the connector's own rank applies to none of the new layers.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        adapted.base_model.inject_adapter(model, "default")
    cast_adapter_dtype(model, "default")
    lora.target_modules |= own


def _linear_layers(model: Any, learns: Callable[[str], bool]) -> list[str]:
    return [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear) and module is not model.get_output_embeddings() and learns(name)
    ]


def _with_lora(model: Any, weights: str, config: TrainConfig, learns: Callable[[str], bool]) -> Any:
    layers = _linear_layers(model, learns)
    torch.manual_seed(config.seed)
    # All that SmolVLM sees passes through one wide layer, whose outputs are some 30 times the size of a word's.
    ranks, scales = {_SMOL_CONNECTOR: 4 * config.rank}, {_SMOL_CONNECTOR: 32 * config.rank}
    if model.config.model_type not in SMOL_FAMILIES:
        ranks = scales = {}
    lora = LoraConfig(
        r=config.rank, lora_alpha=2 * config.rank, target_modules=layers, rank_pattern=ranks, alpha_pattern=scales
    )
    adapted = get_peft_model(model, lora)
    # The adapter must find this very model from any working folder, and after the Hub's has changed.
    saved, folder = adapted.peft_config["default"], Path(config.model.name).expanduser()
    saved.base_model_name_or_path = str(folder.resolve()) if folder.is_dir() else config.model.name
    saved.revision = None if folder.is_dir() else weights.partition("@")[2] or config.model.revision
    return adapted
