"""Worker processes that may die at any moment, and never outlive their parent.

multiprocessing's pools break for good when one worker dies, and hang if it dies while sending its result.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from queue import LifoQueue, SimpleQueue
from typing import IO, Any, TypeVar

from tablehand.errors import TablehandError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 256
_ATTEMPTS = 3
# Each takes about 400 MB, and a laptop must have room for the model too.
_MOST_BY_DEFAULT = 4
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from tablehand.runtime.workers import serve; serve()"
# Each worker is meant for one core, and numpy's threads would spin on the others.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerLost(TablehandError):
    """A call ended the life of each process that it was given to."""


def default_workers() -> int:
    """One for each core that this process may use. Slurm says which by affinity, and Ray by OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(threads) if threads.isdecimal() else cores, _MOST_BY_DEFAULT))


def launched_processes() -> int:
    """How many copies of this program `accelerate launch` or torchrun has started."""
    count = os.environ.get("WORLD_SIZE", "")
    return int(count) if count.isdecimal() else 1


class Worker:
    """One worker process, started by the first call. One thread at a time may call it, and any may close it."""

    def __init__(self, in_background: bool = False) -> None:
        self._in_background = in_background
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in the process. If that dies, a new one repeats the call, which must be safe to repeat."""
        request = pickle.dumps((function, arguments))
        for _ in range(_ATTEMPTS):
            process = self._running()
            assert process.stdin and process.stdout
            try:
                _send(process.stdin, request)
                response = _receive(process.stdout)
            except (EOFError, OSError, ValueError):  # ValueError: another thread closed the pipes.
                self._stop()
                continue
            result: Result
            result, error = pickle.loads(response)
            if error:
                raise error
            return result
        raise WorkerLost(
            f"A worker process died {_ATTEMPTS} times in a row, last with status {process.returncode}. "
            "If memory is short, lower workers or model.batch_size."
        )

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _running(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_closed:
                raise WorkerLost("The worker was stopped.")
            if self._process is None:
                # In a group of its own it gets no Ctrl-C: the parent decides what happens then.
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _SERVE, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env={**os.environ, **_ONE_THREAD},
                    process_group=0,
                )
                if self._in_background and hasattr(os, "setpriority"):
                    with suppress(OSError):
                        os.setpriority(os.PRIO_PROCESS, self._process.pid, 19)
            return self._process

    def _stop(self) -> None:
        with self._lock:
            if process := self._process:
                self._process = None
                # Leaving the block closes its pipes and waits for it.
                with suppress(OSError), process:
                    # With its group goes any encoder that it has started.
                    os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()


class Pool(AbstractContextManager["Pool"]):
    """A pool of worker processes. With a size of one it works in this process, unless it `is_apart`."""

    def __init__(self, size: int, in_background: bool = False, is_apart: bool = False) -> None:
        self._workers = [Worker(in_background) for _ in range(size if size > 1 or is_apart else 0)]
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


def serve() -> None:
    """The main loop of a worker process."""
    # Moved aside, so that nothing that reads or prints can touch them.
    inbox, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        # The pipe closes when the parent ends, however it ends.
        with suppress(EOFError, OSError):
            while True:
                requests.put(_receive(inbox))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            function, arguments = pickle.loads(requests.get())
            response = pickle.dumps((function(*arguments), None))
        except Exception as error:
            if not isinstance(error, TablehandError | OSError):
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            response = pickle.dumps((None, error))
        try:
            _send(responses, response)
        except OSError:
            os._exit(0)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(pipe.read(8))
    if not size or len(message := pipe.read(size)) < size:
        raise EOFError
    return message
