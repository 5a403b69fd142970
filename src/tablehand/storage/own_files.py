"""The one rule on what may be replaced or deleted: only a file that tablehand wrote, and that nobody has edited since.

Each folder lists the files that were written into it, with their hashes, so it can be moved or copied. Names that
start with `.partial` are work in progress, and always ours.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from urllib.parse import quote

from tablehand.errors import InputError

# A line for each version of a file: its hash, its name and any tag. Lines are only added, so commands need no lock.
LIST = ".tablehand-files"
# The tag of a file that was found in an output folder with no list. It may have been edited, so it gets a backup.
UNVERIFIED = "unverified"
_WEIGHTS, _MOST_HASHED_BYTES = (".safetensors", ".distcp"), 2**26


def is_own(path: Path, tag: str = "") -> bool:
    """Whether this file was listed with this tag, and nobody has changed it since."""
    return _line(path, tag) in _read_list(path.parent)


def is_listed(path: Path) -> bool:
    """Whether tablehand has ever written or found a file under this name."""
    return any(line.split()[1:2] == [_name(path)] for line in _read_list(path.parent).splitlines())


def has_list(folder: Path) -> bool:
    """Whether a command has listed what it wrote into this folder. Lines with a tag do not count."""
    return any(len(line.split()) == 2 for line in _read_list(folder).splitlines())


def is_replaceable(path: Path) -> bool:
    return not _in_the_way([path])


def check_replaceable(paths: Iterable[Path], tag: str = "") -> None:
    """Raise InputError if a user's file has one of these names. Commands call it before they do any work."""
    if theirs := _in_the_way(paths, tag):
        others = f" So would {len(theirs) - 1} more, such as {theirs[1].name}." if len(theirs) > 1 else ""
        raise InputError(
            f"{theirs[0]} would be replaced, and it is not as tablehand wrote it.{others} "
            "Move it, or choose another out."
        )


def put(written: Path, path: Path, tag: str = "") -> None:
    """Move a file that was just written to `path`. With a `tag`, it replaces only a file that has the same one."""
    line = _line(written, tag, path)
    if _line(path, tag) == line:
        written.unlink()
        return
    if os.path.lexists(path) and not is_own(path, tag):
        check_replaceable([path], tag)
        _back_up(path)
    # First, so that a kill cannot leave a file of ours that is not listed.
    _add_to_list(path.parent, line)
    written.replace(path)


def list_as_own(paths: Iterable[Path], tag: str = "") -> None:
    """List files that are already there, such as those that a library has written into a `.partial` folder."""
    for path in paths:
        if path.is_file() and not path.is_symlink():
            _add_to_list(path.parent, _line(path, tag))


def copy_list(source: Path, target: Path) -> None:
    """Let files be moved or copied from one folder to another, and stay whose they are."""
    _add_to_list(target, _read_list(source))


def clear(paths: Iterable[Path]) -> None:
    """Take these files out of the way, in this order. If one is a user's, raise InputError and change nothing."""
    check_replaceable(paths := list(paths))
    for path in filter(os.path.lexists, paths):
        if not is_own(path):
            _back_up(path)
        path.unlink()


def delete_own(paths: Iterable[Path]) -> None:
    """Delete those of these files that are ours, and leave the others."""
    read_list = cache(_read_list)
    for path in list(paths):
        if _line(path) in read_list(path.parent):
            path.unlink()


def remove_own(folder: Path, *patterns: str) -> None:
    """Delete our files that match, and the folder if they were all that it held."""
    delete_own(path for pattern in patterns for path in folder.glob(pattern))
    with suppress(OSError):
        leftovers = list(folder.iterdir())
        if all(path.name == LIST or path.name.startswith(".partial-") for path in leftovers):
            for path in leftovers:
                path.unlink()
            folder.rmdir()


def _in_the_way(paths: Iterable[Path], tag: str = "") -> list[Path]:
    theirs, read_list = [], cache(_read_list)
    for path in filter(os.path.lexists, paths):
        line = _line(path, tag)
        if line in read_list(path.parent):
            continue
        # The list is read again, as a command that is running in that folder may have just replaced the file.
        listed = _read_list(path.parent)
        if line not in listed and _line(path, UNVERIFIED) not in listed and os.path.lexists(path):
            theirs.append(path)
    return theirs


def _back_up(path: Path) -> None:
    """By a copy. After a rename, a kill could leave a folder without its config.yaml."""
    backups = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    shutil.copy2(path, next(backup for backup in backups if not os.path.lexists(backup)))


def _read_list(folder: Path) -> bytes:
    try:
        return (folder / LIST).read_bytes()
    except OSError:
        return b""


def _add_to_list(folder: Path, lines: bytes) -> None:
    with (folder / LIST).open("ab") as listed:
        listed.write(lines)


def _line(path: Path, tag: str = "", listed_as: Path | None = None) -> bytes:
    return b" ".join([_version(path).encode(), _name(listed_as or path), *tag.encode().split()]) + b"\n"


def _name(path: Path) -> bytes:
    return quote(os.fsencode(path.name)).encode()


def _version(path: Path) -> str:
    """What changes when a file does. A link, a folder or a file that cannot be read gets one that no list has."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            status = path.stat()
            # Reading gigabytes at each checkpoint would hold up a training. A copy that loses the time is just kept.
            if path.suffix in _WEIGHTS and status.st_size > _MOST_HASHED_BYTES:
                return f"{status.st_size}-{status.st_mtime_ns}"
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return "unknown"
