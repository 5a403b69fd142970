"""2D labels from any transformers segmentation model, such as Mask2Former."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tablehand.errors import InputError
from tablehand.perception.gr3d.view import View
from tablehand.text import one_line


def labelled(views: Sequence[View], name: str) -> list[View]:
    """The views with a model's segments as their labels. Its category names are dropped."""
    from transformers import pipeline

    folder = Path(name).expanduser()
    try:
        segmenter = pipeline("image-segmentation", str(folder) if folder.is_dir() else name, trust_remote_code=False)
    except (OSError, ValueError, ImportError, KeyError) as error:
        raise InputError(
            f"Cannot load the segmentation model {one_line(name, 200)}: {one_line(str(error), 300)}\n"
            "segmenter is builtin, masks, or a model's ID or folder."
        ) from None
    results = []
    for view in views:
        labels = np.zeros(view.depth.shape, np.int64)
        masks = [np.asarray(each["mask"]) > 0 for each in segmenter(view.image)]
        # Where segments overlap, the smaller lies on top.
        for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), start=1):
            labels[mask] = number
        results.append(replace(view, labels=labels))
    return results
