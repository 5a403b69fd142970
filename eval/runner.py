"""Playing episodes into a run folder, from where the folder left off."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tablehand.agent.episode import Episode
from tablehand.agent.loop import play
from tablehand.agent.policy import Policy
from tablehand.agent.simulation import Simulator
from tablehand.envs.suites.suite import EpisodeSpec, episode_id
from tablehand.errors import TablehandError, check_range, unknown
from tablehand.eval.record import Record, episode_record, policy_record
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.shards import merge_shards
from tablehand.eval.summary import summarize
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video.queue import VideoQueue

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

    def summarized(self, summary: Record) -> None: ...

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
        for record in folder.records():
            if (index := remaining.pop(record["id"], None)) is None:
                continue
            if record["outcome"] == "error":
                # To the back, so that a few episodes that always fail cannot keep the others from their turn.
                remaining[record["id"]] = index
            else:
                watcher.resumed(record)
                queue_video(record)
        if remaining and job.load_policy:
            with Simulator(min(job.workers, len(remaining))) as simulator:
                policy = job.load_policy()
                with _recording(job, folder, policy_record(policy)):
                    watcher.started(policy)
                    specs = map(job.episode, remaining.values())
                    for episode in play(specs, policy, job.batch_size, simulator, watcher.turn_ended):
                        record = episode_record(episode, policy)
                        folder.write_episode(episode, record)
                        watcher.episode_ended(record)
                        queue_video(record)
            summary = _write_summary(job, folder, policy_record(policy))
        else:
            folder.write_config()
            summary = _write_summary(job, folder, {})
        watcher.summarized(summary)
        watcher.videos_drawn(0, len(videos))
        for done, _ in enumerate(videos.finish(), start=1):
            watcher.videos_drawn(done, len(videos))
    return summary


@contextmanager
def _recording(job: Job, folder: RunFolder, policy: Record) -> Iterator[None]:
    """The folder has a summary from the start, and a current one if the block fails."""
    folder.check_weights(policy, "Choose another out.")
    folder.write_config()
    _write_summary(job, folder, policy)
    try:
        yield
    except BaseException:
        # On a full disk this fails too, and must not hide the first cause.
        with suppress(TablehandError):
            _write_summary(job, folder, policy)
        raise


def _write_summary(job: Job, folder: RunFolder, policy: Record) -> Record:
    summary = summarize(folder.records(), map(episode_id, job.indexes), policy)
    folder.write_summary(summary)
    return summary
