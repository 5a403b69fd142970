"""Drawing videos while the next episodes play."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import LifoQueue

from tablehand.errors import TablehandError
from tablehand.eval.video.film import write_video
from tablehand.workers import Worker, WorkerLost


class VideoQueue:
    """Its workers take only the time that the episodes leave. With one worker, the videos are drawn in `finish`."""

    def __init__(self, workers: int) -> None:
        self._workers = [Worker(in_background=True) for _ in range(workers if workers > 1 else 0)]
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(workers)
        self._jobs: list[tuple[Path, Future[None] | None]] = []

    def __enter__(self) -> "VideoQueue":
        return self

    def __exit__(self, *exception: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, folder: Path) -> None:
        self._jobs.append((folder, self._threads.submit(self._draw, folder.absolute()) if self._workers else None))

    def finish(self) -> Iterator[Path]:
        """Yield each folder once its video is written."""
        for folder, job in self._jobs:
            try:
                job.result() if job else write_video(folder)
            except (OSError, WorkerLost) as error:
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                raise TablehandError(f"Cannot write the video of {folder}: {cause}. Its verdict is saved.") from None
            yield folder

    def _draw(self, folder: Path) -> None:
        worker = self._idle.get()
        try:
            worker.call(write_video, folder)
        finally:
            self._idle.put(worker)
