"""Telling the files that a command wrote from a user's, in a folder that may hold both."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tablehand.errors import InputError
from tablehand.files import file_fingerprint

# A line for each file that was written, with its hash. Lines are only added, so commands need no lock.
_LIST = ".tablehand-files"


def is_own(path: Path) -> bool:
    """Whether tablehand wrote this file, and nobody has changed it since."""
    try:
        return _line(path) in path.with_name(_LIST).read_bytes().splitlines(keepends=True)
    except OSError:
        return False


def has_list(folder: Path) -> bool:
    return (folder / _LIST).exists()


def own_json(path: Path) -> dict[str, Any]:
    """What a JSON file holds if it is of the kind that tablehand writes, and else nothing."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) and "format_version" in document else {}


def check_replaceable(paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path) and not is_own(path):
            raise in_the_way(path)


def in_the_way(path: Path) -> InputError:
    return InputError(f"{path} would be replaced, and it is not as tablehand wrote it. Move it, or choose another out.")


@contextmanager
def owning(*paths: Path) -> Iterator[None]:
    """The block may write these files, which a later command may then replace."""
    check_replaceable(paths)
    try:
        yield
    finally:
        list_as_own(paths)


def list_as_own(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_file() and not is_own(path):
            with path.with_name(_LIST).open("ab") as listed:
                listed.write(_line(path))


def delete_own(folder: Path) -> None:
    """Delete the listed files that nobody has changed, and the folder if they were all that it held."""
    if has_list(folder):
        for path in list(filter(is_own, folder.iterdir())):
            path.unlink()
        remove_own(folder, _LIST)


def remove_own(folder: Path, *patterns: str) -> None:
    """Delete the files that match, and the folder if they were all that it held."""
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        path.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _line(path: Path) -> bytes:
    return f"{file_fingerprint(path)} {quote(os.fsencode(path.name))}\n".encode()
