"""The paid replies of episodes that have no verdict yet, in `replies/ID/KEY.json`, so that none is asked twice."""

import json
from collections.abc import Iterator
from pathlib import Path

from tablehand.agent.models import Completion
from tablehand.agent.models.cost import Usage
from tablehand.storage.files import as_json, write_text
from tablehand.storage.own_files import copy_list, remove_own
from tablehand.storage.records import Record

_FOLDER, _FILES = "replies", "[0-9a-f]" * 16 + ".json"
REPLY_FILES = f"{_FOLDER}/[0-9]*/{_FILES}"


class PaidReply(Record):
    """`seconds` is the wait for it. With no `completion`, it is the cost of a request that brought no reply."""

    completion: Completion | None
    usage: Usage
    seconds: float


class PaidReplies:
    """Those of the run or shard in `path`. It also reads those of `others`, the other folders of the same run."""

    def __init__(self, path: Path, *others: Path) -> None:
        self._own = path / _FOLDER
        self._folders = [self._own, *(each / _FOLDER for each in others)]

    def get(self, episode: str, key: str) -> PaidReply | None:
        return next(filter(None, (_read(folder / episode / f"{key}.json") for folder in self._folders)), None)

    def save(self, episode: str, key: str, reply: PaidReply) -> None:
        (self._own / episode).mkdir(parents=True, exist_ok=True)
        write_text(self._own / episode / f"{key}.json", as_json(reply))

    def remove(self, episode: str, key: str) -> None:
        (self._own / episode / f"{key}.json").unlink(missing_ok=True)

    def usage(self, episode: str) -> Usage:
        return Usage.total(reply.usage for reply in self._replies(episode))

    def usages(self) -> dict[str, Usage]:
        """By episode."""
        episodes = {path.parent.name for folder in self._folders for path in folder.parent.glob(REPLY_FILES)}
        return {episode: self.usage(episode) for episode in sorted(episodes)}

    def forget(self, episode: str) -> None:
        """Remove an episode's replies, once its record has them."""
        if (self._own / episode).is_dir():
            remove_own(self._own / episode, _FILES)

    def tidy(self) -> None:
        for folder in *self._own.glob("[0-9]*/"), self._own:
            remove_own(folder)

    def move_to(self, other: "PaidReplies") -> None:
        for path in list(self._own.parent.glob(REPLY_FILES)):
            (target := other._own / path.parent.name).mkdir(parents=True, exist_ok=True)
            copy_list(path.parent, target)
            path.replace(target / path.name)
        self.tidy()

    def _replies(self, episode: str) -> Iterator[PaidReply]:
        return filter(None, (_read(path) for folder in self._folders for path in (folder / episode).glob(_FILES)))


def _read(path: Path) -> PaidReply | None:
    """A damaged reply is as good as none, and is asked again."""
    try:
        # Not pydantic's own parser, which refuses the lone surrogates that a model can write.
        return PaidReply.model_validate(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, RecursionError):
        return None
