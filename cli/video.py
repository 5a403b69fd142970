"""`tablehand video`: stored episodes drawn again, as a video or a strip of stills."""

import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tablehand.cli.overrides import Settings
from tablehand.cli.terminal import Bar, note, say
from tablehand.envs.sim.motion import FRAMES_PER_SECOND
from tablehand.envs.suites.suite import episode_id, parse_indexes
from tablehand.errors import InputError, TablehandError, check_range, unknown
from tablehand.eval.record_reader import motion_of, read_record
from tablehand.eval.stored_runs import StoredRun, find_runs
from tablehand.eval.video.cameras import CAMERAS
from tablehand.eval.video.caption import CAPTIONS
from tablehand.eval.video.film import VideoStyle
from tablehand.eval.video.montage import MAX_TILES, Tile, video_layout, write_montage
from tablehand.eval.video.signature import is_signed, sign
from tablehand.eval.video.strip import STILL_FORMATS, strip_layout, write_strip
from tablehand.own_files import in_the_way
from tablehand.text import one_line
from tablehand.workers import default_workers

DEFAULT_SUFFIX = ".mp4"
_GIF_FPS = 12


def prepare(settings: Settings) -> Callable[[], int]:
    out = Path(settings["out"])
    suffix = _checked_suffix(out)
    runs = find_runs([Path(each).expanduser() for each in settings["runs"]])
    ids, style, (width, height) = (
        _episodes(settings["episode"], runs),
        _style(settings, suffix),
        _size(settings["size"]),
    )
    if len(ids) * len(runs) > MAX_TILES:
        raise InputError(f"That is {len(ids) * len(runs)} episodes at once, and the limit is {MAX_TILES}. Name fewer.")
    tiles = _tiles(runs, ids, style.caption)
    if suffix == ".mp4" and any(side % 2 for side in (width, height) if side):
        raise InputError("An MP4's width and height must be even. Change size by a pixel.")
    columns = len(runs) if len(runs) > 1 else len(ids) if len(ids) < 4 else math.ceil(math.sqrt(len(ids)))
    columns = columns if settings["columns"] is None else settings["columns"]
    workers = default_workers() if settings["workers"] is None else settings["workers"]
    check_range("columns", columns, 1, MAX_TILES)
    check_range("frames", settings["frames"], 2, 16)
    check_range("workers", workers, 1, 256)
    if suffix in STILL_FORMATS:
        layout = strip_layout(tiles, settings["frames"], style, width, height)
    else:
        layout = video_layout(tiles, min(columns, len(tiles)), style, width, height)

    def execute() -> int:
        note("Drawing {}x{} px...".format(*layout.size))
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            with Bar("Episodes", len(tiles)) as bar:
                if suffix in STILL_FORMATS:
                    write_strip(tiles, layout, style, out, bar.advance)
                else:
                    write_montage(tiles, layout, style, out, workers, bar.advance)
            sign(out)
        except OSError as error:
            raise TablehandError(f"Cannot write {out}: {one_line(error.strerror or str(error), 200)}.") from None
        say(f"Saved {out}")
        return 0

    return execute


def _checked_suffix(out: Path) -> str:
    suffixes = ".mp4", ".gif", *STILL_FORMATS
    if out.suffix.lower() not in suffixes or out.is_dir():
        raise InputError(f"out must name a file that ends in one of: {', '.join(suffixes)}.")
    if (out.parent / "episode.json").exists():
        raise InputError(f"{out.parent} is an episode's record, which stays as it was played. Choose another out.")
    if os.path.lexists(out) and not is_signed(out):
        raise in_the_way(out)
    return out.suffix.lower()


def _style(settings: Settings, suffix: str) -> VideoStyle:
    for key, choices in ("camera", CAMERAS), ("caption", CAPTIONS):
        if settings[key] not in choices:
            raise unknown(key, settings[key], choices)
    if settings["caption"] == "reasoning" and suffix in STILL_FORMATS:
        raise InputError("A strip has no room for the reasoning. Leave out caption, or write a video.")
    fps = settings["fps"] if settings["fps"] is not None else _GIF_FPS if suffix == ".gif" else FRAMES_PER_SECOND
    check_range("fps", fps, 1, 50)
    check_range("speed", settings["speed"], 0.1, 20)
    return VideoStyle(camera=settings["camera"], caption=settings["caption"], fps=fps, speed=settings["speed"])


def _size(text: str | None) -> tuple[int | None, int | None]:
    if text is None:
        return None, None
    if not (found := re.fullmatch(r"([1-9][0-9]{0,8})(?:x([1-9][0-9]{0,8}))?", text.lower())):
        raise InputError(f"size is a width, such as 800, or both sides, such as 1280x720; not {one_line(text, 40)}.")
    return int(found[1]), (found[2] and int(found[2])) or None


def _episodes(text: str | None, runs: Sequence[StoredRun]) -> list[str]:
    if text is None:
        if len(ids := {name for run in runs for name in run.episodes}) == 1:
            return list(ids)
        raise InputError("Say which episode, as in episode=17. For a grid, name several: episode=0-3 or episode=2+7+9")
    return list(map(episode_id, parse_indexes(text, "episode", MAX_TILES)))


def _tiles(runs: Sequence[StoredRun], ids: Sequence[str], caption: str) -> list[Tile]:
    """Every file is read now, so that a damaged one shows before minutes of drawing."""
    tiles = []
    for name in ids:
        records = []
        for run in runs:
            if name not in run.episodes:
                have = list(run.episodes)
                held = f"It has {len(have)}, from {have[0]} to {have[-1]}." if have else "It has none yet."
                raise InputError(f"{run.path} has no episode {name}. {held}")
            records.append(read_record(run.episodes[name]))
            motion_of(records[-1], run.episodes[name])
        if any(record["scene"]["objects"] != records[0]["scene"]["objects"] for record in records):
            note(f"Episode {name} is not the same scene in all of these runs.")
        for run, record in zip(runs, records, strict=True):
            # Even without a caption, a script never passes for a model.
            player = record["policy"]["label"] if caption == "none" and not record["policy"]["is_model"] else ""
            tiles.append(Tile(run.episodes[name], " · ".join(filter(None, [player, run.name * (len(runs) > 1)]))))
    return tiles
