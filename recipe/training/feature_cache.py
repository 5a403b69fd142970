"""What a frozen vision tower made of each image, kept on disk."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from tablehand.agent.models.local.hf_encoder import Pixels, image_key

_SPARE_BYTES = 5 * 2**30


class Unseen(NamedTuple):
    """An image that the tower has still to see, and where its features are to be kept."""

    pixels: Pixels
    path: Path | None


class FeatureCache:
    """A tower that keeps its outputs in any `folder`. It rounds them alike without one, so it changes no weight."""

    def __init__(
        self, pixels: Callable[[Image.Image], Pixels], tower: Callable[[Pixels], Tensor], folder: Path | None
    ) -> None:
        self._pixels, self._tower, self._folder = pixels, tower, folder

    def read(self, image: Image.Image) -> Tensor | Unseen:
        """Do now what needs no model."""
        path = self._folder and self._folder / (key := image_key(image))[:2] / f"{key}.safetensors"
        return Unseen(self._pixels(image), path) if (known := _stored(path)) is None else known

    def features(self, image: Tensor | Unseen) -> Tensor:
        if isinstance(image, Tensor):
            return image
        pixels, path = image
        # A pass may have had the same image since it was read.
        if (known := _stored(path)) is not None:
            return known
        with torch.no_grad():
            features = self._tower(pixels)
        features = features.to(torch.float16) if features.dtype == torch.float32 else features
        # A cache that cannot be written only costs time.
        with suppress(OSError):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                if shutil.disk_usage(path.parent).free > _SPARE_BYTES:
                    # Other processes may be writing the same image.
                    unfinished = path.with_suffix(f".{os.getpid()}")
                    unfinished.write_bytes(save({"features": features.cpu().contiguous()}))
                    unfinished.replace(path)
        return features


def _stored(path: Path | None) -> Tensor | None:
    with suppress(OSError, SafetensorError):
        return load(path.read_bytes())["features"] if path else None
    return None
