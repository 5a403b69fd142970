"""Where a capture keeps its files: in our own layout, or in that of GraspNet, BOP, 7-Scenes, 3DMatch or ScanNet."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

from tablehand.errors import InputError, unknown
from tablehand.text.escaping import one_line

MAX_FILES = 500_000
_NAMED = re.compile(r"(.+?)[-_.](?:colou?r|rgb)\.(?:png|jpe?g)", re.IGNORECASE)
_LONE = re.compile(r"(?:colou?r|rgb)\.(?:png|jpe?g)", re.IGNORECASE)
_IN_FOLDER = re.compile(r"(?:colou?r|rgb|gray)/.+\.(?:png|jpe?g|tiff?)")
_COLOUR_FOLDERS = ("color", "colour", "rgb", "gray")
_ENDINGS = {
    "depth": ("depth.png", "depth.npy"),
    "pose": ("pose.txt",),
    "intrinsics": ("intrinsics.txt",),
    "mask": ("mask.png", "mask.npy", "label.png"),
}
_IN_FOLDERS = {
    "depth": ("depth/{}.png", "depth/{}.npy", "depth/{}.tif"),
    "pose": ("pose/{}.txt", "camera_poses.npy"),
    "intrinsics": ("scene_camera.json", "meta/{}.mat"),
    "mask": ("instance-filt/{}.png", "instance/{}.png", "label/{}.png", "mask/{}.png"),
}
_FOLDERS = {*_COLOUR_FOLDERS, "intrinsic", "mask_visib"} | {
    name.partition("/")[0] for names in _IN_FOLDERS.values() for name in names if "/" in name
}
# Of the first kind the first one counts. Two of the second kind could be of different cameras.
_OWN_INTRINSICS = ("camera_params.json", "intrinsics.txt", "camera-intrinsics.txt", "cam_k.txt", "k.txt")
_OTHER_INTRINSICS = ("camera.json", "scene_camera.json", "meta.mat", "camk.npy")


def frame_name(image: Path) -> str:
    return found[1] if (found := _NAMED.fullmatch(image.name)) else image.stem


def folder_of(path: Path) -> Path:
    """The folder of a capture that was named by it, by one of its colour images, or by the folder above it."""
    if path.is_file():
        is_nested = path.resolve().parent.name.lower() in _COLOUR_FOLDERS and not _NAMED.fullmatch(path.name)
        return path.resolve().parents[1] if is_nested and not _LONE.fullmatch(path.name) else path.parent
    if Layout(path).images:
        return path
    folders = (entry for entry in _listed(path).values() if entry.is_dir())
    inner = list(islice((folder for folder in folders if Layout(folder).images), 5))
    if len(inner) > 1:
        names = one_line(", ".join(capture.name for capture in inner[:4]), 200) + " and more" * (len(inner) > 4)
        raise InputError(f"{path} holds several captures: {names}. Name one, such as {inner[0]}")
    return inner[0] if inner else path


def _listed(folder: Path) -> dict[str, Path]:
    try:
        entries = list(islice(folder.iterdir(), MAX_FILES + 1))
    except OSError as error:
        raise InputError(f"Cannot read the capture {folder}: {error.strerror}. Check the path.") from None
    if len(entries) > MAX_FILES:
        raise InputError(f"{folder} has more than the limit of {MAX_FILES:,} files.")
    return {entry.name.lower(): entry for entry in sorted(entries, key=str) if entry.name[0] != "."}


class Layout:
    """The files of one capture, named in any letter case."""

    def __init__(self, path: Path) -> None:
        self.path, self._files = path, _listed(path)
        for name in sorted(_FOLDERS & self._files.keys()):
            if self._files[name].is_dir():
                self._files |= {f"{name}/{key}": file for key, file in _listed(self._files[name]).items()}

    @cached_property
    def images(self) -> dict[str, Path]:
        """The colour images, by the names of their frames."""
        if named := {frame_name(path): path for key, path in self._files.items() if _is_named(key)}:
            return named
        found = [path for key, path in self._files.items() if _LONE.fullmatch(key)]
        if not found:
            found = [path for key, path in self._files.items() if _IN_FOLDER.fullmatch(key)]
            self._only({path.parent: 0 for path in found}, "folders of colour images")
        else:
            self._only(found, "colour images for one depth.png")
        # ScanNet's frame 10 comes after its frame 9.
        return {path.stem: path for path in sorted(found, key=lambda path: (len(path.stem), path.stem))}

    def frames(self, names: Sequence[str] | None = None) -> list[Path]:
        """The colour images: all, or those of these names."""
        if not self.images:
            raise InputError(
                f"{self.path} has no image named NAME-color.png or NAME-color.jpg, no color.png or rgb.png, "
                "and no images in a folder color or rgb."
            )
        for name in set(names or ()) - self.images.keys():
            raise unknown("frame", name, list(self.images)[:64])
        return [self.images[name] for name in dict.fromkeys(names or self.images)]

    def beside(self, image: Path, what: str) -> Path | None:
        """A frame's own depth, pose, intrinsics or mask."""
        name = frame_name(image)
        if self.is_nested(image):
            return self._first(pattern.format(name) for pattern in _IN_FOLDERS[what])
        starts = [f"{name}{joint}" for joint in "-_."] + [""] * bool(_LONE.fullmatch(image.name))
        return self._first(start + ending for ending in _ENDINGS[what] for start in starts)

    def is_nested(self, image: Path) -> bool:
        """Whether the image lies in a folder of its kind, as a data set's do."""
        return self._files.get(f"{image.parent.name}/{image.name}".lower()) == image

    def required(self, image: Path, what: str, advice: str = "") -> Path:
        if path := self.beside(image, what) or (self.shared_intrinsics if what == "intrinsics" else None):
            return path
        name = frame_name(image)
        wanted = _ENDINGS[what][0] if _LONE.fullmatch(image.name) else f"{name}-{_ENDINGS[what][0]}"
        if what == "intrinsics":
            wanted = f"camera_params.json, camera.json, meta.mat, intrinsics.txt or {name}-intrinsics.txt"
        if self.is_nested(image):
            others = {"intrinsics": ", camK.npy or intrinsic/intrinsic_depth.txt", "pose": " or cam_R_w2c"}
            wanted = _IN_FOLDERS[what][0].format(name) + others.get(what, "")
            raise InputError(f"{image} has no {what}: there is no {wanted} in {self.path}.{advice}")
        raise InputError(f"{image} has no {what}: there is no {wanted} beside it.{advice}")

    @cached_property
    def shared_intrinsics(self) -> Path | None:
        if path := self._first(_OWN_INTRINSICS) or self.intrinsics_of("depth") or self.intrinsics_of("color"):
            return path
        others = [self._files[name] for name in _OTHER_INTRINSICS if name in self._files]
        self._only(others, "files of intrinsics")
        # 3DMatch has one for all the sequences of a scene.
        return others[0] if others else self.above("camera-intrinsics.txt")

    def intrinsics_of(self, camera: str) -> Path | None:
        """The file for the `color` or the `depth` camera alone."""
        starts = "intrinsic/intrinsic_", "intrinsic_", "intrinsics_", "intrinsics-"
        return self._first(f"{start}{camera}.txt" for start in starts)

    def above(self, name: str) -> Path | None:
        """A file of the scene that this folder is a sequence of."""
        path = self.path.resolve()
        return path.with_name(name) if path.name.lower().startswith("seq") and path.with_name(name).is_file() else None

    @cached_property
    def object_masks(self) -> dict[str, list[Path]]:
        """BOP's masks, one for each object, by the names of their frames."""
        masks = defaultdict(list)
        for key, path in self._files.items():
            if key.startswith("mask_visib/") and key.endswith(".png"):
                masks[path.stem.rpartition("_")[0]].append(path)
        return dict(masks)

    def _first(self, names: Iterable[str]) -> Path | None:
        return next((self._files[key] for key in map(str.lower, names) if key in self._files), None)

    def _only(self, paths: Iterable[Path], what: str) -> None:
        if len(names := [path.name for path in paths]) > 1:
            raise InputError(f"{self.path} has {len(names)} {what}: {' and '.join(names)}. Keep the one that is meant.")


def _is_named(key: str) -> bool:
    return "/" not in key and bool(_NAMED.fullmatch(key))
