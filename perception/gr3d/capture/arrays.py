"""The images, arrays and matrices of a capture: reading them, and checking that they can be what they claim."""

import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.errors import InputError, unknown
from tablehand.pixels import as_eight_bit
from tablehand.projection import Floats
from tablehand.storage.documents import read_text

MAX_VIEWS, MAX_MEGAPIXELS, MAX_TOTAL_MEGAPIXELS = 200, 16, 64
_TOO_LARGE = f"is larger than the limit of {MAX_MEGAPIXELS} megapixels. Shrink it."
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
# The median depths, as stored, that can only be of a table in this unit.
_TELLING = {"m": (0.1, 10), "mm": (200, 5000)}
# The median depths, in metres, that a stated scale may give.
_NEAREST, _FARTHEST = 0.1, 12
_NO_DEPTH = 65535
# As Microsoft's C library prints what is not finite.
_NOT_FINITE = re.compile(r"1\.#(?:INF|IND|QNAN)\d*")
_RIGID = 0.01


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{path} {_TOO_LARGE}") from None
    except (OSError, SyntaxError, ValueError, EOFError, BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not in the form that its name says"
        raise InputError(f"Cannot read {path}: {cause}.") from None


def check_size(where: str, pixels: int) -> None:
    if pixels > MAX_MEGAPIXELS * 10**6:
        raise InputError(f"{where} {_TOO_LARGE}")


def read_colours(path: Path) -> Image.Image:
    """An RGB image, not turned by its EXIF data, since its depth map is not."""
    with explained(path), Image.open(path) as image:
        check_size(str(path), image.width * image.height)
        return as_eight_bit(image).convert("RGB")


def read_array(path: Path) -> NDArray[Any]:
    """An array from a PNG or an NPY file, without a last axis of length 1."""
    with explained(path):
        if path.suffix.lower() == ".npy":
            stored = np.load(path, mmap_mode="r")
            if not isinstance(stored, np.ndarray) or stored.dtype.kind not in "biuf" or stored.ndim not in (2, 3):
                raise InputError(f"{path} must hold one array of numbers, with a row for each row of pixels.")
            check_size(str(path), stored.size // (stored.shape[2] if stored.shape[2:] in ((3,), (4,)) else 1))
            array = np.array(stored)
        else:
            with Image.open(path) as image:
                check_size(str(path), image.width * image.height)
                array = np.array(image)
    return array[..., 0] if array.shape[2:] == (1,) else array


def as_depth(array: NDArray[Any], where: str) -> NDArray[np.float32]:
    if array.ndim != 2 or array.dtype.itemsize == 1:
        raise InputError(f"{where} is a picture of a depth map. Save the depths themselves, as a 16-bit PNG or as NPY.")
    with np.errstate(over="ignore"):
        depth = array.astype(np.float32)
    depth[~np.isfinite(depth) | (depth <= 0) | (depth == _NO_DEPTH)] = np.nan
    if np.isnan(depth).all():
        raise InputError(f"{where} has no depth at any pixel.")
    return depth


def named_unit(unit: str) -> float | None:
    """Metres for each stored unit, or None for auto."""
    if unit.lower() in (*UNITS, "auto"):
        return UNITS.get(unit.lower())
    if re.fullmatch(r"(\d*\.)?\d+(e-?\d)?", unit) and 1e-6 <= float(unit) <= 1e3:
        return float(unit)
    raise unknown("depth_unit", unit, ["auto", *UNITS, "or the metres in one unit, such as 0.0001"])


def stated_units(scale: float, median: float) -> list[float]:
    """The metres in one unit that a file's depth scale can mean, for depths with this median.

    BOP states the millimetres in a unit, RealSense the metres, and GraspNet and Open3D the units in a metre.
    """
    units = {scale / 1000, scale, 1 / scale} if scale > 0 else ()
    return sorted(unit for unit in units if _NEAREST <= unit * median <= _FARTHEST)


def guessed_unit(depth: NDArray[np.float32], is_likely_mm: bool = False) -> float | None:
    median, is_whole = float(np.nanmedian(depth)), not np.nanmax(depth % 1)
    if is_likely_mm and _NEAREST <= median / 1000 <= _FARTHEST:
        return UNITS["mm"]
    told = (name for name, (low, high) in _TELLING.items() if low <= median <= high and not (is_whole and name == "m"))
    return UNITS.get(next(told, ""))


def read_matrix(path: Path, what: str, shapes: tuple[tuple[int, int], ...]) -> Floats:
    """A matrix, from numbers parted by spaces, commas, semicolons or brackets, as NumPy and MATLAB print them."""
    words = re.sub(r"#.*|[\[\](),;]", " ", _NOT_FINITE.sub("inf", read_text(path, what))).split()
    try:
        numbers = np.array(words, float)
    except ValueError:
        raise InputError(f"The {what} {path} holds something other than numbers.") from None
    for shape in shapes:
        if len(numbers) == shape[0] * shape[1]:
            return numbers.reshape(shape)
    rows, columns = shapes[0]
    raise InputError(f"The {what} {path} has {len(numbers)} numbers. It must be a {rows} x {columns} matrix.")


def checked_pose(matrix: Floats, where: str) -> Floats:
    pose = np.vstack([matrix, [0, 0, 0, 1]])[:4].astype(float)
    rotation = pose[:3, :3]
    if not (np.abs(pose) < 1e7).all():
        cause = "it has a value that is not finite, or is huge"
    elif not np.allclose(pose[3], [0, 0, 0, 1], atol=1e-6):
        cause = "its last row is not 0 0 0 1. It may be transposed"
    elif not np.allclose(rotation.T @ rotation, np.eye(3), atol=_RIGID):
        cause = "its rotation stretches or shears"
    elif np.linalg.det(rotation) < 0:
        cause = "its rotation mirrors"
    else:
        # Rounded digits would otherwise tilt one view against the next.
        left, _, right = np.linalg.svd(rotation)
        pose[:3, :3] = left @ right
        return pose
    raise InputError(f"{where} is not a rigid pose: {cause}.")


def is_centred(intrinsics: Floats, size: tuple[int, int]) -> bool:
    return bool((np.abs(intrinsics[:2, 2] / size - 0.5) < 0.2).all())


def checked_intrinsics(matrix: Floats, size: tuple[int, int], where: str, is_cropped: bool = False) -> Floats:
    if not np.isfinite(matrix).all():
        raise InputError(f"{where} has a value that is not finite.")
    if not np.allclose(matrix[2], [0, 0, 1]) or matrix[1, 0]:
        raise InputError(f"{where} is not a camera's matrix: the rows must be fx 0 cx, 0 fy cy and 0 0 1.")
    if not (matrix.diagonal()[:2] >= max(size) / 10).all() or matrix.max() > 100 * max(size):
        raise InputError(f"{where} has focal lengths that do not fit a {size[0]}x{size[1]} image. Give them in pixels.")
    if not (is_cropped or is_centred(matrix, size)):
        centre = f"({matrix[0, 2]:g}, {matrix[1, 2]:g})"
        raise InputError(f"{where} has its principal point at {centre}, which is not for a {size[0]}x{size[1]} image.")
    return matrix.astype(float)
