"""Reading run folders, finished or not, alone or in a sweep. Nothing is written into them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tablehand.config import CommandConfig, setting
from tablehand.envs.suites.suite import episode_id, parse_indexes
from tablehand.errors import InputError
from tablehand.eval.record import FORMAT_VERSION, EpisodeRecord
from tablehand.eval.record_reader import read_record
from tablehand.eval.summary import Summary, summarize
from tablehand.folders import StoredConfig, read_config
from tablehand.limits import MAX_EPISODES
from tablehand.text import one_line

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_RUNS = 64


@dataclass(frozen=True)
class Run:
    """A run's folder, which is read on first use. `config` is None if its settings are missing or damaged."""

    name: str
    path: Path
    config: StoredConfig | None = field(repr=False)

    @cached_property
    def summary(self) -> Summary:
        """From the episodes themselves, so that it is whole for a run that was killed or is of an older format."""
        return summarize(map(read_record, self.episode_folders.values()), self.count_pending())

    @cached_property
    def episodes(self) -> list[EpisodeRecord]:
        return list(map(read_record, self.episode_folders.values()))

    def to_pandas(self) -> "DataFrame":
        """A row for each episode, with its cause if it was lost."""
        from tablehand.eval.compare.exports import episode_frame  # That module builds on this one.

        return episode_frame([self])

    @cached_property
    def episode_folders(self) -> dict[str, Path]:
        """By ID, in order. Shards that are not yet merged count too."""
        folders = [*self.path.glob("episodes/*"), *sorted(self.path.glob("shards/*/episodes/*"))]
        # A shard holds only what the whole run lacked, or its second try at an outage.
        found = {each.name: each for each in folders if each.name.isascii() and each.name.isdecimal() and each.is_dir()}
        return {name: found[name] for name in sorted(found, key=lambda name: (len(name), name))}

    def count_pending(self) -> int:
        """The episodes that its settings ask for, and that have not been played."""
        played = self.episode_folders
        asked, named, task = (self.config and self.config.get(key) for key in ("episodes", "indexes", "task"))
        if isinstance(named, str):
            with suppress(InputError):
                return sum(episode_id(index) not in played for index in parse_indexes(named, "indexes", MAX_EPISODES))
        if not isinstance(asked, int):
            return int(not played)
        # One task's IDs are not the first ones.
        return max(asked - sum(bool(task) or int(name) < asked for name in played), 0)


class RunsConfig(CommandConfig):
    """The settings of a command that reads runs."""

    runs: list[str] = setting(..., "folders from `tablehand eval` or `run`, or of sweeps; give them by position")
    out: str | None = setting(None, "where to write (default: a new folder under runs/)", exclude=True)

    def by_name(self, runs: Sequence[Run]) -> Self:
        """As it is saved. The output may be shared, and the runs' paths are private."""
        return self.but(runs=[run.name for run in runs])


def find_runs(paths: Sequence[Path | str]) -> list[Run]:
    """Each path is a run, or a folder of runs. A run is named by as much of its path as sets it apart."""
    folders = [Path(os.path.abspath(each)) for path in paths for each in _runs_in(Path(path).expanduser())]  # noqa: PTH100
    if len(folders) > MAX_RUNS:
        raise InputError(f"That is {len(folders)} runs, and the limit is {MAX_RUNS}. Name fewer.")
    real = [each.resolve() for each in folders]
    if twice := next((each for each, place in zip(folders, real, strict=True) if real.count(place) > 1), None):
        raise InputError(f"The run {twice} is named twice. Name it once.")
    return [Run(_name(each, folders), each, _config(each)) for each in folders]


def _runs_in(path: Path) -> list[Path]:
    if not path.is_dir():
        cause = "is a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Name the folder of a run or of a sweep.")
    runs = [path] if _is_run(path) else [each for each in sorted(path.iterdir()) if _is_run(each)]
    if not runs:
        raise InputError(f"{path} holds no run of `tablehand eval` or `tablehand run`, and nor does a folder in it.")
    return runs


def _is_run(path: Path) -> bool:
    return _config(path) is not None or any(path.glob("episodes/*/episode.json"))


def _config(path: Path) -> StoredConfig | None:
    for config in path / "config.yaml", *sorted(path.glob("shards/*/config.yaml"))[:1]:
        if (stored := read_config(config)) and stored.command in ("run", "eval"):
            if stored.format_version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
            return stored
    return None


def _name(folder: Path, folders: Sequence[Path]) -> str:
    # The runs of one sweep are named alike, or one of them would seem to be from elsewhere.
    siblings = [each for each in folders if each.parent == folder.parent]
    for depth in range(1, len(folder.parts) + 1):
        if sum(other.parts[-depth:] == each.parts[-depth:] for other in folders for each in siblings) == len(siblings):
            break
    return one_line("/".join(folder.parts[-depth:]), 4096)
