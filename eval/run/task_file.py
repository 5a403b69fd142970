"""Holding a run of a user's task file to what that file reads, such as its meshes."""

from collections.abc import Callable

from tablehand.envs.suites.suite import EpisodeSpec
from tablehand.errors import InputError
from tablehand.eval.run.folder import RunFolder
from tablehand.eval.run.shards import stored_shards


def check_same_scenes(folder: RunFolder, episode_of: Callable[[int], EpisodeSpec]) -> None:
    """Refuse a folder with an episode whose scene the task file no longer gives. A scene has its meshes' hashes."""
    for part in folder, *stored_shards(folder):
        # First, so that a changed setting is named, and not taken for a changed file.
        part.check()
        for record in part.records():
            if record.scene.to_dict() != episode_of(int(record.scene_id)).scene.to_dict():
                raise InputError(
                    f"{folder.path} holds episode {record.id} with another scene than the task file gives now. "
                    "A mesh or another file that it reads has changed. Choose another out."
                )
