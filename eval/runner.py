"""Playing episodes into a run folder, from where the folder left off."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from tablehand.agent.episode import Episode
from tablehand.agent.loop import play
from tablehand.agent.policy import Policy
from tablehand.envs.suite import EpisodeSpec, episode_id
from tablehand.errors import InputError, check_range, unknown
from tablehand.eval.record import Record, episode_record, policy_record
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.summary import summarize
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video_queue import VideoQueue

VIDEO_CHOICES = ("all", "failures", "none")
# After this many outages in a row the server is taken to be down, and no further episode starts.
_MAX_OUTAGES_IN_A_ROW = 3


@dataclass(frozen=True)
class Job:
    """`episode` gives the episode for each of `indexes`. `load_policy` is called only if one is left to play."""

    indexes: Sequence[int]
    episode: Callable[[int], EpisodeSpec]
    load_policy: Callable[[], Policy]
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
    """Play the episodes that the folder lacks, draw the videos that it lacks, and return its summary."""
    with VideoQueue(job.workers) as videos:

        def queue_video(record: Record) -> None:
            path = folder.episode_path(record["id"])
            is_wanted = job.video == "all" or (job.video == "failures" and record["task_success"] == 0)
            if is_wanted and record["outcome"] != "error" and not (path / VIDEO_NAME).exists():
                videos.add(path)

        wanted, finished = {episode_id(index) for index in job.indexes}, set()
        for record in folder.records():
            if record["outcome"] != "error":
                finished.add(record["id"])
                if record["id"] in wanted:
                    watcher.resumed(record)
                    queue_video(record)
        remaining = [index for index in job.indexes if episode_id(index) not in finished]
        policy = job.load_policy() if remaining else None
        stored = (folder.stored_policy() if finished else None) or {}
        if policy and "weights" in stored and stored["weights"] != policy.info.get("weights"):
            raise InputError(f"{folder.path} was played with other weights ({stored['weights']}). Choose another out.")

        def write_summary() -> Record:
            summary = summarize(
                folder.records(), wanted, {**policy_record(policy), **policy.info} if policy else stored
            )
            folder.write_summary(summary)
            return summary

        folder.write_config()
        summary = write_summary()
        if policy:
            watcher.started(policy)
            try:
                for episode in _play_until_down(job, remaining, policy, watcher):
                    record = episode_record(episode, policy)
                    folder.write_episode(episode, record)
                    watcher.episode_ended(record)
                    queue_video(record)
            finally:
                summary = write_summary()
        watcher.videos_drawn(0, len(videos))
        for done, _ in enumerate(videos.finish(), start=1):
            watcher.videos_drawn(done, len(videos))
    return summary


def _play_until_down(job: Job, indexes: Sequence[int], policy: Policy, watcher: Watcher) -> Iterator[Episode]:
    outages = 0
    specs = (job.episode(index) for index in takewhile(lambda _: outages < _MAX_OUTAGES_IN_A_ROW, indexes))

    def turn_ended(episode: Episode) -> None:
        nonlocal outages
        outages = outages + 1 if episode.outcome == "error" else 0
        watcher.turn_ended(episode)

    return play(specs, policy, job.batch_size, turn_ended)
