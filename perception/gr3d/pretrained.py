"""The pretrained segmenters: Segment Anything, which is the default, and any transformers segmentation model."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tablehand.errors import InputError
from tablehand.perception.gr3d.analysis import Segmenter, Segments
from tablehand.perception.gr3d.clusters import one_object_each
from tablehand.perception.gr3d.masks import layered
from tablehand.perception.gr3d.surface import Surface
from tablehand.perception.gr3d.table.guided import Detect, guided_labels
from tablehand.perception.gr3d.view import Labels, View
from tablehand.text.escaping import one_line

DEFAULT, DETECTOR = "facebook/sam-vit-base", "google/owlvit-base-patch32"
SEAT_DETECTOR = "facebook/detr-resnet-50"


def named_segmenter(
    name: str, has_masks: bool, detector: str = DETECTOR, seat_detector: str = SEAT_DETECTOR
) -> Segmenter | None:
    """What the setting `segmenter` stands for. None leaves it to the views' masks, or else to the built-in labels."""
    if has_masks or name == "builtin":
        return None
    name = DEFAULT if name == "auto" else name
    with _explained("segmentation model", name):
        import transformers

        transformers.logging.set_verbosity_error()
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        source = _source(name)
        if transformers.AutoConfig.from_pretrained(source, trust_remote_code=False).model_type != "sam":
            return partial(_segments, transformers.pipeline("image-segmentation", source, trust_remote_code=False))
        from tablehand.perception.gr3d.detector import IN_ROOMS, ON_TABLES, Detector
        from tablehand.perception.gr3d.sam import Sam
        from tablehand.perception.gr3d.seat_detector import SeatDetector

        sam = Sam(source)
    with _explained("detector", detector):
        detect = Detector(_source(detector)).detections

    @cache
    def find_seats() -> Detect:
        """Loaded late, since a table needs no download of it."""
        with _explained("seat detector", seat_detector):
            return SeatDetector(_source(seat_detector)).detections

    def prompted(view: View, surface: Surface) -> Segments:
        """In a room, detectors prompt Segment Anything. On a table, which has things of any kind, the depth does."""
        if not surface.is_floor:
            return guided_labels(sam.prompter, view, surface, partial(detect, ON_TABLES, 0.08))
        detectors, prompter = (partial(detect, IN_ROOMS, 0.1), find_seats()), sam.prompter(view.image)
        found = [detection for find in detectors for detection in find(view.image, prompter)]
        return sorted(found, key=lambda detection: -detection.score)

    return prompted


def _source(name: str) -> str:
    return str(folder) if (folder := Path(name).expanduser()).is_dir() else name


@contextmanager
def _explained(role: str, name: str) -> Iterator[None]:
    try:
        yield
    # The libraries under transformers each have their own errors, for a damaged file or a broken connection.
    except Exception as error:
        raise InputError(
            f"Cannot load the {role} {one_line(name, 200)}: {one_line(str(error), 300)}\n"
            "It needs torch, and a folder or one download from the Hugging Face Hub. segmenter=builtin needs neither, "
            "but makes one object of things that touch. segmenter may also be masks, or another model's ID or folder."
        ) from None


def _segments(pipeline: Any, view: View, surface: Surface) -> Labels:
    masks = [np.asarray(segment["mask"]) > 0 for segment in pipeline(view.image)]
    return one_object_each(view, layered(masks, view.depth.shape), surface)
