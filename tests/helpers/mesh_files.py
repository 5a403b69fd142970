"""Meshes as users have them, made on the spot."""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from tablehand.envs.scene_file import scene_from_dict

RED, BLUE = (220, 20, 20), (20, 20, 220)


def box(*centimetres):
    return trimesh.creation.box(np.divide(centimetres or (6, 4, 3), 100))


def mug():
    """9 cm across, which the fingers cannot span."""
    body = trimesh.creation.revolve([(0, 0), (0.045, 0), (0.045, 0.08), (0.04, 0.08), (0.04, 0.006), (0, 0.006)])
    return trimesh.util.concatenate(body, box(2.5, 1, 4).apply_translation([0.056, 0, 0.045]))


def bowl():
    return trimesh.creation.revolve([(0, 0), (0.06, 0), (0.1, 0.05), (0.094, 0.05), (0.057, 0.005), (0, 0.005)])


def y_up(mesh):
    return mesh.copy().apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0]))


def two_tone(mesh):
    """Red in its upper half and blue in its lower, by a texture."""
    image = Image.new("RGB", (16, 16), BLUE)
    image.paste(RED, (0, 0, 16, 8))
    x, _, z = ((mesh.vertices - mesh.bounds[0]) / mesh.extents).T
    mesh.visual = trimesh.visual.TextureVisuals(uv=np.column_stack([x, z]), image=image)
    return mesh


def saved(mesh, name):
    Path(name).parent.mkdir(exist_ok=True)
    mesh.export(name)
    return str(name)


def scene_with(*objects, goals=(), task="pick"):
    goals = [{"move": move, "to": to} for move, to in goals]
    return scene_from_dict({"task": task, "instruction": "Do it.", "objects": list(objects), "goals": goals})


def loaded(file, **keys):
    return scene_with({"mesh": file, "at": [50, 50], **keys}).objects[0]


def centimetres(item):
    return (100 * item.scale * np.ptp(item.mesh.look.points, axis=0)).round(1).tolist()
