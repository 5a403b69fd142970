"""A model's replies, stored on disk as they come, so that none is paid for twice."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from tablehand.agent.models.config import ModelConfig
from tablehand.agent.models.interface import Completion, Flagged, Model, Outage, Parts, generate, info_of
from tablehand.agent.models.training_record import ModelInfo
from tablehand.errors import InputError, TablehandError
from tablehand.workers import in_thread

T = TypeVar("T")

REPLIES_FILE = ".replies.sqlite"


class ReplyCache:
    """One model's replies by key, kept in `folder`. The model is loaded only if a reply is lacking."""

    def __init__(self, config: ModelConfig, seed: int, folder: Path) -> None:
        self._config, self._seed, self._path = config, seed, folder / REPLIES_FILE

    @property
    def info(self) -> ModelInfo | None:
        """What the model said of itself when it was first asked."""
        stored = self._stored("model")
        return ModelInfo.model_validate({"label": self._config.label, **stored}) if stored else None

    def replies(self, items: Iterable[tuple[str, T]], parts: Callable[[T], Parts]) -> Iterator[tuple[T, Completion]]:
        """Each item with its reply, in order. An outage raises, once the other replies of its batch are kept."""
        items = iter(items)
        while batch := list(islice(items, self._config.batch_size)):
            if lacking := {key: parts(item) for key, item in batch if self._stored(key) is None}:
                self._ask(lacking)
            yield from ((item, Completion(**self._stored(key))) for key, item in batch)

    def _ask(self, prompts: Mapping[str, Parts]) -> None:
        model, outage = self._model, None
        requests = [self._config.request(parts, self._seed, key) for key, parts in prompts.items()]
        if getattr(model, "is_concurrent", False):
            futures = [in_thread(generate, model, [request]) for request in requests]
            replies: Iterable[Completion | Outage] = (future.result()[0] for future in futures)
        else:
            replies = generate(model, requests)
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

    @cached_property
    def _model(self) -> Model:
        model = self._config.load()
        info = info_of(model)
        if not self.info:
            self._store("model", {"is_model": bool(getattr(model, "is_model", True)), **info})
        elif (weights := getattr(self.info, "weights", None)) != info.get("weights"):
            raise InputError(f"{self._path.parent} has replies of other weights ({weights}). Choose another out.")
        return model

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
