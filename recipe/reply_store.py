"""The file in which a folder keeps a model's replies, and the cost of the requests that brought none."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from tablehand.agent.models.cost import Usage
from tablehand.agent.models.interface import Completion, Request
from tablehand.errors import TablehandError
from tablehand.eval.budget import usage_of

REPLIES_FILE = ".replies.sqlite"
_FORMAT_VERSION = 2
# The keys that are no reply's. Format 1 has only the first.
_MODEL, _FORMAT, _LOSS = "model", "format_version", "loss/"


class ReplyStore:
    """The replies in `folder`, by key. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        self.path, self._lock = folder / REPLIES_FILE, threading.Lock()

    @property
    def is_format_1(self) -> bool:
        return self.model_info is not None and self._get(_FORMAT) is None

    @property
    def model_info(self) -> dict[str, Any] | None:
        info: dict[str, Any] | None = self._get(_MODEL)
        return info

    def save_model_info(self, info: dict[str, Any]) -> None:
        if self.model_info is None:
            self._put(_FORMAT, _FORMAT_VERSION)
        self._put(_MODEL, info)

    def reply(self, key: str) -> Completion | None:
        return Completion(**stored) if (stored := self._get(key)) else None

    def save_reply(self, key: str, reply: Completion) -> None:
        self._put(key, asdict(reply))

    def replies(self) -> Iterator[tuple[str, Completion]]:
        for key, value in self._entries():
            if key not in (_MODEL, _FORMAT) and not key.startswith(_LOSS):
                yield key, Completion(**value)

    def discard(self, key: str, max_tokens: int) -> None:
        """Have a reply asked for again, and keep its cost. `max_tokens` is the limit that it had."""
        if reply := self.reply(key):
            self._put(_LOSS + token_hex(8), usage_of(reply, max_tokens).model_dump())
            self._remove(key)

    def add_loss(self, request: Request, usage: Usage) -> Callable[[], None]:
        self._put(key := _LOSS + token_hex(8), usage.model_dump())
        return partial(self._remove, key)

    def paid(self, max_tokens: int) -> Usage:
        """All that the folder has cost."""
        losses = [Usage.model_validate(value) for key, value in self._entries() if key.startswith(_LOSS)]
        return Usage.total([*losses, *(usage_of(reply, max_tokens) for _, reply in self.replies())])

    def _entries(self) -> Iterator[tuple[str, Any]]:
        """Read them to the end before any other use of the store."""
        if self.path.exists():
            with self._opened() as database:
                yield from ((key, json.loads(value)) for key, value in database.execute("SELECT key, value FROM kept"))

    def _get(self, key: str) -> Any:
        if not self.path.exists():
            return None
        with self._opened() as database:
            found = database.execute("SELECT value FROM kept WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def _put(self, key: str, value: object) -> None:
        with self._opened() as database:
            database.execute("INSERT OR REPLACE INTO kept VALUES (?, ?)", (key, json.dumps(value)))

    def _remove(self, key: str) -> None:
        with self._opened() as database:
            database.execute("DELETE FROM kept WHERE key = ?", (key,))

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, closing(sqlite3.connect(self.path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value TEXT)")
                yield database
        except sqlite3.Error as error:
            raise TablehandError(f"Cannot keep the replies in {self.path}: {error}.") from None
