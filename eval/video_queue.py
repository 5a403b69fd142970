"""Drawing videos while the next episodes play."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from pathlib import Path

from tablehand.errors import TablehandError
from tablehand.eval.video import write_video


class VideoQueue:
    """With one worker there is no other process, and the videos are drawn in `finish`."""

    def __init__(self, workers: int) -> None:
        # Forking would copy torch's threads and PyBullet's state in mid-use.
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(workers, context, initializer=_start_worker) if workers > 1 else None
        self._jobs: dict[Path, Future[None] | None] = {}

    def __enter__(self) -> "VideoQueue":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, folder: Path) -> None:
        self._jobs[folder] = None
        if self._pool:
            with suppress(BrokenProcessPool), _interrupts_held():
                self._jobs[folder] = self._pool.submit(write_video, folder)

    def finish(self) -> Iterator[Path]:
        """Yield each folder once its video is written. What a dead worker left undone is drawn here."""
        for folder, job in self._jobs.items():
            try:
                if job is None or isinstance(job.exception(), BrokenProcessPool):
                    write_video(folder)
                else:
                    job.result()
            except OSError as error:
                cause = str(error).strip().partition("\n")[0]
                raise TablehandError(f"Cannot write the video of {folder}: {cause}. Its verdict is saved.") from None
            yield folder


def _hold_interrupts(hold: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):  # Not on Windows.
        signal.pthread_sigmask(signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK, [signal.SIGINT])


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker started in here inherits the hold, so Ctrl-C cannot draw a traceback from its imports."""
    _hold_interrupts(True)
    try:
        yield
    finally:
        _hold_interrupts(False)


def _start_worker() -> None:
    # On Ctrl-C the parent does the talking.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _hold_interrupts(False)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
