"""Depth maps and cameras that VGGT or DUSt3R made from photographs, in one `.npz` file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.errors import InputError
from tablehand.perception.gr3d.capture import arrays
from tablehand.perception.gr3d.view import View

# The bytes of three float32 colours for each pixel, and a header.
_MAX_ARRAY_BYTES = 12 * arrays.MAX_TOTAL_MEGAPIXELS * 10**6 + 1024


def read_reconstruction(path: Path) -> list[View]:
    """The file's views, in its own unit of length."""
    stored = _arrays(path)
    depths, images = stored["depth"], stored["images"]
    depths = _per_view(depths[..., 0] if depths.shape[-1:] == (1,) else depths, 2)
    count, height, width = depths.shape
    arrays.check_size(str(path), height * width)
    if not 1 <= count <= arrays.MAX_VIEWS or depths.size > arrays.MAX_TOTAL_MEGAPIXELS * 10**6:
        limits = f"1 to {arrays.MAX_VIEWS}, of {arrays.MAX_TOTAL_MEGAPIXELS} megapixels in all"
        raise InputError(f"{path} has {count} views of {width}x{height}. It may have {limits}.")

    def shaped(key: str, array: NDArray[Any], *shapes: tuple[int, ...]) -> NDArray[Any]:
        array = _per_view(array, len(shapes[0]))
        if array.shape not in [(count, *shape) for shape in shapes]:
            raise InputError(f"{path}: {key} has the shape {array.shape}, and must have {(count, *shapes[0])}.")
        return array

    images = shaped("images", images, (height, width, 3), (3, height, width))
    images = images if images.shape[-1] == 3 else images.transpose(0, 2, 3, 1)
    images = np.nan_to_num(images * 255.0 if images.dtype.kind == "f" and images.max() <= 1.001 else images)
    source = "extrinsic" if "extrinsic" in stored else "poses"
    cameras = shaped(source, stored[source], (3, 4), (4, 4))
    intrinsics = shaped("intrinsic", stored["intrinsic"], (3, 3))
    if "valid" in stored:
        depths = np.where(shaped("valid", stored["valid"], (height, width)), depths, 0)
    views = []
    for n in range(count):
        pose = arrays.checked_pose(cameras[n], f"{path}: {source}[{n}]")
        image = Image.fromarray(images[n].round().clip(0, 255).astype(np.uint8))
        depth = arrays.as_depth(depths[n], f"{path}: depth[{n}]")
        matrix = arrays.checked_intrinsics(intrinsics[n], (width, height), f"{path}: intrinsic[{n}]")
        to_world = np.linalg.inv(pose).astype(float) if source == "extrinsic" else pose
        views.append(View(f"view-{n + 1}", image, depth, matrix, to_world))
    return views


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    with arrays.explained(path), path.open("rb") as file:
        archive = np.load(file)
        if not isinstance(archive, np.lib.npyio.NpzFile):
            raise InputError(f"{path} holds one array. Save them all with numpy.savez.")
        keys = {key.lower().replace("trinsics", "trinsic"): key for key in archive}
        for wanted in ("images",), ("depth",), ("intrinsic",), ("extrinsic", "poses"):
            if sum(key in keys for key in wanted) != 1:
                raise InputError(f"{path} needs one array named {' or '.join(wanted)}.")
        stored = {}
        for key in keys.keys() & {"images", "depth", "intrinsic", "extrinsic", "poses", "valid"}:
            assert archive.zip
            sizes = (
                member.file_size for member in archive.zip.infolist() if member.filename.startswith(f"{keys[key]}.")
            )
            if max(sizes, default=0) > _MAX_ARRAY_BYTES:
                raise InputError(f"{path}: {key} is larger than the limit of {arrays.MAX_TOTAL_MEGAPIXELS} megapixels.")
            stored[key] = np.asarray(archive[keys[key]])
            if stored[key].dtype.kind not in "biuf" or stored[key].ndim < 2 or not stored[key].size:
                raise InputError(f"{path}: {key} must be an array of numbers, with an entry for each view.")
        return stored


def _per_view(array: NDArray[Any], dimensions: int) -> NDArray[Any]:
    """The array with one leading axis, whether it had none or also a batch's."""
    return array.reshape(-1, *array.shape[-dimensions:])
