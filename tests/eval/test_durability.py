"""Whatever happens to a run, the same command brings it to what it would have been."""

import os
import random
import signal
import threading
import time
from pathlib import Path

import imageio_ffmpeg
import psutil
import pytest
from chat_server import CUT, HALF, HANG, ChatServer, completion, failure, text_of
from runs import EPISODES, SETTINGS, asked, contents, episode_of, finished, in_steps, start, wait_until
from tables import read_json

SOON = {"Retry-After": "0.01"}
FAULTS = [failure(429, headers=SOON), failure(500, headers=SOON), HANG, CUT, HALF]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def resume(cli, *settings):
    """Finish the run, and check that no finished episode is asked for again."""
    before = finished("run")
    with ChatServer() as server:
        server.answer = in_steps
        assert cli("eval", *server.settings, *SETTINGS, "out=run", *settings)[0] == 0
    assert (asked(server.bodies) & before, len(asked(server.bodies) | before)) == (set(), EPISODES)
    return contents("run")


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one(cli, unbroken):
    rng, progress = random.Random(0), set()

    def answer(body):
        # However fast the machine is, the first command must not finish the run before it is killed.
        if not progress and finished("run"):
            return HANG
        return random.choice(FAULTS[:2]) if random.random() < 0.2 else in_steps(body)

    for workers in 1, 2, 3:
        before = finished("run")
        with ChatServer() as server:
            server.answer = answer
            process = start(*server.settings, f"workers={workers}", "model.batch_size=2", "out=run")
            # The first kill may come at any time after the folder is made; the others, once an episode has ended.
            wait_until(lambda: len(finished("run")) > len(before) if progress else Path("run").exists(), process)  # noqa: B023
            time.sleep(rng.uniform(0, 0.3 if progress else 3))
            children = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            process.kill()
            process.communicate()
        wait_until(lambda: all(map(is_gone, children)))  # noqa: B023
        assert (asked(server.bodies) & before, finished("run") >= before) == (set(), True)
        progress.add(len(finished("run")))
    assert progress - {0, EPISODES}
    assert resume(cli, "workers=1") == unbroken


@pytest.mark.slow
def test_killed_workers_cost_no_episode_and_no_second_request(stepwise, unbroken):
    process = start(*stepwise.settings, "workers=2", "model.batch_size=2", "out=run")
    killed = set()
    for requests in 4, 10:
        wait_until(lambda: len(stepwise.bodies) >= requests, process)  # noqa: B023
        for child in psutil.Process(process.pid).children():
            if "resource_tracker" not in " ".join(child.cmdline()):
                killed.add(child.pid)
            child.kill()
    output = process.communicate()[0]
    assert (process.returncode, len(killed) >= 3) == (0, True), output
    assert contents("run") == unbroken
    assert len({text_of(body) for body in stepwise.bodies}) == len(stepwise.bodies)


def test_workers_that_keep_dying_never_count_against_the_model(cli, stepwise, monkeypatch):
    monkeypatch.setattr("tablehand.runtime.workers._set_up", lambda *_: os.kill(os.getpid(), 9))
    status, _, error = cli("eval", *stepwise.settings, *SETTINGS, "workers=2", "out=run")
    summary = read_json("run/summary.json")
    assert (status, summary["total_num_tasks"], "worker process died" in error) == (1, 0, True)
    assert summary["num_errors"] + summary["num_pending"] == EPISODES


@pytest.mark.slow
def test_faults_that_pass_leave_no_trace(cli, stepwise, unbroken):
    stepwise.script = list(FAULTS)
    assert cli("eval", *stepwise.settings, *SETTINGS, "workers=2", "model.timeout=2", "out=run")[0] == 0
    assert (contents("run"), stepwise.script) == (unbroken, [])


@pytest.mark.slow
def test_faults_that_last_cost_only_their_episodes_until_the_next_command(cli, stepwise, unbroken):
    first_turns = [episode_of(unbroken[f"episodes/000{n}/episode.json"]["turns"][0]["prompt"]) for n in range(5)]
    faults = dict(zip(first_turns, FAULTS, strict=True))

    def fail_on_the_second_plan(body):
        prompt = text_of(body)
        return ("so far" in prompt and faults.get(episode_of(prompt))) or in_steps(body)

    stepwise.answer = fail_on_the_second_plan
    status = cli("eval", *stepwise.settings, *SETTINGS, "workers=1", "model.timeout=1", "model.retries=0", "out=run")[0]
    summary = read_json("run/summary.json")
    assert (status, summary["total_num_tasks"] <= 1, summary["num_errors"] >= 3) == (1, True, True)
    assert summary["num_success"] == summary["total_num_tasks"]
    assert resume(cli, "workers=2") == unbroken


@pytest.mark.slow
def test_episodes_that_always_fail_do_not_keep_the_others_from_their_turn(cli, server):
    server.answer = lambda body: completion('{"executable_plan": []}') if "Wipe" in text_of(body) else failure(503)
    settings = *server.settings, *SETTINGS, "episodes=4", "workers=1", "model.batch_size=1", "model.retries=0"
    judged = []
    for _ in range(2):
        cli("eval", *settings, "out=run")
        judged.append(read_json("run/summary.json")["total_num_tasks"])
    assert judged == [0, 1]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux's limits on a running process")
def test_a_disk_that_fills_loses_no_finished_episode(cli, stepwise, unbroken):
    process = start(*stepwise.settings, "workers=1", "model.batch_size=1", "out=run")
    wait_until(lambda: finished("run"), process)
    psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (100, 100))
    output = process.communicate()[0]
    assert (process.returncode, "Traceback" in output) == (1, False), output
    assert "Cannot write to run" in output and "The finished episodes are saved" in output
    assert 0 < len(finished("run")) == len(list(Path("run/episodes").iterdir())) < EPISODES
    assert resume(cli, "workers=1") == unbroken


@pytest.mark.slow
def test_a_video_that_does_not_fit_is_not_left_half_written(cli, server, monkeypatch):
    server.answer = lambda body: completion('{"executable_plan": []}')
    encoder = Path("cramped").absolute()
    encoder.write_text(f'#!/bin/sh\nulimit -f 4\nexec "{imageio_ffmpeg.get_ffmpeg_exe()}" "$@"\n')
    encoder.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("IMAGEIO_FFMPEG_EXE", str(encoder))
        status, _, error = cli("run", *server.settings, "out=run")
    assert (status, "Its verdict is saved" in error, list(Path("run").rglob("*.mp4"))) == (1, True, [])
    assert cli("run", *server.settings, "out=run")[0] == 0
    assert (len(list(Path("run").rglob("*.mp4"))), len(server.bodies)) == (1, 1)


@pytest.mark.slow
def test_the_table_does_not_wait_for_the_videos(cli, monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", "/no/such/encoder")
    status, out, error = cli("eval", "model=expert", *SETTINGS, "episodes=1", "video=all", "workers=2")
    assert (status, "1/1" in out, "Cannot write the video" in error) == (1, True, True)


@pytest.mark.slow
def test_of_two_processes_on_one_folder_the_second_is_refused(server, unbroken):
    go_on = threading.Event()
    server.answer = lambda body: go_on.wait(120) and in_steps(body)
    processes = [start(*server.settings, "workers=1", "out=run") for _ in range(2)]
    wait_until(lambda: any(process.poll() is not None for process in processes))
    go_on.set()
    outputs = "".join(process.communicate()[0] for process in processes)
    assert (sorted(process.returncode for process in processes), "Another tablehand" in outputs) == ([0, 2], True)
    assert contents("run") == unbroken


@pytest.mark.slow
def test_ctrl_c_stops_cleanly_while_a_server_hangs_and_a_video_is_drawn(server):
    server.answer = lambda body: in_steps(body) if "Pick up" in text_of(body) else HANG
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    as_in_a_terminal = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = start(*server.settings, "video=all", "workers=2", "out=run", **as_in_a_terminal)
    wait_until(lambda: any(Path("run").glob("episodes/[0-9]*/.partial-*.mp4")), process)
    children = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=60)[0]
    assert (process.returncode, "Traceback" in output, "out=run" in output) == (130, False, True), output
    assert read_json("run/summary.json")["num_success"] == len(finished("run")) > 0
    wait_until(lambda: all(map(is_gone, children)))


@pytest.mark.slow
def test_sixteen_requests_are_in_flight_and_no_more(cli, server):
    together, lock, flying, peak = threading.Barrier(16, timeout=120), threading.Lock(), [], []

    def give_up(body):
        with lock:
            flying.append(body)
            peak.append(len(flying))
            is_early = len(peak) <= 16
        if is_early:
            together.wait()
            time.sleep(1)
        flying.remove(body)
        return completion('{"executable_plan": []}')

    server.answer = give_up
    assert cli("eval", *server.settings, *SETTINGS, "episodes=18", "workers=1", "model.retries=0")[0] == 0
    assert max(peak) == 16


def test_a_slow_reply_holds_up_no_other_episode(cli, server):
    def slow_at_stacking(body):
        if "Stack the" in text_of(body):
            wait_until(lambda: len(finished("run")) == 3)
        return completion('{"executable_plan": []}')

    server.answer = slow_at_stacking
    settings = "episodes=4", "workers=1", "model.batch_size=2", "model.retries=0", "out=run"
    assert cli("eval", *server.settings, *SETTINGS, *settings)[0] == 0
