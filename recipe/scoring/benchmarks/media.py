"""Finding, checking and loading the images and videos of a benchmark's rows. Nothing is downloaded."""

import os
import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from urllib.parse import unquote

from PIL import Image

from tablehand.errors import InputError
from tablehand.recipe.images import Encoded, checked_image_size, decoded_size, find_image, load_image
from tablehand.recipe.scoring.benchmarks.rows import Inline
from tablehand.recipe.scoring.benchmarks.video import count_frames, read_frames
from tablehand.recipe.scoring.questions import Picture
from tablehand.text.escaping import one_line

_URL = re.compile(r"([a-z][a-z0-9+]+)://(?:[^/@]*@)?([^/?#]*)([^?#]*)", re.IGNORECASE)


class Media:
    """The pictures of one file's rows. Each is checked once, and loaded only when it is shown.

    Linked files are looked for in `folder`, and then beside the file. `source` says where they can be had.
    """

    def __init__(self, file: Path, folder: Path | None, frames: int, frame_size: int, source: str) -> None:
        self._count, self._source, self._checked_digests = frames, source, set[str]()
        self._check_video, self._check_image = cache(count_frames), cache(checked_image_size)
        self._bases = [*filter(None, [folder]), file.parent]
        # Where the benchmarks' archives unpack to, and where VLMEvalKit keeps images.
        inner = "", "data", "video", "videos", "images", f"images/{file.stem.removesuffix('_local')}"
        self._roots = [base / name for base in self._bases for name in inner if (base / name).is_dir()]
        self._frames = lru_cache(maxsize=1)(partial(read_frames, count=frames, size=frame_size))

    def images(self, images: Sequence[Inline | str]) -> list[Picture]:
        return [self._inline(image) if isinstance(image, Inline) else self._linked(image) for image in images]

    def frames(self, video: str) -> list[Picture]:
        path = self._found("video", video, f"{video}.mp4")
        self._check_video(path)
        return [partial(self._frame, path, number) for number in range(self._count)]

    def _frame(self, video: Path, number: int) -> Image.Image:
        return self._frames(video)[number]

    def _inline(self, image: Inline) -> Picture:
        def encoded() -> Encoded:
            return Encoded(image.read(), f"on line {image.line}")

        if image.digest not in self._checked_digests:
            decoded_size(encoded())
            self._checked_digests.add(image.digest)
        return lambda: load_image(encoded())

    def _linked(self, name: str) -> Picture:
        path = self._found("image", name)
        self._check_image(path)
        return partial(load_image, path)

    def _found(self, what: str, *names: str) -> Path:
        if url := _URL.match(names[0]):
            names = unquote(url[2] + url[3]), unquote(url[3])
        # EASI's paths may start with a slash, and still be relative.
        paths = [find_image(root, name.lstrip("/\\") or ".") for name in names for root in self._roots]
        for path in paths if url else [*paths, *filter(Path.is_absolute, map(Path, names))]:
            if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a name that is too long.)
                return path
        shown, places = one_line(names[0], 200), " or ".join(map(str, self._bases))
        if url:
            raise InputError(
                f"the {what} {url[1]}://{shown} is a URL, and none is fetched. Download it with `wget -x`, which keeps "
                "its path, and give that folder as media=DIR."
            )
        raise InputError(f"the {what} {shown} is not in {places}. Give {self._source} as media=DIR.")
