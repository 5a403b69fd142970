"""Playing episodes into a run folder, from where the folder left off."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from tablehand.agent.episode import Episode
from tablehand.agent.loop import play
from tablehand.agent.policy import Policy
from tablehand.envs.suite import EpisodeSpec, episode_id
from tablehand.errors import TablehandError, check_range, unknown
from tablehand.eval.record import Record, episode_record, policy_record
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.shards import merge_shards
from tablehand.eval.summary import summarize
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video_queue import VideoQueue

VIDEO_CHOICES = ("all", "failures", "none")


@dataclass(frozen=True)
class Job:
    """`episode` gives the episode for each of `indexes`. `load_policy` is called only if one is left to play.

    Without it, nothing is played.
    """

    indexes: Sequence[int]
    episode: Callable[[int], EpisodeSpec]
    load_policy: Callable[[], Policy] | None
    batch_size: int = 1
    video: str = "all"
    workers: int = 1

    def __post_init__(self) -> None:
        check_range("model.batch_size", self.batch_size, 1, 256)
        check_range("workers", self.workers, 1, 256)
        if self.video not in VIDEO_CHOICES:
            raise unknown("video", self.video, VIDEO_CHOICES)


class Watcher:
    """Follows a run. This one shows nothing."""

    def resumed(self, record: Record) -> None: ...

    def started(self, policy: Policy) -> None: ...

    def turn_ended(self, episode: Episode) -> None: ...

    def episode_ended(self, record: Record) -> None: ...

    def videos_drawn(self, done: int, total: int) -> None: ...


def run_job(job: Job, folder: RunFolder, watcher: Watcher) -> Record:
    """Merge any shards, play the episodes that the folder lacks, draw its missing videos, and return its summary."""
    merge_shards(folder)
    with VideoQueue(job.workers) as videos:

        def queue_video(record: Record) -> None:
            path = folder.episode_path(record["id"])
            is_wanted = job.video == "all" or (job.video == "failures" and record["task_success"] == 0)
            if is_wanted and record["outcome"] != "error" and not (path / VIDEO_NAME).exists():
                videos.add(path)

        remaining = {episode_id(index): index for index in job.indexes}
        wanted = set(remaining)
        for record in folder.records():
            if record["id"] in wanted:
                index = remaining.pop(record["id"])
                if record["outcome"] == "error":
                    # To the back, so that a few episodes that always fail cannot keep the others from their turn.
                    remaining[record["id"]] = index
                else:
                    watcher.resumed(record)
                    queue_video(record)
        policy = job.load_policy() if remaining and job.load_policy else None
        if policy:
            folder.check_weights(policy_record(policy), "Choose another out.")

        def write_summary() -> Record:
            summary = summarize(folder.records(), wanted, policy_record(policy) if policy else {})
            folder.write_summary(summary)
            return summary

        folder.write_config()
        summary = write_summary()
        if policy:
            watcher.started(policy)
            specs, workers = map(job.episode, remaining.values()), min(job.workers, len(remaining))
            try:
                with closing(play(specs, policy, job.batch_size, workers, watcher.turn_ended)) as episodes:
                    for episode in episodes:
                        record = episode_record(episode, policy)
                        folder.write_episode(episode, record)
                        watcher.episode_ended(record)
                        queue_video(record)
            except BaseException:
                # On a full disk this fails too, and must not hide the first cause.
                with suppress(TablehandError):
                    write_summary()
                raise
            summary = write_summary()
        watcher.videos_drawn(0, len(videos))
        for done, _ in enumerate(videos.finish(), start=1):
            watcher.videos_drawn(done, len(videos))
    return summary
