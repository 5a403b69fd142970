"""Listing outputs that have no list of files: those of an older tablehand, and copies made without hidden files."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tablehand.storage.documents import read_text
from tablehand.storage.own_files import UNVERIFIED, has_list, is_listed, is_own, list_as_own
from tablehand.text.redaction import remember, scrub
from tablehand.text.terminal import note

_MARK, _SIGNATURE_BYTES = b"\n%tablehand ", 29


def unlisted(paths: Iterable[Path]) -> list[Path]:
    """The files whose folders have no list. An older `export` listed its results, though not its config.yaml."""
    is_in_list = cache(has_list)
    return [path for path in paths if path.is_file() and not path.is_symlink() and not is_in_list(path.parent)]


def take_over(folder: Path, paths: Iterable[Path]) -> None:
    """Let these files be written again. Nothing tells whether they were edited, so each is backed up first."""
    list_as_own(paths, UNVERIFIED)
    note(f"{folder} has no list of what tablehand wrote. Each file that changes there is kept as NAME.bak.")


def hide_secrets(config: Path, settings: object) -> None:
    """An older tablehand saved some secrets, which must stay in neither a config.yaml nor its backup."""
    remember(settings)
    text = read_text(config, "settings file")
    if scrub(text) != text:
        partial = config.with_name(f".partial-{config.name}")
        partial.write_text(scrub(text), encoding="utf-8")
        partial.replace(config)


def take_over_sweep(reports: Sequence[Path]) -> None:
    """The same for the files that sum up a sweep, if the first is JSON of the kind that tablehand writes."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        if reports and not is_listed(reports[0]) and "format_version" in json.loads(reports[0].read_bytes()):
            # The first goes last, so that a kill cannot leave the others out.
            take_over(reports[0].parent, reversed(reports))


def take_over_video(path: Path, tag: str) -> None:
    """An older `tablehand video` ended its file with a hash of the rest."""
    if path.is_file() and not is_own(path, tag):
        data = path.read_bytes()
        digest = hashlib.sha256(data[:-_SIGNATURE_BYTES]).hexdigest()[:16]
        if data.endswith(_MARK + digest.encode() + b"\n"):
            list_as_own([path], tag)
