"""A scene's description as a model gets it: images, and geometry by ID in centimetres. No object is named."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from tablehand.envs.scene.grid import Floats
from tablehand.perception.gr3d.analysis import Description
from tablehand.perception.gr3d.ids import with_ids
from tablehand.perception.gr3d.view import View
from tablehand.prompts.template import BUILT_IN, Template
from tablehand.storage.records import Record, omitted_if_none
from tablehand.text.escaping import one_line
from tablehand.text.thinking import without_thinking

DESCRIBE = (
    "Describe this table in detail: what stands on it, what each thing looks like, and where it is in relation to the "
    "others. Some things carry a number. Whenever you mention one of those, put its number after it in square brackets."
)
MAX_DESCRIPTION = 4000


class ObjectRecord(Record):
    """An entry of `objects.json`, in centimetres. `pixels` has the place of its ID in each view that shows it."""

    id: int
    type: str
    center: list[float]
    lengths: list[float]
    yaw: int
    radius: float | None = omitted_if_none()
    height: float | None = omitted_if_none()
    pixels: dict[str, list[int]]


def object_records(scene: Description) -> list[ObjectRecord]:
    return [
        ObjectRecord(
            id=number,
            type=solid.type,
            center=_rounded(100 * np.array(solid.center), 1),
            lengths=(lengths := _rounded(100 * np.array(solid.lengths), 1)),
            yaw=round(solid.yaw),
            radius=None if solid.type == "box" else round(100 * solid.radius, 1),
            height=lengths[2] if solid.type == "cylinder" else None,
            pixels={name: list(pixels[number]) for name, pixels in scene.id_pixels.items() if number in pixels},
        )
        for number, solid in enumerate(scene.solids, start=1)
    ]


def pictures(scene: Description, marks: str) -> list[Image.Image]:
    has_ids = marks in ("ids", "description")
    return [with_ids(view.image, scene.id_pixels[view.name]) if has_ids else view.image for view in scene.views]


def reference_text(scene: Description, marks: str) -> str:
    objects, area = list(map(_reference, object_records(scene))), round(scene.surface.outline.area, 2)
    cameras = [camera_text(view.intrinsics, pose_in_centimetres(view)) for view in scene.views]
    values = {"marks": marks, "objects": objects, "area": area, "cameras": cameras, "is_room": scene.surface.is_floor}
    return Template(BUILT_IN / "scene.j2").fill(values)


def describe(is_room: bool) -> str:
    return DESCRIBE.replace("table", "room").replace("stands on", "is in") if is_room else DESCRIBE


def described(reply: str) -> str:
    return f"Description: {one_line(without_thinking(reply), MAX_DESCRIPTION)}"


def pose_in_centimetres(view: View) -> Floats:
    return np.column_stack([view.pose[:, :3], [*100 * view.position, 1]])


def camera_text(intrinsics: Floats, pose: Floats) -> str:
    extrinsic = [[*_rounded(row[:3], 3), *_rounded(row[3:], 1)] for row in np.linalg.inv(pose)[:3]]
    focal, principal = _rounded(intrinsics.diagonal()[:2], 1), _rounded(intrinsics[:2, 2], 1)
    return f"focal length {focal}; principal point {principal}; extrinsic matrix {extrinsic}"


def _reference(record: ObjectRecord) -> str:
    keys = {"center", "lengths", "yaw"} if record.type == "box" else {"center", "radius", "height"}
    return "; ".join([record.type, *(f"{key} {value}" for key, value in record.model_dump(include=keys).items())])


def _rounded(values: Sequence[float] | Floats, digits: int) -> list[float]:
    # Adding zero turns -0.0 into 0.0.
    return [round(float(value), digits) + 0.0 for value in values]
