"""Following a training as it goes."""

from typing import Any

from tablehand.recipe.training.index import Index


class Watcher:
    def checked(self) -> None:
        """One more sample."""

    def started(self, index: Index, steps: int, done: int) -> None:
        """`done` steps were taken before."""

    def stepped(self, log: list[dict[str, Any]]) -> None:
        """The log's last entry is new."""
