"""Which of a model's weights learn: all of them or a LoRA adapter's, with or without the vision tower."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners.lora import LoraLayer
from peft.tuners.tuners_utils import cast_adapter_dtype
from torch import nn

from tablehand.agent.models.local.hf_encoder import SMOL_FAMILIES
from tablehand.errors import InputError
from tablehand.recipe.training.config import TrainConfig

_SMOL_CONNECTOR = "modality_projection.proj"
_TOWERS = ("model.vision_model.", "model.vision_tower.", "model.visual.")
# Whether the layer or weight of this name learns.
_Learns = Callable[[str], bool]


def ready_to_learn(loaded: Any, weights: str, config: TrainConfig) -> Any:
    """The model with gradients for the weights that learn alone. `weights` identifies those that were loaded."""
    learns = _learns(base_of(loaded), config)
    if config.method == "full":
        for name, weight in loaded.named_parameters():
            weight.requires_grad_(learns(name))
        return loaded
    if isinstance(loaded, PeftModel):
        _continue_adapter(loaded, config, learns)
    else:
        loaded = _with_new_adapter(loaded, weights, config, learns)
    for layer in loaded.modules():
        # peft would copy each input to the adapter's float32, only for autocast to copy it back.
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False
    return loaded


def base_of(model: Any) -> Any:
    """The transformers model, with any adapter's layers inside it."""
    return model.get_base_model() if isinstance(model, PeftModel) else model


def weights_of_tower(loaded: Any, weights: str) -> str:
    """What identifies the tower's weights: the base model's alone, under an adapter that leaves the tower be."""
    return weights.partition(" + ")[0] if isinstance(loaded, PeftModel) and not _adapts_tower(loaded) else weights


def _adapts_tower(adapted: Any) -> bool:
    return any(weight.requires_grad and _is_in_tower(name) for name, weight in base_of(adapted).named_parameters())


def _is_in_tower(name: str) -> bool:
    """Whether a weight is the vision tower's. Qwen keeps its connector, the merger, under the tower's name."""
    return name.startswith(_TOWERS) and "merger" not in name


def _learns(model: Any, config: TrainConfig) -> _Learns:
    in_tower: tuple[str, ...] = _TOWERS if config.train_vision else ()
    if config.vision_layers:
        lists = ((name, module) for name, module in model.named_modules() if isinstance(module, nn.ModuleList))
        name, layers = next((name, layers) for name, layers in lists if _is_in_tower(name))
        in_tower = tuple(f"{name}.{number}." for number in range(len(layers)))[-config.vision_layers :]
    return lambda name: not _is_in_tower(name) or name.startswith(in_tower)


def _continue_adapter(adapted: Any, config: TrainConfig, learns: _Learns) -> None:
    name, lora = config.model.name, adapted.peft_config["default"]
    if not isinstance(lora, LoraConfig):
        raise InputError(f"{name} is an adapter, but not LoRA. Use method=full, or its base model.")
    if lora.r != config.rank:
        raise InputError(f"{name} is an adapter of rank {lora.r}, and training goes on with it. Set rank={lora.r}.")
    if config.train_vision and not _adapts_tower(adapted):
        _extend_to_tower(adapted, config, learns)
    for key, weight in base_of(adapted).named_parameters():
        if not learns(key):
            weight.requires_grad_(False)


def _extend_to_tower(adapted: Any, config: TrainConfig, learns: _Learns) -> None:
    """Give the tower matrices too. They start by adding nothing, so the model is as it was."""
    model, lora = base_of(adapted), adapted.peft_config["default"]
    earlier = {name for name, module in model.named_modules() if isinstance(module, LoraLayer)}
    lora.target_modules = set(filter(_is_in_tower, _linear_layers(model, learns)))
    torch.manual_seed(config.seed)
    # peft warns that the connector's own rank applies to none of the new layers.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        adapted.base_model.inject_adapter(model, "default")
    cast_adapter_dtype(model, "default")
    lora.target_modules |= earlier


def _linear_layers(model: Any, learns: _Learns) -> list[str]:
    return [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear) and module is not model.get_output_embeddings() and learns(name)
    ]


def _with_new_adapter(model: Any, weights: str, config: TrainConfig, learns: _Learns) -> Any:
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
