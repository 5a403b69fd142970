"""Training in two CPU processes on loopback, and comparing the result with one process's."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from data_sets import color_set, read_lines, sample, write_lines
from safetensors.torch import load_file


def launch(*arguments, how="--use_fsdp"):
    """Returns what was printed. With no `how`, it is one process and no launcher."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "--main_process_ip=127.0.0.1", f"--main_process_port={free.getsockname()[1]}"
    launcher = ["-m", "accelerate.commands.launch", how, "--num_processes=2", *address] if how else []
    result = subprocess.run(
        [sys.executable, *launcher, Path(__file__).with_name("measured_training.py"), *arguments],
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def mixed_set():
    """So that in some passes only one process has an image, in some batches none has, and the last has one sample."""
    entries = read_lines(color_set("data", 6) / "data.jsonl")
    entries += [sample(f"What follows {'one and ' * number}two?", "three") for number in range(13)]
    return write_lines("data/data.jsonl", entries)


def assert_trained_alike(first, second):
    for key in "loss", "validation_loss", "taught":
        one, other = ([entry.get(key) for entry in read_lines(Path(out, "log.jsonl"))] for out in (first, second))
        assert one == pytest.approx(other, rel=1e-4)
    one, other = (load_file(next(Path(out).glob("*.safetensors"))) for out in (first, second))
    torch.testing.assert_close(one, other, rtol=0, atol=2e-5)
