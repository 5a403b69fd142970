import os
import threading
import time

import psutil
import pytest

from tablehand.errors import InputError, check_range
from tablehand.runtime.workers import Worker, WorkerLost, default_workers


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.close()


def test_errors_and_printing_leave_a_worker_usable(worker):
    pid = worker.call(os.getpid)
    with pytest.raises(InputError, match="n must be between"):
        worker.call(check_range, "n", 2, 0, 1)
    worker.call(os.write, 1, b"noise")
    assert worker.call(os.getpid) == pid != os.getpid()


def test_a_worker_killed_while_it_sends_is_replaced(worker):
    process = psutil.Process(worker.call(os.getpid))

    def kill_once_the_result_is_on_its_way():
        while process.memory_info().rss < 100_000_000:
            time.sleep(0.001)
        process.kill()

    threading.Thread(target=kill_once_the_result_is_on_its_way).start()
    assert len(worker.call(bytes, 150_000_000)) == 150_000_000
    assert worker.call(os.getpid) != process.pid


def test_a_call_that_always_kills_is_given_up(worker):
    with pytest.raises(WorkerLost, match="3 times in a row, last with status 7"):
        worker.call(os._exit, 7)
    assert worker.call(abs, -1) == 1


def test_closing_ends_a_call_under_way(worker):
    threading.Timer(0.5, worker.close).start()
    with pytest.raises(WorkerLost, match="stopped"):
        worker.call(time.sleep, 600)


def test_a_users_own_modules_do_not_shadow_a_workers(worker, tmp_path):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    assert worker.call(abs, -1) == 1


@pytest.mark.parametrize(("cores", "threads", "expected"), [(3, "", 3), (64, "", 4), (64, "1", 1), (2, "16", 2)])
def test_the_default_keeps_to_the_cores_that_were_granted(monkeypatch, cores, threads, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert default_workers() == expected
