"""Worker processes that may die at any moment, and never outlive their parent.

They are loky's, which, unlike the standard library's, do not run the user's script again. An executor breaks for good
when one of its processes dies, so each worker has an executor to itself, and a death costs only that worker's call.
"""

import gc
import multiprocessing
import os
import pickle
import re
import signal
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from queue import LifoQueue
from typing import Any, TypeVar, cast

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor  # type: ignore[import-untyped]

from tablehand.errors import TablehandError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ATTEMPTS = 3
# Each takes about 400 MB, and a laptop must have room for the model too.
_MOST_BY_DEFAULT = 4
_ENVIRONMENT = {
    # Each worker is meant for one core, and numpy's threads would spin on the others.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # A file in the working folder must not stand in for a module that the worker needs to start.
    "PYTHONSAFEPATH": "1",
    # loky would restart a worker that has grown by 300 MB, as one does that keeps tables or loads a segmenter.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
_starting_trackers = threading.Lock()


class WorkerLost(TablehandError):
    """A call ended the life of each process that it was given to."""


def default_workers() -> int:
    """One for each core that this process may use. Slurm says which by affinity, and Ray by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(threads) if threads.isdecimal() else cores, _MOST_BY_DEFAULT))


class Worker:
    """One worker process, started by the first call. One thread at a time may call it, and any may close it."""

    def __init__(self, in_background: bool = False) -> None:
        self._in_background = in_background
        self._executor: ProcessPoolExecutor | None = None
        self._result_file = Path()
        self._is_closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in the process. If that dies, a new one repeats the call, which must be safe to repeat."""
        request = pickle.dumps((function, arguments))
        for _ in range(_ATTEMPTS):
            try:
                self._submit(request).result()
                with self._result_file.open("rb") as file:
                    return cast(Result, pickle.load(file))
            except Exception as error:
                if self._is_closed:
                    raise WorkerLost("The worker was stopped.") from None
                if not isinstance(error, BrokenProcessPool):
                    raise
                status = re.search(r"\((-?\d+)\)", str(error))
                self._stop()
        raise WorkerLost(
            f"A worker process died {_ATTEMPTS} times in a row, last with status {status[1] if status else 'unknown'}. "
            "If memory is short, lower workers or model.batch_size."
        )

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _submit(self, request: bytes) -> Future[None]:
        with _starting_trackers:
            _start_trackers()
        with self._lock, _ctrl_c_blocked():
            if self._is_closed:
                raise WorkerLost("The worker was stopped.")
            if self._executor is None:
                descriptor, name = tempfile.mkstemp(prefix="tablehand-worker-")
                os.close(descriptor)
                self._result_file = Path(name)
                arguments = os.getpid(), self._result_file, self._in_background
                self._executor = ProcessPoolExecutor(1, initializer=_set_up, initargs=arguments, env=_ENVIRONMENT)
            return cast(Future[None], self._executor.submit(_answer, request, self._result_file))

    def _stop(self) -> None:
        with self._lock:
            if self._executor:
                # With the process goes any encoder that it has started.
                self._executor.shutdown(kill_workers=True)
                self._executor = None
                self._result_file.unlink(missing_ok=True)


class Pool(AbstractContextManager["Pool"]):
    """A pool of worker processes. With a size of one it works in this process, unless it `is_apart`."""

    def __init__(self, size: int, in_background: bool = False, is_apart: bool = False) -> None:
        # A process of a `multiprocessing.Pool` is a daemon, which may have no children.
        has_processes = (size > 1 or is_apart) and not multiprocessing.current_process().daemon
        self._workers = [Worker(in_background) for _ in range(size)] if has_processes else []
        self._threads = ThreadPoolExecutor(size)
        # The one that was used last comes first, so that no more processes start than the work needs.
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Start a call in a worker or, with no other process, make it now."""
        if self._workers:
            return self._threads.submit(self._call, function, *arguments)
        future: Future[Result] = Future()
        future.set_result(function(*arguments))
        return future

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1) -> Iterator[Result]:
        """The results in order. For each worker only `ahead` items are taken before them, so `items` may be endless."""
        under_way: deque[Future[Result]] = deque()
        for item in items:
            under_way.append(self.submit(function, item))
            if len(under_way) > ahead * len(self._workers):
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        worker = self._idle.get()
        try:
            return worker.call(function, *arguments)
        finally:
            self._idle.put(worker)


def in_thread(function: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Call a function in a daemon thread. An executor's would hold up Ctrl-C until a server had answered."""
    future: Future[Result] = Future()

    def call() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


@cache
def _start_trackers() -> None:
    """Start the two small processes, loky's and Python's, that remove locks after a crash.

    Each starts with its library's first lock. If that were a worker's, they would import modules from the working
    folder, and their start would let Ctrl-C through to the worker.
    """
    with _with_variable("PYTHONSAFEPATH", "1"):
        # After a kill, loky's would call the locks that it removes a leak.
        with _with_variable("PYTHONWARNINGS", "ignore"):
            ProcessPoolExecutor(1).shutdown()
        multiprocessing.get_context("spawn").Lock()


@contextmanager
def _with_variable(name: str, value: str) -> Iterator[None]:
    """Set an environment variable for the processes that the block starts."""
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Keep Ctrl-C from the processes that this thread starts, for all their life. The parent decides what it does."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _set_up(parent: int, result_file: Path, in_background: bool) -> None:
    """Prepare a new worker process."""
    # What a library prints must not mix with the command's results.
    os.dup2(2, 1)
    # A signal to the parent's whole group, as from a closed terminal, must leave it time to remove its file.
    if hasattr(os, "setpgrp"):
        os.setpgrp()
    # As in the command: loading the libraries would set off hundreds of collections.
    gc.set_threshold(50_000)
    if in_background and hasattr(os, "nice"):
        os.nice(19)

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        result_file.unlink(missing_ok=True)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _answer(request: bytes, result_file: Path) -> None:
    """Make a call, and write its result to a file. An executor hangs if its process dies while sending a long one."""
    function, arguments = pickle.loads(request)
    result = function(*arguments)
    # Written over in place, since some file systems flush a file that was truncated.
    with result_file.open("r+b") as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
