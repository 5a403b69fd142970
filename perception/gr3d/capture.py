"""A folder of RGB-D images, with their cameras and any masks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tablehand.documents import read_document
from tablehand.envs.scene.grid import Floats
from tablehand.errors import InputError, unknown
from tablehand.files import replacing, write_text
from tablehand.perception.gr3d import arrays
from tablehand.perception.gr3d.view import Labels, View

_COLOUR = re.compile(r"(.+?)[-_.](?:colou?r|rgb)\.(?:png|jpe?g)", re.IGNORECASE)
_ENDINGS = {
    "depth": ("depth.png", "depth.npy"),
    "pose": ("pose.txt",),
    "intrinsics": ("intrinsics.txt",),
    "mask": ("mask.png", "mask.npy", "label.png"),
}
_SHARED_INTRINSICS = ("camera_params.json", "intrinsics.txt", "camera-intrinsics.txt", "cam_k.txt", "k.txt")
_JSON_KEYS = {"fx": (0, 0), "fy": (1, 1), "x_offset": (0, 2), "y_offset": (1, 2)}
_JSON_SYNONYMS = {"cx": "x_offset", "cy": "y_offset", "ppx": "x_offset", "ppy": "y_offset"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a view. `unit` is the depth's in metres, or None to guess. Without `needs_unit`, any will do."""

    unit: float | None = None
    needs_unit: bool = True
    masks: bool = False


class Folder:
    """A capture's folder, whose files are found in any letter case."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._files = {each.name.lower(): each for each in sorted(path.iterdir()) if each.name[0] != "."}
        except OSError as error:
            raise InputError(f"Cannot read the capture {path}: {error.strerror}. Check the path.") from None

    def frames(self, names: Sequence[str] | None = None) -> list[Path]:
        """The colour images: all, or those of these names."""
        found = {frame_name(path): path for path in self._files.values() if _COLOUR.fullmatch(path.name)}
        if not found:
            raise InputError(f"{self.path} has no image named NAME-color.png or NAME-color.jpg.")
        for name in set(names or ()) - found.keys():
            raise unknown("frame", name, list(found)[: arrays.MAX_VIEWS])
        return [found[name] for name in dict.fromkeys(names or found)]

    def beside(self, image: Path, what: str) -> Path | None:
        names = (f"{frame_name(image)}{joint}{ending}".lower() for ending in _ENDINGS[what] for joint in "-_.")
        return next((self._files[name] for name in names if name in self._files), None)

    def required(self, image: Path, what: str, advice: str = "") -> Path:
        shared = (self._files[name] for name in _SHARED_INTRINSICS if what == "intrinsics" and name in self._files)
        if path := self.beside(image, what) or next(shared, None):
            return path
        wanted = f"{frame_name(image)}-{_ENDINGS[what][0]}"
        wanted = f"camera_params.json, intrinsics.txt or {wanted}" if what == "intrinsics" else wanted
        raise InputError(f"{image} has no {what}: there is no {wanted} beside it.{advice}")

    def views(self, images: Sequence[Path], options: ReadOptions) -> list[View]:
        if len(images) > arrays.MAX_VIEWS:
            raise InputError(f"{self.path} has {len(images)} views, and the limit is {arrays.MAX_VIEWS}. Name frames.")
        views: list[View] = []
        for image in images:
            views.append(self.view(image, options, needs_pose=len(images) > 1))
            if sum(view.depth.size for view in views) > arrays.MAX_TOTAL_MEGAPIXELS * 10**6:
                limit = f"the limit of {arrays.MAX_TOTAL_MEGAPIXELS} megapixels in all"
                raise InputError(f"{self.path} is larger than {limit}. Name fewer frames.")
        return views

    def view(self, path: Path, options: ReadOptions, needs_pose: bool) -> View:
        advice = f" Several views need one each. To describe this one alone, add frames={frame_name(path)}"
        pose_path = self.required(path, "pose", advice) if needs_pose else self.beside(path, "pose")
        image, depth_path = arrays.read_colours(path), self.required(path, "depth")
        depth = arrays.as_depth(_fitting(depth_path, image, path), str(depth_path))
        unit = options.unit or arrays.guessed_unit(depth)
        if unit is None and options.needs_unit:
            raise InputError(
                f"The unit of {depth_path} cannot be told from its median, {np.nanmedian(depth):g}. "
                "Give depth_unit=m, cm, mm or the metres in one unit; or known_height=CM."
            )
        intrinsics, pose = _intrinsics(self.required(path, "intrinsics"), image.size), np.eye(4)
        if pose_path:
            pose = arrays.checked_pose(arrays.read_matrix(pose_path, "pose", ((4, 4), (3, 4))), str(pose_path))
        labels = _labels(self.required(path, "mask"), image, path) if options.masks else None
        return View(frame_name(path), image, depth * np.float32(unit or 1), intrinsics, pose, labels)


def frame_name(image: Path) -> str:
    return found[1] if (found := _COLOUR.fullmatch(image.name)) else image.stem


def _fitting(path: Path, image: Image.Image, image_path: Path) -> NDArray[np.generic]:
    array = arrays.read_array(path)
    if array.shape[1::-1] != image.size:
        sizes = f"{array.shape[1]}x{array.shape[0]}, and {image_path.name} is {image.width}x{image.height}"
        raise InputError(f"{path} is {sizes}. They must match, pixel for pixel.")
    return array


def _labels(path: Path, image: Image.Image, image_path: Path) -> Labels:
    """A mask's labels. It has a value or a colour for each object, and 0 or black for none."""
    mask = np.nan_to_num(_fitting(path, image, image_path)).clip(0, 2**31).astype(np.int64)
    if mask.ndim == 3:
        mask = mask[..., :3] @ [65536, 256, 1] if mask.shape[2] >= 3 else mask[..., 0]
    if len(np.unique(mask)) > 1024:
        raise InputError(f"{path} has more than the limit of 1024 labels. Save it without smoothing or loss.")
    return np.asarray(mask, np.int64)


def _intrinsics(path: Path, size: tuple[int, int]) -> Floats:
    if path.suffix.lower() != ".json":
        matrix = arrays.read_matrix(path, "intrinsics", ((3, 3), (4, 4)))[:3, :3]
        return arrays.checked_intrinsics(matrix, size, str(path))
    document, matrix = read_document(path, "intrinsics"), np.eye(3)
    pairs = document.items() if isinstance(document, dict) else ()
    given = {_JSON_SYNONYMS.get(key.lower(), key.lower()): value for key, value in pairs}
    try:
        for key, place in _JSON_KEYS.items():
            matrix[place] = float(given[key])
        stated = float(given.get("img_width", size[0])), float(given.get("img_height", size[1]))
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"{path} needs a number for each of {', '.join(_JSON_KEYS)}.") from None
    if stated != size:
        raise InputError(f"{path} is for images of {stated[0]:g}x{stated[1]:g}, and these are {size[0]}x{size[1]}.")
    return arrays.checked_intrinsics(matrix, size, str(path))


def save_geometry(image: Path, depth: NDArray[np.float32], intrinsics: Floats, pose: Floats) -> None:
    """Write an image's depth, intrinsics and pose beside it, so that it can be read as a view."""
    stem = image.with_name(frame_name(image))
    for what, matrix in ("intrinsics", intrinsics), ("pose", pose):
        write_text(Path(f"{stem}-{what}.txt"), "".join(" ".join(f"{x:.8g}" for x in row) + "\n" for row in matrix))
    with replacing(Path(f"{stem}-depth.png")) as partial:
        Image.fromarray(np.nan_to_num(1000 * depth).round().clip(0, 65535).astype(np.uint16)).save(partial)
