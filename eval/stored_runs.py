"""Run folders as others left them: finished or not, alone or in a sweep. Nothing is written into them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tablehand.errors import InputError
from tablehand.eval.record import FORMAT_VERSION
from tablehand.folders import read_config
from tablehand.text import one_line

MAX_RUNS = 64
_COMMANDS = ("run", "eval")


@dataclass(frozen=True)
class StoredRun:
    """`settings` is empty if the folder's are missing or damaged."""

    name: str
    path: Path
    settings: dict[str, Any]

    @cached_property
    def episodes(self) -> dict[str, Path]:
        """Each episode's folder by its ID, in order. Shards that are not yet merged count too."""
        folders = [*self.path.glob("episodes/*"), *sorted(self.path.glob("shards/*/episodes/*"))]
        # A shard holds only what the whole run lacked, or its second try at an outage.
        found = {each.name: each for each in folders if each.name.isascii() and each.name.isdecimal() and each.is_dir()}
        return {name: found[name] for name in sorted(found, key=lambda name: (len(name), name))}


def find_runs(paths: Sequence[Path]) -> list[StoredRun]:
    """Each path is a run, or a folder of runs. A run is named by as much of its path as sets it apart."""
    folders = [Path(os.path.abspath(each)) for path in paths for each in _runs_in(path)]  # noqa: PTH100
    if len(folders) > MAX_RUNS:
        raise InputError(f"That is {len(folders)} runs, and the limit is {MAX_RUNS}. Name fewer.")
    real = [each.resolve() for each in folders]
    if twice := next((each for each, place in zip(folders, real, strict=True) if real.count(place) > 1), None):
        raise InputError(f"The run {twice} is named twice. Name it once.")
    return [StoredRun(_name(each, folders), each, _settings(each)) for each in folders]


def _runs_in(path: Path) -> list[Path]:
    if not path.is_dir():
        cause = "is a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Name the folder of a run or of a sweep.")
    runs = [path] if _is_run(path) else [each for each in sorted(path.iterdir()) if _is_run(each)]
    if not runs:
        raise InputError(f"{path} holds no run of `tablehand eval` or `tablehand run`, and nor does a folder in it.")
    return runs


def _is_run(path: Path) -> bool:
    return _settings(path).get("command") in _COMMANDS or any(path.glob("episodes/*/episode.json"))


def _settings(path: Path) -> dict[str, Any]:
    for config in path / "config.yaml", *sorted(path.glob("shards/*/config.yaml"))[:1]:
        if stored := read_config(config):
            if stored["format_version"] > FORMAT_VERSION and stored.get("command") in _COMMANDS:
                raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
            return stored
    return {}


def _name(folder: Path, folders: Sequence[Path]) -> str:
    # The runs of one sweep are named alike, or one of them would seem to be from elsewhere.
    siblings = [each for each in folders if each.parent == folder.parent]
    for depth in range(1, len(folder.parts) + 1):
        if sum(other.parts[-depth:] == each.parts[-depth:] for other in folders for each in siblings) == len(siblings):
            break
    return one_line("/".join(folder.parts[-depth:]), 4096)
