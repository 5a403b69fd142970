"""Cutting a run into shards, each a run folder of its own under `shards/`, and merging them back."""

from collections.abc import Sequence
from contextlib import suppress

from tablehand.agent.repeats import EpisodeId
from tablehand.eval.cost import Prices
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.summary import summarize


def share_of(ids: Sequence[EpisodeId], shard: int, shards: int) -> list[EpisodeId]:
    """A shard's episodes, by round robin. Each round starts one further on, or each of four would get one task."""
    return [each for each in ids if (each.scene + each.scene // shards + each.repeat - 1) % shards == shard]


def unmerged(whole: RunFolder, ids: Sequence[EpisodeId]) -> list[EpisodeId]:
    """Those of `ids` that the whole run lacks. Raises InputError if it or any of its shards is another run."""
    for folder in whole, *_stored_shards(whole):
        folder.check()
    return [each for each in ids if not whole.is_finished(str(each))]


def allowance(whole: RunFolder, shards: int, max_cost: float, prices: Prices) -> float:
    """The most that each shard may spend. They cannot see each other, so each gets an equal part of what is left."""
    earlier = [whole, *(each for each in _stored_shards(whole) if not each.path.name.endswith(f"-of-{shards}"))]
    spent = sum(
        summarize(each.records(), prices=prices, unfinished=each.replies.usages()).cost or 0 for each in earlier
    )
    return max(max_cost - spent, 0) / shards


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
            shard.replies.move_to(whole.replies)
            shard.discard()
    with suppress(OSError):
        whole.shards_path.rmdir()


def _stored_shards(whole: RunFolder) -> list[RunFolder]:
    return [whole.part(config.parent) for config in sorted(whole.shards_path.glob("*/config.yaml"))]
