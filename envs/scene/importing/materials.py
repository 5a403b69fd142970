"""From a material's colours and images to the one colour or texture that is drawn."""

import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageChops

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.grid import Floats
from tablehand.envs.scene.importing.reading import Sources, Surface, find_file
from tablehand.errors import InputError

MAX_TEXTURE_SIDE = 8192
# A thing on the table is seldom 200 pixels wide.
TEXTURE_SIDE = 512
IMAGE_ERRORS = (OSError, SyntaxError, ValueError, InputError, Image.DecompressionBombError)
_TEXTURE_OPTIONS = re.compile(r"^(-\w+( ([-.\d]+|on|off))+ )+")


class Paint(NamedTuple):
    """A colour, with channels from 0 to 1 as a screen shows them, an image, or an image tinted by a colour."""

    color: ArrayLike | None = None
    image: Image.Image | None = None


def painted(triangles: Floats, uvs: Floats | None, diffuse: Paint, emissive: Paint) -> Surface:
    """A surface with the brighter of what it reflects and what it emits. Scans often emit all their colour."""
    if uvs is not None and emissive.image:
        glow = _tinted(emissive, emissive.image.size)
        size = diffuse.image.size if diffuse.image else glow.size
        has_diffuse = diffuse.image or diffuse.color is not None
        image = ImageChops.lighter(_tinted(diffuse, size), glow.resize(size)) if has_diffuse else glow
        return Surface(triangles, None, uvs, image)
    if uvs is not None and diffuse.image:
        return Surface(triangles, None, uvs, _tinted(diffuse, diffuse.image.size))
    if diffuse.color is None:
        return Surface(triangles, None, uvs)
    color = _bytes(diffuse.color)
    # A faint glow beside a colour is only there to lighten its shadows.
    if emissive.color is not None and not emissive.image and _bytes(emissive.color).max() > color.max():
        color = _bytes(emissive.color)
    return Surface(triangles, np.broadcast_to(color, (len(triangles), 3)), uvs)


def find_texture(name: str, folder: Path) -> Path | None:
    # Gazebo's models keep their textures apart, and in an MTL file options may stand before the name.
    near = [folder, folder / "textures", folder / ".." / "materials" / "textures", folder / ".." / "textures"]
    return find_file(name, near, folder.resolve().parents) or find_file(_TEXTURE_OPTIONS.sub("", name), near)


def read_texture(name: str, folder: Path, sources: Sources) -> Image.Image | None:
    """The shrunk image that a file in `folder` names. One that cannot be used is added to what is lacking."""
    if path := find_texture(name, folder):
        try:
            return shrunk(Image.open(io.BytesIO(sources.read(path))), path)
        except MeshError:
            raise
        except IMAGE_ERRORS:
            pass
    sources.lacking.append(name)
    return None


def shrunk(image: Image.Image, path: Path) -> Image.Image:
    if max(image.size) > MAX_TEXTURE_SIDE:
        raise MeshError(f"{path} has a texture larger than the limit of {MAX_TEXTURE_SIDE} pixels a side. Shrink it.")
    image = image.convert("RGB")
    image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
    return image


def _tinted(paint: Paint, size: tuple[int, int]) -> Image.Image:
    tint = Image.new("RGB", size, "white" if paint.color is None else tuple(_bytes(paint.color).tolist()))
    return ImageChops.multiply(paint.image, tint) if paint.image else tint


def _bytes(color: ArrayLike) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * np.asarray(color, float)[..., :3].clip(0, 1)), np.uint8)
