"""OWL-ViT (Minderer et al., 2022), which draws a box round each thing that it knows by name.

The names only help to group pixels. None of them reaches the description.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoTokenizer, OwlViTForObjectDetection

from tablehand.perception.gr3d.masks import Detection, Kind, enlarged
from tablehand.perception.gr3d.sam import normalised, whole_model
from tablehand.perception.gr3d.table.proposals import Prompter
from tablehand.perception.gr3d.view import Mask
from tablehand.projection import Floats

IN_ROOMS: dict[Kind | None, str] = {
    "seat": "chair, wooden chair, back of a chair, armchair, office chair, stool, sofa",
    "furniture": "bed, table, desk, coffee table, side table, bench, chest of drawers, nightstand, wardrobe, "
    "bookcase, refrigerator, stove, washing machine, toilet, bathtub, piano",
    "fitting": "cabinet, shelf, sink, radiator",
    "thing": "television, computer monitor, laptop, keyboard, printer, microwave, lamp, houseplant, trash can, box, "
    "basket, bag, backpack, suitcase, bottle, cup, bowl, can, vase, book, toy, drill, kettle, person, "
    "guitar, bicycle, fan, loudspeaker, computer case",
    # Without names of their own, these would pass for cabinets and screens.
    None: "door, window, curtain, picture frame, poster, mirror, whiteboard, rug, pillow",
}
# Things that are made of parts. The others can hold a second object, and must not pass for them.
ON_TABLES: dict[Kind | None, str] = {
    "thing": "drill, bottle, jar, kettle, hammer, screwdriver, scissors, pliers",
    None: "bowl, cup, basket",
}
_MEAN, _DEVIATION = (0.4815, 0.4578, 0.4082), (0.2686, 0.2613, 0.2758)
_SAME_BOX, _MOST_BOXES = 0.6, 40


class Detector:
    """The model of that ID or folder, on the CPU."""

    def __init__(self, source: str) -> None:
        self._model = whole_model(OwlViTForObjectDetection, source)
        self._tokenizer, self._queries = AutoTokenizer.from_pretrained(source), dict[str, torch.Tensor]()

    @torch.inference_mode()
    def detections(
        self, names: Mapping[Kind | None, str], least_score: float, image: Image.Image, prompter: Prompter
    ) -> list[Detection]:
        """The likeliest first, and one for each place. The `prompter`, of the same image, draws their masks."""
        kinds = [kind for kind, listed in names.items() for _ in listed.split(", ")]
        grid, queries = self._features(image), self._encoded(", ".join(names.values()))
        boxes = box_corners(self._model.box_predictor(grid.flatten(1, 2), grid)[0], image)
        scores = self._model.class_predictor(grid.flatten(1, 2), queries)[0][0].sigmoid().numpy()
        low, high = boxes[:, :2], boxes[:, 2:]
        areas, best, chosen = (high - low).prod(axis=1), scores.max(axis=1), list[int]()
        while best[n := int(best.argmax())] >= least_score and len(chosen) < _MOST_BOXES:
            if kinds[scores[n].argmax()]:
                chosen.append(n)
            shared = (np.minimum(high, high[n]) - np.maximum(low, low[n])).clip(0).prod(axis=1)
            best[shared >= _SAME_BOX * (areas + areas[n] - shared)] = 0
        masks = masked(boxes[chosen], image, prompter)
        return [
            Detection(mask, scores[n].max(), kinds[scores[n].argmax()]) for n, mask in zip(chosen, masks, strict=True)
        ]

    def _encoded(self, names: str) -> torch.Tensor:
        if names not in self._queries:
            texts = [f"a photo of a {name}" for name in names.split(", ")]
            tokens = self._tokenizer(texts, padding=True, return_tensors="pt")
            self._queries[names] = self._model.owlvit.get_text_features(**tokens).pooler_output[None]
        return self._queries[names]

    def _features(self, image: Image.Image) -> Any:
        side = self._model.config.vision_config.image_size
        return self._model.image_embedder(normalised(image.resize((side, side)), _MEAN, _DEVIATION))[0]


def box_corners(predicted: torch.Tensor, image: Image.Image) -> Floats:
    """Left, top, right and bottom in pixels, from boxes' middles and sides as shares of the image."""
    middles, sides = predicted.numpy().reshape(-1, 2, 2).swapaxes(0, 1)
    return np.hstack([(middles + sign * sides / 2).clip(0, 1) * image.size for sign in (-1, 1)])


def masked(boxes: Floats, image: Image.Image, prompter: Prompter) -> list[Mask]:
    return [enlarged(logits, image.size[::-1]) for logits in prompter(boxes)[0]] if len(boxes) else []
