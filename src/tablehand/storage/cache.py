"""The user's cache folder, for what takes long to work out and can always be worked out again."""

import os
from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def cache_folder() -> Path:
    if chosen := os.environ.get("TABLEHAND_CACHE"):
        return Path(chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tablehand"
    except RuntimeError:  # A container's user may have no home. Nothing can be written under the null device.
        return Path(os.devnull)


def keep(path: Path, data: bytes) -> None:
    """Write to the cache, if it can be written. Other processes may be writing the same file."""
    partial = path.with_name(f".partial-{uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
