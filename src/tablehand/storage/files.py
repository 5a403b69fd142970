"""Writing files that are never seen half-written, and telling whether one has changed."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from tablehand.storage.own_files import put
from tablehand.text.redaction import scrub


def fingerprint(contents: object) -> str:
    """A short hash of any JSON value, to tell whether what a file held has changed."""
    return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:16]


def file_fingerprint(path: Path) -> str:
    """A short hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only if the block succeeds.

    Raises InputError if the file at `path` is a user's: see `own_files`.
    """
    # One fixed name, so that the next write clears away what a killed process left.
    partial = path.with_name(f".partial-{path.name}")
    partial.unlink(missing_ok=True)
    try:
        yield partial
        flush_to_disk(partial)
        put(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """Wait until a file's bytes are on the disk.

    Without this, a power cut after a rename could leave the file empty. NFS also reports a full disk only now.
    """
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    """Write a text file whole or not at all, with any secret in it hidden."""
    with replacing(path) as partial:
        partial.write_text(scrub(text), encoding="utf-8")


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write many text files. Several at once share their wait for the disk, which is most of the time."""
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(write_text, texts.keys(), texts.values()))


def as_json(document: object) -> str:
    """A document as indented JSON, with any secret in it hidden."""
    return scrub(json.dumps(document, indent=2, default=plain)) + "\n"


def plain(value: object) -> object:
    """A value that `json` can write: a record's fields, or else the value as text, as for a user's `info`."""
    return value.model_dump() if isinstance(value, BaseModel) else str(value)
