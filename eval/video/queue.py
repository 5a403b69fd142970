"""Drawing videos while the next episodes play."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path

from tablehand.errors import TablehandError
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.video import VIDEO_NAME
from tablehand.eval.video.film import write_video
from tablehand.runtime.workers import Pool, WorkerLost


class VideoQueue(AbstractContextManager["VideoQueue"]):
    """Its workers take only the time that the episodes leave. With one worker, the videos are drawn in `finish`."""

    def __init__(self, workers: int, wanted: str, title: str = "") -> None:
        self._pool, self._wanted = Pool(workers, in_background=True) if workers > 1 else None, wanted
        self._title = title
        self._jobs: list[tuple[Path, Future[None] | None]] = []

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            self._pool.close()

    def __len__(self) -> int:
        return len(self._jobs)

    def offer(self, record: EpisodeRecord, folder: Path) -> None:
        """Queue an episode's video, if it is wanted and missing."""
        is_wanted = self._wanted == "all" or (self._wanted == "failures" and record.task_success == 0)
        if is_wanted and record.outcome != "error" and not (folder / VIDEO_NAME).exists():
            job = self._pool.submit(write_video, folder.absolute(), self._title) if self._pool else None
            self._jobs.append((folder, job))

    def finish(self) -> Iterator[Path]:
        """Yield each folder once its video is written."""
        for folder, job in self._jobs:
            try:
                job.result() if job else write_video(folder, self._title)
            except (OSError, WorkerLost) as error:
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                raise TablehandError(f"Cannot write the video of {folder}: {cause}. Its verdict is saved.") from None
            yield folder
