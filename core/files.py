"""Reading text as people save it, and writing files that are never seen half-written."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tablehand.errors import InputError

MAX_TEXT_BYTES = 256 * 1024


def read_text(path: Path, what: str) -> str:
    """Read UTF-8, UTF-16 or Windows-1252 text, with any line endings."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"The {what} {path} is larger than the limit of {MAX_TEXT_BYTES // 1024} KB.")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_utf16 else ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"The {what} {path} is not text. Save it as UTF-8.")


def fingerprint(contents: object) -> str:
    """A short hash of any JSON value, to tell whether what a file held has changed."""
    return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:16]


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds."""
    # One fixed name, so that the next write clears away what a killed process left.
    partial = path.with_name(f".partial-{path.name}")
    partial.unlink(missing_ok=True)
    try:
        yield partial
        flush_to_disk(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Before a rename: a power cut could otherwise leave an empty file, and NFS reports a full disk only now."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def as_json(document: object) -> str:
    # A user's model may put anything into its `info`.
    return json.dumps(document, indent=2, default=str) + "\n"
