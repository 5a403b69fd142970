import os
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest
import torch
from tables import hf_model
from tiny_models import save_smolvlm

from tablehand.agent.models import Request


@pytest.fixture
def threads_used(tmp_path):
    """A function that has a model answer for a second, and gives the threads that its last pass had."""
    before, seen = torch.get_num_threads(), []
    torch.set_num_threads(2)
    save_smolvlm(tmp_path / "model")
    model = hf_model(str(tmp_path / "model"), dtype="float32")
    model._model.get_input_embeddings().register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))

    def answer():
        spent = 0
        while spent < 1.5:
            started = time.monotonic()
            model.generate([Request(("Count.",), max_tokens=32)])
            spent += time.monotonic() - started
        assert torch.get_num_threads() == 2
        return seen[-1]

    yield answer
    torch.set_num_threads(before)


@pytest.mark.slow
@pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or psutil.cpu_count() < 2, reason="it needs Linux and two cores"
)
def test_a_model_leaves_a_busy_core_alone_and_takes_it_back_once_it_is_free(threads_used, monkeypatch):
    cores = set(sorted(os.sched_getaffinity(0))[:2])
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: cores)
    with ExitStack() as programs:
        for core in cores:
            program = programs.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            programs.callback(program.kill)
            os.sched_setaffinity(program.pid, {core})
        assert threads_used() == 1
    # Other tests may be running, so the machine is made to look idle.
    idle = psutil.cpu_times(percpu=True)
    monkeypatch.setattr(psutil, "cpu_times", lambda percpu: idle)
    assert threads_used() == len(cores)
