"""Segment Anything (Kirillov et al., 2023), run on a picture of any shape and at less than its usual size."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import SamModel

from tablehand.perception.gr3d.table.proposals import Prompter
from tablehand.projection import Floats

# The model was trained on 4,096 patches, padding included. These take a quarter of the time.
_PATCHES, _MOST_ZOOM = 1700, 2.0
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH = 4
Colour = tuple[float, float, float]


def whole_model(model_class: Any, source: str, **options: Any) -> Any:
    """The model with all its weights. transformers would go on with random values in the place of missing ones."""
    model, report = model_class.from_pretrained(
        source, dtype=torch.float32, output_loading_info=True, use_kernels=False, **options
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    return model.eval()


def normalised(image: Image.Image, mean: Colour = _MEAN, deviation: Colour = _DEVIATION) -> torch.Tensor:
    """A batch of one image, as a network takes it. The defaults are ImageNet's."""
    return torch.tensor((np.asarray(image) / 255 - mean) / deviation, dtype=torch.float32).permute(2, 0, 1)[None]


class Sam:
    """The model of that ID or folder, on the CPU."""

    def __init__(self, source: str) -> None:
        model = whole_model(SamModel, source)
        self._model, self._encoder = model, model.vision_encoder
        self._patch, self._side = model.config.vision_config.patch_size, self._encoder.pos_embed.shape[1]
        attentions = (layer.attn for layer in self._encoder.layers if not layer.window_size)
        self._offsets = [(attention, attention.rel_pos_h.data, attention.rel_pos_w.data) for attention in attentions]

    @torch.inference_mode()
    def prompter(self, image: Image.Image) -> Prompter:
        """Encodes the image, which is the costly part, once for any number of prompts."""
        size = np.array(image.size) / self._patch
        zoom = min(_MOST_ZOOM, (_PATCHES / size.prod()) ** 0.5, self._side / size.max())
        columns, rows = np.maximum(np.rint(zoom * size), 1).astype(int).tolist()
        embedding = self._embedding(image.resize((columns * self._patch, rows * self._patch)))
        centres = torch.meshgrid(torch.arange(columns) + 0.5, torch.arange(rows) + 0.5, indexing="xy")
        places = self._model.shared_image_embedding(torch.stack(centres, -1)[None] / self._side).permute(0, 3, 1, 2)
        to_canvas = np.array([columns, rows]) / size

        @torch.inference_mode()
        def masks(pixels: Floats) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
            corners = torch.tensor((pixels.reshape(len(pixels), -1, 2) + 0.5) * to_canvas - 0.5, dtype=torch.float32)
            if is_box := pixels.shape[1] == 4:
                prompts, blank = self._model.prompt_encoder(None, None, corners.reshape(1, -1, 4), None)
            else:
                prompts, blank = self._model.prompt_encoder(corners[None], torch.ones(1, len(pixels), 1), None, None)
            blank = blank[..., :rows, :columns]
            outputs = [
                self._model.mask_decoder(embedding, places, few, blank, not is_box) for few in prompts.split(_BATCH, 1)
            ]
            logits, scores = (torch.cat(batches, 1).flatten(0, 2).numpy() for batches in zip(*outputs, strict=True))
            return logits, scores

        return masks

    def _embedding(self, image: Image.Image) -> torch.Tensor:
        """The encoder's steps, with the image in the top left corner of the usual square, and no padding round it."""
        hidden = self._encoder.patch_embed.projection(normalised(image)).permute(0, 2, 3, 1)
        _, rows, columns, _ = hidden.shape
        hidden = hidden + self._encoder.pos_embed[:, :rows, :columns]
        for attention, down, across in self._offsets:
            # Left whole, each table of relative positions would be squeezed to the image's side.
            attention.rel_pos_h.data = down[self._side - rows : self._side + rows - 1]
            attention.rel_pos_w.data = across[self._side - columns : self._side + columns - 1]
        for layer in self._encoder.layers:
            hidden = layer(hidden)
        return torch.as_tensor(self._encoder.neck(hidden))
