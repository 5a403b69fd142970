"""Runs a recipe file's steps in order, and copies the last one's adapter into the package. It is `make model`."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from ctypes.util import find_library
from pathlib import Path

import yaml
from safetensors.torch import load_file, save

from tablehand.agent.models.training_record import RECORD_FILE
from tablehand.config import flatten
from tablehand.errors import InputError
from tablehand.storage.files import replacing, write_text
from tablehand.storage.older_outputs import take_over
from tablehand.storage.own_files import check_replaceable, is_listed

PACKAGED = Path(__file__).parents[1] / "agent" / "models" / "tuned"
WEIGHTS = "adapter_model.safetensors"
COPIED = "adapter_config.json", RECORD_FILE
# With glibc's own allocator, much of a training step goes into finding memory for tensors.
ALLOCATOR = find_library("tcmalloc_minimal") if sys.platform == "linux" else None
ENVIRONMENT = {"LD_PRELOAD": ALLOCATOR, "TCMALLOC_RELEASE_RATE": "0", **os.environ} if ALLOCATOR else None


def run_steps(steps: dict, out: Path, scale: float, training: Sequence[str] = (), data: Sequence[str] = ()) -> None:
    """A step that has finished with the same settings is passed over. Any other resumes, or says why it cannot.

    `training` and `data` have settings that suit those steps to this machine, and change the weights only by rounding.
    """
    for name, step in steps.items():
        ((command, settings),) = step.items()
        sized = {"samples": max(round(settings["samples"] * scale), 1)} if "samples" in settings else {}
        settings = flatten(settings | sized) | {"out": f"{{out}}/{name}"}
        arguments = [command, *(f"{key}={str(value).format(out=out)}" for key, value in settings.items())]
        finished, line = out / f"{name}.finished", " ".join(arguments)
        if not (finished.exists() and finished.read_text() == line):
            if finished.is_file() and not is_listed(finished):
                take_over(out, [finished])
            check_replaceable([finished])
            print(f"\n$ tablehand {line}", flush=True)
            arguments += {"train": training, "data": data}.get(command, ())
            if status := subprocess.run([sys.executable, "-m", "tablehand", *arguments], env=ENVIRONMENT).returncode:
                sys.exit(status)
            write_text(finished, line)


def ship(trained: Path, folder: Path) -> None:
    """In half precision."""
    weights = {name: weight.half() for name, weight in load_file(trained / WEIGHTS).items()}
    folder.mkdir(exist_ok=True)
    with replacing(folder / WEIGHTS) as partial:
        partial.write_bytes(save(weights, {"format": "pt"}))
    for name in COPIED:
        with replacing(folder / name) as partial:
            shutil.copyfile(trained / name, partial)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/model"))
    parser.add_argument("--scale", type=float, default=1, help="of each step's size; any other than 1 ships nothing")
    parser.add_argument("--training", nargs="*", default=[], help="such as workers=8 tokens_per_pass=40000 on a GPU")
    parser.add_argument("--data", nargs="*", default=[], help="such as workers=16")
    arguments = parser.parse_args()
    recipe = yaml.safe_load(arguments.recipe.read_bytes())
    folder = PACKAGED if arguments.scale == 1 else arguments.out / "adapter"
    try:
        check_replaceable(folder / name for name in (WEIGHTS, *COPIED))
        run_steps(recipe["steps"], arguments.out, arguments.scale, arguments.training, arguments.data)
        ship(arguments.out / recipe["result"], folder)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
