"""A scene's description as a model gets it: images, and geometry by ID in centimetres. No object is named."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from tablehand.envs.scene.grid import Floats
from tablehand.errors import unknown
from tablehand.perception.gr3d.analysis import Description
from tablehand.perception.gr3d.ids import id_pixels, with_ids
from tablehand.perception.gr3d.solids import Solid
from tablehand.perception.gr3d.view import View
from tablehand.prompts.template import BUILT_IN, Template
from tablehand.text import one_line
from tablehand.thinking import without_thinking

SCENE_MARKS = ("ids", "none", "cameras", "description")
DESCRIBE = (
    "Describe this table in detail: what stands on it, what each thing looks like, and where it is in relation to the "
    "others. Some things carry a number. Whenever you mention one of those, put its number after it in square brackets."
)
MAX_DESCRIPTION = 4000


def checked_marks(marks: str) -> str:
    if marks not in SCENE_MARKS:
        raise unknown("marks", marks, SCENE_MARKS)
    return marks


def object_records(scene: Description) -> list[dict[str, Any]]:
    """The form of `objects.json`."""
    pixels = {view.name: id_pixels(view, scene.solids) for view in scene.views}
    return [
        {"id": n, **_geometry(solid), "pixels": {name: list(own[n]) for name, own in pixels.items() if n in own}}
        for n, solid in enumerate(scene.solids, start=1)
    ]


def pictures(scene: Description, marks: str) -> list[Image.Image]:
    has_ids = marks in ("ids", "description")
    return [with_ids(view.image, id_pixels(view, scene.solids)) if has_ids else view.image for view in scene.views]


def reference_text(scene: Description, marks: str) -> str:
    return _template().fill(
        {
            "marks": marks,
            "objects": [_reference(_geometry(solid)) for solid in scene.solids],
            "area": round(scene.surface.outline.area, 2),
            "cameras": [camera_text(view.intrinsics, pose_in_centimetres(view)) for view in scene.views],
        }
    )


def described(reply: str) -> str:
    return f"Description: {one_line(without_thinking(reply), MAX_DESCRIPTION)}"


def pose_in_centimetres(view: View) -> Floats:
    return np.column_stack([view.pose[:, :3], [*100 * view.position, 1]])


def camera_text(intrinsics: Floats, pose: Floats) -> str:
    extrinsic = [[*_rounded(row[:3], 3), *_rounded(row[3:], 1)] for row in np.linalg.inv(pose)[:3]]
    focal, principal = _rounded(intrinsics.diagonal()[:2], 1), _rounded(intrinsics[:2, 2], 1)
    return f"focal length {focal}; principal point {principal}; extrinsic matrix {extrinsic}"


def _geometry(solid: Solid) -> dict[str, Any]:
    center, lengths = (_rounded(100 * np.array(values), 1) for values in (solid.center, solid.lengths))
    radius = {} if solid.type == "box" else {"radius": round(100 * solid.radius, 1)}
    height = {"height": lengths[2]} if solid.type == "cylinder" else {}
    return {"type": solid.type, "center": center, "lengths": lengths, "yaw": round(solid.yaw), **radius, **height}


def _reference(geometry: dict[str, Any]) -> str:
    keys = ("center", "lengths", "yaw") if geometry["type"] == "box" else ("center", "radius", "height")
    return "; ".join([geometry["type"], *(f"{key} {json.dumps(geometry[key])}" for key in keys if key in geometry)])


def _rounded(values: Sequence[float] | Floats, digits: int) -> list[float]:
    # Adding zero turns -0.0 into 0.0.
    return [round(float(value), digits) + 0.0 for value in values]


@cache
def _template() -> Template:
    return Template(BUILT_IN / "scene.j2")
