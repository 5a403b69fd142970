"""Playing episodes into a run folder, from where the folder left off."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from tablehand.agent.episode import Episode
from tablehand.agent.loop import play
from tablehand.agent.models import Model
from tablehand.agent.policy import Policy
from tablehand.agent.simulation import Simulator
from tablehand.envs.suites.own import source_of
from tablehand.envs.suites.suite import EpisodeSpec, episode_id
from tablehand.errors import TablehandError
from tablehand.eval.config import EpisodeConfig, PlayConfig, RunConfig
from tablehand.eval.episodes import chosen_episode, chosen_indexes, make_episode, make_suite
from tablehand.eval.player import PolicyLoader
from tablehand.eval.record import EpisodeRecord, Player, episode_record, player_of
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.shards import merge_shards, shard_folder, share_of, unmerged
from tablehand.eval.summary import Summary, summarize
from tablehand.eval.video.queue import VideoQueue
from tablehand.files import fingerprint
from tablehand.workers import default_workers


class Callbacks:
    """What a run reports as it goes. These do nothing."""

    def resumed(self, record: EpisodeRecord) -> None: ...

    def started(self, policy: Policy) -> None: ...

    def turn_ended(self, episode: Episode) -> None: ...

    def episode_ended(self, record: EpisodeRecord) -> None: ...

    def summarized(self, summary: Summary) -> None: ...

    def videos_drawn(self, done: int, total: int) -> None: ...


class Evaluation:
    """A run whose settings have been checked. Under `shard`, its `indexes` and its `folder` are that shard's."""

    def __init__(self, config: RunConfig | EpisodeConfig, model: Model | None = None, agent: object = None) -> None:
        self.config, self.suite = config, make_suite(config)
        self._workers = config.workers or default_workers()
        stored: PlayConfig
        if isinstance(config, RunConfig):
            self.first, self.indexes = make_episode(config, 0), chosen_indexes(config)
            self._episode: Callable[[int], EpisodeSpec] = partial(make_episode, config)
            stored = config.but(episodes=config.episodes if config.indexes else len(self.indexes))
        else:
            self.first = chosen_episode(config)
            self.indexes, self._episode = [self.first.index], lambda index: self.first
            # However the episode was named, the same one resumes the same folder.
            stored = config if config.scene else config.but(task=self.first.scene.task, episode=self.first.index)
        self._loader = PolicyLoader(config, self.first, model, agent)
        self.folder = RunFolder(stored.but(rules=self.first.rules), self._fingerprints())
        if isinstance(config, RunConfig) and config.shard is not None:
            self.indexes = unmerged(self.folder, share_of(self.indexes, config.shard, config.shards))
            self.folder = shard_folder(self.folder, config.shard, config.shards)

    def run(self, callbacks: Callbacks, only_merge: bool = False) -> Summary:
        """Merge any shards, play the episodes that the folder lacks, and draw its missing videos."""
        with self.folder, VideoQueue(self._workers, self.config.video) as videos:
            merge_shards(self.folder)
            remaining, player = self._resume(callbacks, videos), None
            if remaining and not only_merge:
                player = self._play(remaining, callbacks, videos)
            else:
                self.folder.write_config()
            callbacks.summarized(summary := self._write_summary(player))
            callbacks.videos_drawn(0, len(videos))
            for done, _ in enumerate(videos.finish(), start=1):
                callbacks.videos_drawn(done, len(videos))
        return summary

    def _fingerprints(self) -> dict[str, str]:
        """Files can change under the same name, so a resumed run is also held to their contents."""
        fingerprints = self._loader.fingerprints | {"first_scene": fingerprint(self.first.scene.to_dict())}
        if self.first.suite == "own":
            fingerprints["task"] = fingerprint(source_of(self.config.suite))
        if episodes := self.suite.stored:
            fingerprints["stored"] = fingerprint([each.scene.to_dict() for each in episodes])
            # A control that one of them cannot take must show before any is played.
            list(map(self._episode, self.indexes))
        return fingerprints

    def _resume(self, callbacks: Callbacks, videos: VideoQueue) -> list[int]:
        """Returns the indexes that are left to play."""
        remaining = {episode_id(index): index for index in self.indexes}
        for record in self.folder.records():
            if (index := remaining.pop(record.id, None)) is None:
                continue
            if record.outcome == "error":
                # To the back, so that a few episodes that always fail cannot keep the others from their turn.
                remaining[record.id] = index
            else:
                callbacks.resumed(record)
                videos.offer(record, self.folder.episode_path(record.id))
        return list(remaining.values())

    def _play(self, indexes: Sequence[int], callbacks: Callbacks, videos: VideoQueue) -> Player:
        with Simulator(min(self._workers, len(indexes))) as simulator:
            policy = self._loader.load()
            with self._recording(player_of(policy)):
                callbacks.started(policy)
                for episode in play(map(self._episode, indexes), policy, simulator, callbacks.turn_ended):
                    record = episode_record(episode, policy)
                    self.folder.write_episode(episode, record)
                    callbacks.episode_ended(record)
                    videos.offer(record, self.folder.episode_path(record.id))
        return player_of(policy)

    @contextmanager
    def _recording(self, player: Player) -> Iterator[None]:
        """The folder has a summary from the start, and a current one if the block fails."""
        self.folder.check_weights(player, "Choose another out.")
        self.folder.write_config()
        self._write_summary(player)
        try:
            yield
        except BaseException:
            # On a full disk this fails too, and must not hide the first cause.
            with suppress(TablehandError):
                self._write_summary(player)
            raise

    def _write_summary(self, player: Player | None) -> Summary:
        pending = sum(not self.folder.has_episode(episode_id(index)) for index in self.indexes)
        summary = summarize(self.folder.records(), pending, player)
        self.folder.write_summary(summary)
        return summary
