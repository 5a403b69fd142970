import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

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
        while worker._result_file.stat().st_size < 1_000_000:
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


def run_script(text, **options):
    """The script has no `__main__` guard, and its folder has a module that no worker or helper process may import."""
    Path("scripts").mkdir()
    Path("scripts/study.py").write_text(f"import os, time\nfrom tablehand.runtime.workers import Pool\n{text}")
    Path("pickle.py").write_text("raise SystemExit('shadowed')")
    Path("tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(Path("tmp").absolute())}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-u", "scripts/study.py"], env=environment, **output, **options)


def test_a_script_runs_once_and_leaves_nothing_behind():
    process = run_script("with Pool(2) as pool: print(list(pool.map(abs, [-1, -2, -3])))")
    assert (process.communicate()[0], list(Path("tmp").iterdir())) == ("[1, 2, 3]\n", [])


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGTERM)])
def test_a_busy_worker_ends_with_its_parent_and_leaves_no_file_or_message(send, number):
    script = "pool = Pool(2); print(pool.submit(os.getpid).result()); pool.submit(time.sleep, 600).result()"
    process = run_script(script, start_new_session=True)
    worker = psutil.Process(int(process.stdout.readline()))
    send(process.pid, number)
    # The worker holds the pipe open for as long as it lives.
    assert process.communicate(timeout=60)[0] == ""
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    assert list(Path("tmp").iterdir()) == []


def test_ctrl_c_never_reaches_a_worker_even_while_it_starts():
    script = """
import signal
signal.signal(signal.SIGINT, lambda *_: None)
with Pool(2) as pool:
    started = pool.submit(os.getpid)
    while not started.done():
        os.killpg(0, signal.SIGINT)
        time.sleep(0.005)
    print(pool.submit(os.getpid).result() == started.result())
"""
    assert run_script(script, start_new_session=True).communicate()[0] == "True\n"


def test_a_daemon_process_does_the_work_itself():
    script = """
import multiprocessing
def job(): print(Pool(2).submit(os.getpid).result() == os.getpid())
process = multiprocessing.get_context("fork").Process(target=job, daemon=True)
process.start(); process.join()
"""
    assert run_script(script).communicate()[0] == "True\n"


@pytest.mark.parametrize(("cores", "threads", "expected"), [(3, "", 3), (64, "", 4), (64, "1", 1), (2, "16", 2)])
def test_the_default_keeps_to_the_cores_that_were_granted(monkeypatch, cores, threads, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert default_workers() == expected
