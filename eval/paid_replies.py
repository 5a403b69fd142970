"""This file goes once `eval/run/saved.py` calls `usages_in`."""

from pathlib import Path

from tablehand.agent.models.cache import usages_in
from tablehand.agent.models.cost import Usage


class PaidReplies:
    def __init__(self, *folders: Path) -> None:
        self._folders = folders

    def usages(self) -> dict[str, Usage]:
        return usages_in(self._folders)
