"""What the Panda looks like, from the meshes that come with PyBullet."""

from functools import cache
from pathlib import Path

import numpy as np
import pybullet_data
from PIL import Image

from tablehand.envs.render.canvas import MAX_LABEL, Body
from tablehand.envs.render.parts import Part
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.meshes import Mesh

ARM_LABEL = MAX_LABEL
_FOLDER = Path(pybullet_data.getDataPath()) / "franka_panda" / "meshes"
# In the order of `kinematics.link_frames`.
_LINKS = (*(f"link{number}" for number in range(8)), "hand", "finger", "finger")


@cache
def link_bodies() -> list[Body]:
    with Image.open(_FOLDER / "visual" / "colors.png") as image:
        texture = np.asarray(image)
    bodies = []
    for name in _LINKS:
        # Two links have no mesh but the one that collides.
        if (file := _FOLDER / "visual" / f"{name}.obj").exists():
            part = Part(_read_mesh(file), texture)
        else:
            part = Part(_read_mesh(_FOLDER / "collision" / file.name), (255, 255, 255))
        bodies.append(Body.of(part, ARM_LABEL))
    return bodies


@cache
def link_hulls() -> list[Floats]:
    """The corners of each link's collision mesh, which casts its shadow."""
    return [np.unique(_read_mesh(_FOLDER / "collision" / f"{name}.obj").vertices, axis=0) for name in _LINKS]


def _read_mesh(file: Path) -> Mesh:
    # Imported here, since it takes a fifth of a second, and many processes draw nothing.
    import trimesh

    scene = trimesh.load_scene(file, process=False, skip_materials=True)
    vertices, normals, uvs = [], [], []
    for piece in scene.geometry.values():
        corners, piece_uvs = piece.faces.ravel(), getattr(piece.visual, "uv", None)
        vertices.append(piece.vertices[corners])
        normals.append(piece.vertex_normals[corners])
        uvs.append(np.zeros((len(corners), 2)) if piece_uvs is None else piece_uvs[corners])
    return Mesh(np.vstack(vertices), np.vstack(normals), np.vstack(uvs))
