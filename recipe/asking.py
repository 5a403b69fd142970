"""Putting many requests to a model. Each reply is kept as it comes, so that none is paid for twice."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from tablehand.agent.models import Completion, Model, Outage, Request
from tablehand.agent.models.interface import Flagged, generate, info_of, seed_for
from tablehand.errors import InputError, TablehandError, check_range
from tablehand.files import as_json

T = TypeVar("T")
Parts = Sequence[str | Image.Image]

JOURNAL = ".replies.sqlite"


@dataclass(frozen=True)
class Asker:
    """`load` is called only if a reply is lacking."""

    load: Callable[[], Model]
    label: str
    batch_size: int = 8
    max_tokens: int = 1024
    temperature: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("model.batch_size", self.batch_size, 1, 4096)
        check_range("model.max_tokens", self.max_tokens, 1, 1_000_000)
        check_range("model.temperature", self.temperature, 0, 10)


class Interview:
    """One model's replies, by key, kept in `folder`."""

    def __init__(self, asker: Asker, folder: Path) -> None:
        self._asker, self._path = asker, folder / JOURNAL
        self._model: Model | None = None

    @property
    def info(self) -> Mapping[str, Any]:
        """What the model said of itself when it was first asked."""
        return self._stored("model") or {}

    def replies(self, items: Iterable[tuple[str, T]], parts: Callable[[T], Parts]) -> Iterator[tuple[T, Completion]]:
        """In order. An outage raises TablehandError, once the other replies of its batch are kept."""
        items = iter(items)
        while batch := list(islice(items, self._asker.batch_size)):
            if lacking := {key: parts(item) for key, item in batch if self._stored(key) is None}:
                self._ask(lacking)
            yield from ((item, Completion(**self._stored(key))) for key, item in batch)

    def _ask(self, prompts: Mapping[str, Parts]) -> None:
        asker, model = self._asker, self._loaded()
        requests = [
            Request(tuple(parts), asker.max_tokens, asker.temperature, seed_for(asker.seed, key))
            for key, parts in prompts.items()
        ]
        if getattr(model, "is_concurrent", False):
            replies: Iterable[Completion | Outage] = (
                each.result() for each in [_start(model, one) for one in requests]
            )
        else:
            replies = generate(model, requests)
        outage = None
        for key, reply in zip(prompts, replies, strict=True):
            if isinstance(reply, Flagged):
                # It would be refused every time, and the other questions would never get their score.
                self._store(key, asdict(Completion("", stopped_by="moderation")))
            elif isinstance(reply, Outage):
                outage = reply
            else:
                self._store(key, asdict(replace(reply, text="") if reply.stopped_by else reply))
        if outage:
            raise TablehandError(f"The model gave no reply: {outage.reason}")

    def _loaded(self) -> Model:
        if self._model is None:
            model = self._asker.load()
            info = json.loads(as_json(info_of(model)))
            if not self.info:
                self._store("model", {"is_model": bool(getattr(model, "is_model", True)), **info})
            elif self.info.get("weights") != info.get("weights"):
                weights = self.info.get("weights")
                raise InputError(f"{self._path.parent} has replies of other weights ({weights}). Choose another out.")
            self._model = model
        return self._model

    def _stored(self, key: str) -> Any:
        found = self._path.exists() and self._run("SELECT value FROM kept WHERE key = ?", key)
        return json.loads(found[0]) if found else None

    def _store(self, key: str, value: object) -> None:
        self._run("INSERT OR REPLACE INTO kept VALUES (?, ?)", key, json.dumps(value))

    def _run(self, statement: str, *values: str) -> Any:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value TEXT)")
                return database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise TablehandError(f"Cannot keep the replies in {self._path}: {error}.") from None


def _start(model: Model, request: Request) -> Future[Completion | Outage]:
    future: Future[Completion | Outage] = Future()

    def ask() -> None:
        try:
            future.set_result(generate(model, [request])[0])
        except (Exception, SystemExit) as error:
            future.set_exception(error)

    # A daemon thread, not an executor's, which would hold up Ctrl-C until the server had answered.
    threading.Thread(target=ask, daemon=True).start()
    return future
