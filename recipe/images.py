"""Reading the images of a data set."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image, ImageOps

from tablehand.errors import InputError
from tablehand.pixels import as_rgb
from tablehand.text.escaping import one_line

MAX_MEGAPIXELS = 80
_TURNED_ON_ITS_SIDE = (5, 6, 7, 8)


class Encoded(NamedTuple):
    """An image file's contents. `place` says where they came from, as in "on line 3"."""

    data: bytes
    place: str


def find_image(root: Path, name: object) -> Path:
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError("an image must be given as a path, in quotes.")
    # A file list made on Windows.
    path = Path(name.replace("\\", "/"))
    # SenseNova-SI's examples lie beside their file, and are named from the folder above it.
    if path.parts[:1] == (root.absolute().name,) and not (root / path.parts[0]).exists():
        return root.joinpath(*path.parts[1:])
    return root / path


def load_image(path: Path | Encoded) -> Image.Image:
    """An image as a viewer shows it: turned as its EXIF data says, and with white behind what is transparent."""
    with _opened(path) as stored:
        return as_rgb(ImageOps.exif_transpose(stored))


def image_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        return _shown_size(image)


def checked_image_size(path: Path) -> tuple[int, int]:
    """An image's size, once it has been decoded, since a file that was cut short has a whole header."""
    with _explained(path):
        status = path.stat()
    return _decoded_size(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=256)
def _decoded_size(path: Path, *version: int) -> tuple[int, int]:
    return decoded_size(path)


def decoded_size(path: Path | Encoded) -> tuple[int, int]:
    with _opened(path) as image:
        size = _shown_size(image)
        image.draft("L", (32, 32))
        image.load()
    return size


def _shown_size(image: Image.Image) -> tuple[int, int]:
    is_turned = image.getexif().get(ExifTags.Base.Orientation) in _TURNED_ON_ITS_SIDE
    return (image.height, image.width) if is_turned else image.size


@contextmanager
def _opened(path: Path | Encoded) -> Iterator[Image.Image]:
    file = BytesIO(path.data) if isinstance(path, Encoded) else path
    with _explained(path), warnings.catch_warnings(action="ignore"), Image.open(file) as image:
        if image.width * image.height > MAX_MEGAPIXELS * 10**6:
            raise Image.DecompressionBombError
        yield image


@contextmanager
def _explained(path: Path | Encoded) -> Iterator[None]:
    shown = path.place if isinstance(path, Encoded) else one_line(str(path), 300)
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"the image {shown} is missing.") from None
    except Image.DecompressionBombError:
        raise InputError(f"the image {shown} is larger than the limit of {MAX_MEGAPIXELS} megapixels.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or no image"
        raise InputError(f"cannot read the image {shown}: {cause}.") from None
