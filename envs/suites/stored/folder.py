"""Finding the stored episodes in a user's download, in the original's order."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tablehand.envs.scene.data import Scene
from tablehand.envs.suites.stored.episode import read_episode
from tablehand.errors import InputError

SIZES = {"base": 48, "common_sense": 48, "complex": 48, "spatial": 48, "visual": 36}
DOWNLOAD = "https://huggingface.co/datasets/EmbodiedBench/EB-Manipulation"
MAX_STORED = 5000
_TASKS = {"pick_cube": "pick", "stack_cubes": "stack", "place_into_shape_sorter": "sort", "wipe_table": "wipe"}
_EPISODE = re.compile(rf"({'|'.join(_TASKS)})_\w+/variation([0-9]+)/episodes/episode([0-9]+)")


@dataclass(frozen=True)
class StoredEpisode:
    """One of EmbodiedBench's episodes. `name` is its folder's path under `eval`."""

    name: str
    scene: Scene


def subsets_in(folder: str) -> dict[str, Path]:
    """Each suite's `eval` folder. `folder` is the download's `data` folder, the one round it, or one subset's."""
    path = Path(folder).expanduser()
    if not path.is_dir():
        cause = "is a file. Unpack it first" if path.exists() else "does not exist"
        raise InputError(f"original={folder} {cause}. The episodes are at {DOWNLOAD}")
    if (path / "eval").is_dir():
        name = path.resolve().name
        if name not in SIZES:
            raise InputError(f"{path} does not say which suite it is. Name the folder one of: {', '.join(SIZES)}.")
        return {name: path / "eval"}
    for root in path, path / "data":
        if found := {name: root / name / "eval" for name in SIZES if (root / name / "eval").is_dir()}:
            return found
    raise InputError(f"{path} has no folder such as spatial/eval. Name the data folder of {DOWNLOAD}")


@lru_cache(maxsize=len(SIZES))
def stored_episodes(folder: str, suite: str) -> tuple[StoredEpisode, ...]:
    """A suite's episodes. All are read at once, so that a bad file shows before any is played."""
    subsets = subsets_in(folder)
    if suite not in subsets:
        raise InputError(f"{folder} has no episodes of suite={suite}. It has: {', '.join(subsets)}.")
    root, found = subsets[suite], []
    for path in root.glob("[!._]*/variation*/episodes/episode*/"):
        name = path.relative_to(root).as_posix()
        if not (parts := _EPISODE.fullmatch(name)):
            raise InputError(f"{path} is not named as EmbodiedBench names an episode. Move it away.")
        found.append((list(_TASKS).index(parts[1]), int(parts[2]), int(parts[3]), name, _TASKS[parts[1]]))
        if len(found) > MAX_STORED:
            raise InputError(f"{root} holds more than the limit of {MAX_STORED} episodes.")
    if not found:
        raise InputError(f"{root} holds no episode. They lie in TASK/variationN/episodes/episodeM.")
    return tuple(StoredEpisode(name, read_episode(root / name, task)) for *_, name, task in sorted(found))
