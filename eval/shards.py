"""Cutting a run into shards, each a run folder of its own under `shards/`, and merging them back."""

from collections.abc import Sequence
from contextlib import suppress

from tablehand.envs.suites.suite import episode_id
from tablehand.eval.run_folder import RunFolder


def share_of(indexes: Sequence[int], shard: int, shards: int) -> list[int]:
    """A shard's indexes, by round robin. Each round starts one further on, or each of four would get one task."""
    return [index for index in indexes if (index + index // shards) % shards == shard]


def unmerged(whole: RunFolder, indexes: Sequence[int]) -> list[int]:
    """Those of `indexes` that the whole run lacks. Raises InputError if it or any of its shards is another run."""
    for folder in whole, *_stored_shards(whole):
        folder.check()
    return [index for index in indexes if not whole.is_finished(episode_id(index))]


def merge_shards(whole: RunFolder) -> None:
    """Move the shards' episodes into a folder that has been entered. Each move is one rename, so a kill loses none."""
    shards = _stored_shards(whole)
    for shard in shards:
        shard.check()
    for shard in shards:
        with shard:
            if played := shard.first_finished():
                whole.check_weights(played.policy, f"Delete {shard.path}, which has other ones.")
            whole.write_config()
            for record in shard.records():
                if not whole.is_finished(record.id):
                    whole.adopt(shard.episode_path(record.id))
            shard.discard()
    with suppress(OSError):
        whole.shards_path.rmdir()


def _stored_shards(whole: RunFolder) -> list[RunFolder]:
    return [whole.part(config.parent) for config in sorted(whole.shards_path.glob("*/config.yaml"))]
