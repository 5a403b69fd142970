"""Episodes side by side or in a grid, as one video."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tablehand.errors import InputError
from tablehand.eval.video.caption import band_height
from tablehand.eval.video.encoding import join, write_frames
from tablehand.eval.video.film import Film, VideoStyle
from tablehand.runtime.workers import Pool

MAX_TILES = 64
MAX_WIDTH, MAX_HEIGHT = 4096, 4096
_USUAL_SIDE, _USUAL_WIDTH = 500, 2000
_LEAST_SIDE, _LEAST_SCALE = 64, 0.6
GAP = 4


class Tile(NamedTuple):
    folder: Path
    title: str


class Layout(NamedTuple):
    """`size` is the whole frame's, and `corners` has each tile's top left."""

    size: tuple[int, int]
    picture: tuple[int, int]
    scale: float
    corners: list[tuple[int, int]]


def lay_out(tiles: int, columns: int, band: int, width: int | None, height: int | None) -> Layout:
    """Under each picture goes a band that is `band` high at scale 1. Without a height, the pictures are square."""
    rows = math.ceil(tiles / columns)
    width = width or min(columns * (_USUAL_SIDE + GAP) - GAP, _USUAL_WIDTH)
    across = (width + GAP) // columns - GAP
    down = height and (height + GAP) // rows - GAP
    scale = max(min(across / _USUAL_SIDE, down / (_USUAL_SIDE + band) if down else math.inf), _LEAST_SCALE)
    down = across + round(scale * band) if down is None else down
    picture = across, down - round(scale * band)
    height = height or 2 * math.ceil((rows * (down + GAP) - GAP) / 2)
    if min(picture) < _LEAST_SIDE:
        raise InputError(f"That leaves each picture under {_LEAST_SIDE} px. Raise size, or show fewer at once.")
    if width > MAX_WIDTH or height > MAX_HEIGHT:
        raise InputError(
            f"That makes {width}x{height} px, and the limit is {MAX_WIDTH}x{MAX_HEIGHT}. Lower size, or show fewer."
        )
    corners = [(n % columns * (across + GAP), n // columns * (down + GAP)) for n in range(tiles)]
    return Layout((width, height), picture, scale, corners)


def video_layout(
    tiles: Sequence[Tile], columns: int, style: VideoStyle, width: int | None, height: int | None
) -> Layout:
    return lay_out(len(tiles), columns, band_height(style.caption, any(tile.title for tile in tiles)), width, height)


def write_montage(
    tiles: Sequence[Tile], layout: Layout, style: VideoStyle, out: Path, workers: int, advance: Callable[[], None]
) -> None:
    """The episodes start together, and each holds its verdict until the longest has ended."""
    style = replace(style, size=layout.picture, scale=layout.scale)
    if any(tile.title for tile in tiles):
        tiles = [tile._replace(title=tile.title or " ") for tile in tiles]
    length = max(Film(tile.folder, style).length for tile in tiles)
    # Beside the result, as the system's own folder may be a small one in memory.
    with (
        tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as folder,
        Pool(min(workers, len(tiles))) as pool,
    ):
        parts = [Path(folder, f"{number}.mp4").absolute() for number in range(len(tiles))]
        for _ in pool.map(partial(_write_tile, style, length), zip(tiles, parts, strict=True)):
            advance()
        join(parts, layout.corners, layout.size, out)


def _write_tile(style: VideoStyle, length: int, job: tuple[Tile, Path]) -> None:
    tile, path = job
    write_frames(Film(tile.folder, style, tile.title).frames(length), path, style.fps, is_lossless=True)
