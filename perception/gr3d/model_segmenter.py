"""2D labels from any transformers segmentation model, such as Mask2Former."""

from pathlib import Path

import numpy as np

from tablehand.errors import InputError
from tablehand.perception.gr3d.analysis import Segmenter
from tablehand.perception.gr3d.surface import Surface
from tablehand.perception.gr3d.view import Labels, View
from tablehand.text import one_line


def named_segmenter(name: str, has_masks: bool) -> Segmenter | None:
    """What the setting `segmenter` stands for. None leaves it to the views' masks, or else to the built-in labels."""
    if has_masks or name in ("auto", "builtin"):
        return None
    return _pipeline(name)


def _pipeline(name: str) -> Segmenter:
    from transformers import pipeline

    folder = Path(name).expanduser()
    try:
        model = pipeline("image-segmentation", str(folder) if folder.is_dir() else name, trust_remote_code=False)
    except (OSError, ValueError, ImportError, KeyError) as error:
        raise InputError(
            f"Cannot load the segmentation model {one_line(name, 200)}: {one_line(str(error), 300)}\n"
            "segmenter is builtin, masks, or a model's ID or folder."
        ) from None

    def segments(view: View, surface: Surface) -> Labels:
        labels = np.zeros(view.depth.shape, np.int64)
        masks = [np.asarray(each["mask"]) > 0 for each in model(view.image)]
        # Where segments overlap, the smaller lies on top.
        for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), start=1):
            labels[mask] = number
        return labels

    return segments
