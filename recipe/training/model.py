"""The model that is being trained: from samples to packs, and from a pack to its loss."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from tablehand.agent.models.local import hf_device
from tablehand.agent.models.local.hf_encoder import FAMILIES, Encoder, Pixels, Size
from tablehand.agent.models.local.hf_loading import load_checkpoint
from tablehand.errors import InputError
from tablehand.recipe.images import load_image
from tablehand.recipe.samples import Sample
from tablehand.recipe.training.adapter import base_of, ready_to_learn, weights_of_tower
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.examples import Example, encode
from tablehand.recipe.training.feature_cache import FeatureCache, Unseen
from tablehand.recipe.training.packing import Pack, padded_packs, tree_packs
from tablehand.recipe.training.pass_size import default_tokens_per_pass
from tablehand.recipe.training.tree_attention import Tree, use_tree_attention
from tablehand.storage.files import fingerprint

# A pack's images after all that needs no model: each one's pixels, or what the cache made of it.
ReadImages = dict[Path, Pixels | Tensor | Unseen]


class TrainableModel(nn.Module):
    """A checkpoint, ready to learn. One `to_shard` it stays as stored, on the host, until `shard` moves it."""

    def __init__(self, config: TrainConfig, device: torch.device, cache: Path | None, to_shard: bool = False) -> None:
        super().__init__()
        base = config.model
        self._config, self.precision = config, hf_device.choose_dtype(base.dtype, device)
        if self.precision == torch.float16:
            raise InputError("Training in float16 overflows. Use model.dtype=bfloat16 or float32.")
        # A small step is lost in bfloat16, so weights that learn are kept in float32. peft sees to that for an adapter.
        stored: torch.dtype | None = self.precision
        if config.method == "full":
            stored = None if to_shard else torch.float32
        place = torch.device("cpu") if to_shard else device
        self.processor, loaded, self.weights = load_checkpoint(
            base.name, base.revision, place, stored, base.trust_remote_code, merge=config.method == "full"
        )
        model = base_of(loaded)
        self.family = model.config.model_type
        if self.family not in FAMILIES:
            raise InputError(f"{base.name} is of the type {self.family}. These train: {', '.join(FAMILIES)}.")
        self.image_settings = base.image_settings(self.family)
        self._encoder = Encoder(self.processor, model.config, **self.image_settings)
        self._stops = self._encoder.stops(model)
        self.max_length = min(config.max_length, model.config.get_text_config().max_position_embeddings)

        is_accelerated = hf_device.wants_batches(device)
        self._pads = is_accelerated and not hf_device.runs_flash_attention(device, self.precision)
        # cuDNN's attention makes a new plan for each shape, and hardly two batches have the same.
        torch.backends.cuda.enable_cudnn_sdp(False)
        if not self._pads:
            use_tree_attention(model)
        tower_weights = weights_of_tower(loaded, self.weights)
        self.model = ready_to_learn(loaded, self.weights, config)
        if config.gradient_checkpointing:
            model.activation_checkpointing_enable({"use_reentrant": False})
            # Only the reentrant kind needs these, and they would send a backward pass through a frozen tower.
            model.disable_input_require_grads()
        self._scored = _scored
        if config.compile:
            # Layer by layer, since they are alike and so are compiled only once.
            for layer in model.get_decoder().layers:
                layer.compile(dynamic=True)
            self._scored = torch.compile(_scored, dynamic=True)
        self._tokens_per_pass = config.tokens_per_pass or default_tokens_per_pass(model, config, device, to_shard)

        self._cache = None
        if self._encoder.is_smol and not config.train_vision and (cache or not is_accelerated):
            version = fingerprint([tower_weights, str(stored), str(self.precision), device.type, self.image_settings])
            self._cache = FeatureCache(
                self._encoder.pixels, partial(self._encoder.tower, model), cache and cache / version
            )
        self.train()

    def example(self, sample: Sample, size_of: Callable[[Path], Size]) -> Example:
        sample = sample if self._config.images else sample.without_images()
        return encode(sample, self._encoder, self._stops, base_of(self.model).config.image_token_id, size_of)

    def packs(self, examples: Iterable[Example]) -> Iterator[Pack]:
        model = base_of(self.model)
        positioned = ((example, self._encoder.positions(model, example.tokens, example.sizes)) for example in examples)
        if self._pads:
            return padded_packs(positioned, self._tokens_per_pass, padding=self._stops[0])
        return tree_packs(positioned, self._tokens_per_pass)

    def read_images(self, pack: Pack) -> ReadImages:
        read = self._cache.read if self._cache else self._pixels
        return {path: read(load_image(path)) for path in dict.fromkeys(pack.images)}

    def _pixels(self, image: Image.Image) -> Pixels:
        pixels = self._encoder.pixels(image)
        return {"pixel_values": pixels["pixel_values"][0].to(self.precision)} if self._encoder.is_smol else pixels

    def _image_inputs(self, pack: Pack, images: ReadImages) -> dict[str, Any]:
        """The model's arguments for a pack's images. SmolVLM's tower sees each once, however many examples have it."""
        model = base_of(self.model)
        distinct: list[Any] = list(images.values())
        if self._cache:
            distinct = list(map(self._cache.features, distinct))
        elif self._encoder.is_smol:
            distinct = self._encoder.towers(model, [pixels["pixel_values"] for pixels in distinct], together=True)
        by_path = dict(zip(images, distinct, strict=True))
        return self._encoder.joined(model, [by_path[path] for path in pack.images])

    def image_weights(self) -> list[Tensor]:
        """The weights that learn from images alone: the tower's and the connector's."""
        model = base_of(self.model)
        parts = (part for part in model.model.children() if part is not model.get_decoder())
        return [weight for part in parts for weight in part.parameters() if weight.requires_grad]

    def forward(self, pack: Pack, images: ReadImages) -> tuple[Tensor, Tensor]:
        """The loss of each of the pack's labels, and whether it was the model's first choice."""
        model = base_of(self.model)
        # A copy to a GPU waits for the work that is under way there, so these come first.
        labels = torch.tensor(pack.labels, device=model.device)
        inputs: dict[str, Any] = {
            "input_ids": pack.input_ids.to(model.device),
            "position_ids": pack.position_ids.to(model.device),
            "logits_to_keep": pack.labelled.to(model.device),
        }
        if pack.branches:
            inputs["tree"] = Tree(pack.branches, model.device)
        with torch.autocast(model.device.type, torch.bfloat16, enabled=self.precision == torch.bfloat16):
            logits = model(**inputs, **self._image_inputs(pack, images), use_cache=False).logits.flatten(0, -2)
        return self._scored(logits, labels)


def _scored(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    return nn.functional.cross_entropy(logits.float(), labels, reduction="none"), logits.argmax(dim=-1) == labels
