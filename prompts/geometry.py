"""Objects' sizes and cameras as text, in the action grid's units."""

import json
from collections.abc import Sequence

import numpy as np

from tablehand.envs.scene.camera import Camera
from tablehand.envs.scene.grid import CELL_SIZE, to_point
from tablehand.envs.tabletop import ListedObject
from tablehand.perception.observation import box_of
from tablehand.prompts.names import Names
from tablehand.prompts.references import camera_text


def sizes_line(names: Names, objects: Sequence[ListedObject]) -> str:
    sizes = {}
    for name, box in ((names[entry.index], box_of(entry)) for entry in objects):
        sizes[name] = {"size": [round(x / CELL_SIZE) for x in box.lengths], "yaw": 60 + round(box.yaw / 3)}
    return json.dumps(sizes)


def camera_on_grid(camera: Camera) -> str:
    pose = camera.pose
    pose[:3, 3] = (np.array(camera.position) - to_point((0, 0, 0))) / CELL_SIZE
    return camera_text(camera.intrinsics, pose)
