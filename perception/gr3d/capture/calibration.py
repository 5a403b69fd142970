"""The files that hold cameras: text matrices, JSON of our own or BOP's kind, and GraspNet's NPY and MAT."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from tablehand.errors import InputError
from tablehand.perception.gr3d.capture import arrays
from tablehand.projection import Floats
from tablehand.storage.documents import MAX_TEXT_BYTES, read_bytes, read_document

_MAX_TABLE_BYTES = 64 * 2**20
_JSON_KEYS = {"fx": (0, 0), "fy": (1, 1), "x_offset": (0, 2), "y_offset": (1, 2)}
_JSON_SYNONYMS = {"cx": "x_offset", "cy": "y_offset", "ppx": "x_offset", "ppy": "y_offset"}
_MAT_KEYS = "intrinsic_matrix", "factor_depth"


@dataclass(frozen=True)
class Calibration:
    """What a file says of a camera. `size` is the images', and `scale` the depth's, in whatever sense the file has."""

    source: str
    matrix: Floats
    size: tuple[float, float] | None = None
    scale: float | None = None
    pose: Floats | None = None
    # BOP's images may be crops, with the principal point anywhere.
    is_cropped: bool = False

    def intrinsics(self, size: tuple[int, int]) -> Floats:
        if self.size and self.size != size:
            stated = f"{self.size[0]:g}x{self.size[1]:g}"
            raise InputError(f"{self.source} is for images of {stated}, and these are {size[0]}x{size[1]}.")
        return arrays.checked_intrinsics(self.matrix, size, self.source, self.is_cropped)


class CameraFiles:
    """Reads cameras. A file that holds all the frames' is read once."""

    def __init__(self) -> None:
        self._tables: dict[Path, Any] = {}

    def calibration(self, path: Path, frame: str) -> Calibration:
        if path.name.lower() == "scene_camera.json":
            return _from_json(self._bop_entry(path, frame), f"{path}, frame {frame},", is_cropped=True)
        match path.suffix.lower():
            case ".json":
                return _from_json(read_document(path, "intrinsics"), str(path))
            case ".mat":
                return _from_mat(path)
            case ".npy":
                return Calibration(str(path), _numbers(arrays.read_array(path), (3, 3), str(path)))
        return Calibration(str(path), arrays.read_matrix(path, "intrinsics", ((3, 3), (4, 4)))[:3, :3])

    def pose(self, path: Path, frame: str) -> Floats:
        """The matrix from the camera to the world, unchecked."""
        if path.suffix.lower() != ".npy":
            return arrays.read_matrix(path, "pose", ((4, 4), (3, 4)))
        if path not in self._tables:
            self._tables[path] = arrays.read_array(path)
        if not (frame.isdecimal() and int(frame) < len(self._tables[path])):
            raise InputError(f"{path} has {len(self._tables[path])} poses, and none for the frame {frame}.")
        return _numbers(self._tables[path][int(frame)], (4, 4), f"Each pose of {path}")

    def _bop_entry(self, path: Path, frame: str) -> Any:
        if path not in self._tables:
            data = read_bytes(path, "cameras", _MAX_TABLE_BYTES)
            if len(data) <= MAX_TEXT_BYTES:
                self._tables[path] = read_document(path, "cameras")
            else:
                try:
                    self._tables[path] = json.loads(data)
                except (ValueError, RecursionError) as error:
                    raise InputError(f"{path} is not valid JSON: {error}.") from None
        table = self._tables[path] if isinstance(self._tables[path], dict) else {}
        # A lone rgb.png has no number.
        keys = [frame, str(int(frame))] if frame.isdecimal() else [frame, *list(table)[: len(table) == 1]]
        for key in keys:
            if key in table:
                return table[key]
        raise InputError(f"{path} has no entry for the frame {frame}.")


def _from_json(document: Any, source: str, is_cropped: bool = False) -> Calibration:
    pairs = document.items() if isinstance(document, dict) else ()
    given = {_JSON_SYNONYMS.get(key.lower(), key.lower()): value for key, value in pairs}
    matrix, size, scale, pose = np.eye(3), None, None, None
    if "cam_k" in given and "fx" not in given:
        matrix = _numbers(given["cam_k"], (3, 3), f"cam_K in {source}")
    else:
        try:
            for key, place in _JSON_KEYS.items():
                matrix[place] = float(given[key])
            if "img_width" in given and "img_height" in given:
                size = float(given["img_width"]), float(given["img_height"])
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(f"{source} needs a number for each of {', '.join(_JSON_KEYS)}, or else cam_K.") from None
    if given.get("depth_scale") is not None:
        scale = _numbers(given["depth_scale"], (1,), f"depth_scale in {source}").item()
    if "cam_r_w2c" in given or "cam_t_w2c" in given:
        rotation = _numbers(given.get("cam_r_w2c"), (3, 3), f"cam_R_w2c in {source}")
        millimetres = _numbers(given.get("cam_t_w2c"), (3,), f"cam_t_w2c in {source}")
        pose = np.column_stack([rotation.T, -rotation.T @ millimetres / 1000])
    return Calibration(source, matrix, size, scale, pose, is_cropped)


def _from_mat(path: Path) -> Calibration:
    with arrays.explained(path):
        try:
            # By their stated shapes first, since a small file can unpack to a huge array.
            small = [name for name, shape, _ in whosmat(path) if name in _MAT_KEYS and np.prod(shape) <= 9]
            stored = loadmat(path, variable_names=small) if small else {}
        except NotImplementedError:
            raise InputError(f"{path} is in MATLAB's format 7.3. Save it with -v7.") from None
        except (MatReadError, TypeError, IndexError) as error:
            raise ValueError from error
    matrix = _numbers(stored.get("intrinsic_matrix"), (3, 3), f"intrinsic_matrix in {path}")
    factor = stored.get("factor_depth")
    scale = None if factor is None else _numbers(factor, (1,), f"factor_depth in {path}").item()
    return Calibration(str(path), matrix, scale=scale)


def _numbers(value: Any, shape: tuple[int, ...], where: str) -> Floats:
    if value is not None:
        with suppress(TypeError, ValueError, OverflowError):
            return np.array(value, float).reshape(shape)
    raise InputError(f"{where} must be {'a number' if shape == (1,) else f'{np.prod(shape)} numbers'}.")
