"""DETR (Carion et al., 2020), which knows few kinds of furniture, but finds many seats that OWL-ViT misses."""

import numpy as np
import torch
from PIL import Image
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

from tablehand.perception.gr3d.detector import box_corners, masked
from tablehand.perception.gr3d.masks import Detection
from tablehand.perception.gr3d.sam import normalised, whole_model
from tablehand.perception.gr3d.table.proposals import Prompter

_SEATS, _SHORT_SIDE, _LONG_SIDE, _SURE = ("chair", "couch"), 640, 1333, 0.9
# What OWL-ViT gives a seat that it sees plainly. DETR's own scores are all near 1.
_SCORE = 0.4
# The checkpoint has timm's names for its ResNet. transformers' own ResNet needs neither timm nor torchvision.
_RESNET_NAMES = {
    r"model\.conv1": "model.embedder.embedder.convolution",
    r"model\.bn1": "model.embedder.embedder.normalization",
    **{rf"layer{n + 1}\.": f"encoder.stages.{n}.layers." for n in range(4)},
    **{rf"\.conv{n + 1}\.": f".layer.{n}.convolution." for n in range(3)},
    **{rf"\.bn{n + 1}\.": f".layer.{n}.normalization." for n in range(3)},
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}


class SeatDetector:
    """The model of that ID or folder, on the CPU."""

    def __init__(self, source: str) -> None:
        stored = {key: value for key, value in DetrConfig.get_config_dict(source)[0].items() if key != "backbone"}
        config = DetrConfig.from_dict(stored | {"backbone_config": ResNetConfig()})
        self._model = whole_model(DetrForObjectDetection, source, config=config, key_mapping=_RESNET_NAMES)
        self._labels = [self._model.config.label2id[name] for name in _SEATS]

    @torch.inference_mode()
    def detections(self, image: Image.Image, prompter: Prompter) -> list[Detection]:
        zoom = min(_SHORT_SIDE / min(image.size), _LONG_SIDE / max(image.size))
        output = self._model(normalised(image.resize((round(zoom * image.width), round(zoom * image.height)))))
        scores = output.logits[0].softmax(dim=-1)[:, self._labels].amax(dim=-1).numpy()
        (sure,) = np.nonzero(scores > _SURE)
        masks = masked(box_corners(output.pred_boxes[0], image)[sure], image, prompter)
        return [Detection(mask, _SCORE * scores[n], "seat") for n, mask in zip(sure, masks, strict=True)]
