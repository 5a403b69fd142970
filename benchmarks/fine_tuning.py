"""What `data` and `train` cost, at one size and at ten times that. Start-up is included."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator

from whole_runs import cost_of


def _at_two_sizes(samples: int, *arguments: str) -> Iterator[str]:
    for count in samples, 10 * samples:
        seconds, peak = cost_of(*arguments, f"samples={count}")
        yield f"{count} samples in {seconds:.0f} s, {count / seconds:.1f} a second, with a peak of {peak:.0f} MB"


def data(size: int) -> Iterator[str]:
    return _at_two_sizes(4 * size, "data")


def training(size: int) -> Iterator[str]:
    samples = max(size // 2, 1)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tablehand", "data", f"samples={10 * samples}", f"out={folder}"]
        subprocess.run(command, check=True, capture_output=True)
        yield from _at_two_sizes(samples, "train", f"data={folder}", "validation=0")
