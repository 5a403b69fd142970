"""What colour a mesh is called."""

from collections import Counter
from functools import lru_cache

import numpy as np

from tablehand.envs.scene.asset import MeshAsset
from tablehand.envs.scene.colors import everyday_name

_SAMPLES = 1000
_GRAYS = ("black", "gray", "silver", "white")
# A thing with this share of colour is called by that, and not by its grey parts.
_STRIKING = 1 / 3


@lru_cache(maxsize=64)
def main_color(mesh: MeshAsset) -> str:
    """The name of the colour that covers most of the mesh. The mean would make a red and white can pink."""
    look = mesh.look
    if look.texture is None or look.uvs is None:
        return everyday_name(look.rgb)
    triangles = look.points[look.faces]
    areas = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1)
    # The underside is not seen.
    areas[triangles[:, :, 2].max(axis=1) < 0.98 * look.points[:, 2].min()] = 0
    # The legacy generator, because its stream is frozen across NumPy versions.
    random = np.random.RandomState(0)
    faces, weights = random.choice(len(areas), _SAMPLES, p=areas / areas.sum()), random.dirichlet([1, 1, 1], _SAMPLES)
    u, v = (look.uvs.reshape(-1, 3, 2)[faces] * weights[..., None]).sum(axis=1).clip(0, 1 - 1e-6).T
    height, width, _ = look.texture.shape
    pixels = look.texture[height - 1 - (v * height).astype(int), (u * width).astype(int)]
    names = [everyday_name(pixel) for pixel in pixels.tolist()]
    hues = [name for name in names if name not in _GRAYS]
    return Counter(hues if len(hues) > _STRIKING * len(names) else names).most_common(1)[0][0]
