"""What a frozen vision tower made of each image, kept on disk."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from tablehand.agent.models.hf_encoder import image_key

_SPARE_BYTES = 5 * 2**30


class FeatureCache:
    """A tower that keeps its outputs in any `folder`. It rounds them alike without one, so it changes no weight."""

    def __init__(self, tower: Callable[[Image.Image], Tensor], folder: Path | None) -> None:
        self._tower, self._folder = tower, folder

    def __call__(self, image: Image.Image) -> Tensor:
        key = image_key(image)
        path = self._folder and self._folder / key[:2] / f"{key}.safetensors"
        if path:
            with suppress(OSError, SafetensorError):
                return load(path.read_bytes())["features"]
        with torch.no_grad():
            features = self._tower(image)
        features = features.to(torch.float16) if features.dtype == torch.float32 else features
        # A cache that cannot be written only costs time.
        with suppress(OSError):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                if shutil.disk_usage(path.parent).free > _SPARE_BYTES:
                    # Other processes may be writing the same image.
                    partial = path.with_suffix(f".{os.getpid()}")
                    partial.write_bytes(save({"features": features.cpu().contiguous()}))
                    partial.replace(path)
        return features
