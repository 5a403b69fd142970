"""Running a command once, or once for each point of a sweep and each shard, here or through a launcher."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from secrets import token_hex
from typing import Any

from tablehand.cli.launchers import Launcher, is_for_launcher
from tablehand.cli.overrides import Settings, compose_variants
from tablehand.cli.replay import with_stored_settings
from tablehand.cli.terminal import how_to_resume, note, say
from tablehand.errors import InputError, TablehandError
from tablehand.folders import flatten
from tablehand.own_files import check_replaceable, has_list, list_as_own, own_json, owning
from tablehand.redaction import is_secret, without_secrets
from tablehand.workers import launched_processes

_SWEEP_FLAGS = ("-m", "--multirun")


@dataclass(frozen=True)
class _Run:
    """One run folder, which is `root` or its subfolder `name`."""

    root: Path
    name: str
    settings: Settings
    execute: Callable[[], int]

    @property
    def is_sharded(self) -> bool:
        return self.settings.get("shards", 1) > 1 and self.settings["shard"] is None

    def announce(self) -> None:
        if self.name:
            say(f"\n=== {self.name} ===")

    def merge(self) -> int:
        """Gather and report what the run's jobs have played."""
        return int(_command("eval").prepare(self.settings, play=False)())


def _command(name: str) -> Any:
    """Imported late, so that `train` and `qa` run where there is no simulator."""
    return import_module(f"tablehand.cli.{name}")


def launch(command: str, arguments: Sequence[str]) -> int:
    # Hydra logs each failed import, which is reported here in plainer words.
    logging.getLogger("hydra").setLevel(logging.CRITICAL)
    for_launcher = list(filter(is_for_launcher, arguments))
    if for_launcher and command != "eval":
        raise InputError("Only `tablehand eval` takes a launcher.")
    settings = [argument for argument in arguments if argument not in (*_SWEEP_FLAGS, *for_launcher)]
    settings = with_stored_settings(command, settings)
    variants = compose_variants(command, settings, sweep=any(flag in arguments for flag in _SWEEP_FLAGS))
    # The random end keeps apart two commands that start in the same second.
    default_out = f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}-{command}-{token_hex(2)}"
    module = _command(command)
    default_out += getattr(module, "DEFAULT_SUFFIX", "")
    # Every run is checked before the first starts, so that a sweep does not fail on a typo hours in.
    runs = []
    for variant in variants:
        if variant.settings.get("shard") is not None and (for_launcher or not variant.settings["out"]):
            raise InputError("One shard needs the out that all shards share, and no launcher. Or leave out shard.")
        if command == "train" and launched_processes() > 1 and not variant.settings["out"]:
            raise InputError("Several processes need one out between them. Give out=DIR.")
        root = Path(variant.settings["out"] or default_out).expanduser()
        placed = {**variant.settings, "out": str(root / variant.name)}
        runs.append(_Run(root, variant.name, placed, module.prepare(placed)))
    reports = _sweep_reports(module, runs, variants[0].varied)
    status = _launch_elsewhere(runs, for_launcher) if for_launcher else max(map(_launch_here, runs))
    if runs[0].name and hasattr(module, "conclude_sweep"):
        with _resumable(runs[0].root), owning(*reports):
            placed_variants = [replace(each, settings=run.settings) for each, run in zip(variants, runs, strict=True)]
            module.conclude_sweep(placed_variants, runs[0].root)
    return status


def _sweep_reports(module: Any, runs: Sequence[_Run], varied: Sequence[str]) -> list[Path]:
    """The files that will sum up a sweep, JSON first. They go into a folder that may hold anything else."""
    is_reported = runs[0].name and hasattr(module, "sweep_files")
    names = module.sweep_files([run.settings for run in runs], varied) if is_reported else ()
    paths = [runs[0].root / name for name in names]
    # A sweep that was stored or copied without the list of its files.
    if paths and not has_list(runs[0].root) and own_json(paths[0]):
        list_as_own(paths)
    check_replaceable(paths)
    return paths


def _launch_here(run: _Run) -> int:
    run.announce()
    with _resumable(run.root):
        if not run.is_sharded:
            return run.execute()
        for job in _command("eval").jobs(run.settings):
            _command("eval").prepare(job)()
        return run.merge()


def _launch_elsewhere(runs: Sequence[_Run], overrides: Sequence[str]) -> int:
    given = [(key, value) for run in runs for key, value in flatten(run.settings).items()]
    given += [each.partition("=")[::2] for each in overrides]
    if secret := next((key for key, value in given if is_secret(key) or without_secrets(value) != value), None):
        raise InputError(f"A launcher saves its jobs' settings to disk. Pass {secret} in an environment variable.")
    jobs = [(run, job) for run in runs for job in _command("eval").jobs(run.settings)]
    launcher = Launcher(overrides, runs[0].root / ".launcher")
    status, failed = 0, []
    with _resumable(runs[0].root):
        if jobs:
            note(f"Jobs: {len(jobs)}. They write into {runs[0].root}, and this command waits for them.")
        errors = launcher.map(partial(_do_job, Path.cwd()), [job for _, job in jobs]) if jobs else []
        for (run, job), error in zip(jobs, errors, strict=True):
            if error:
                shard = "" if job["shard"] is None else f", shard {job['shard']}"
                note(f"Error in {job['out']}{shard}: {error}")
                status = max(status, 2 if isinstance(error, InputError) else 1)
                failed.append(run)
        for run in runs:
            if run not in failed:
                run.announce()
                status = max(status, run.merge())
    if status == 1 and failed:
        note(how_to_resume(runs[0].root))
    return status


def _do_job(working_folder: Path, settings: Settings) -> Exception | None:
    """Runs on the launcher's machine. An error is returned, so that it does not end the wait for the other jobs."""
    try:
        if not working_folder.is_dir():
            raise InputError(f"The job's machine has no {working_folder}. Work in a folder that all machines share.")
        os.chdir(working_folder)
        _command("eval").prepare(settings)()
    except (TablehandError, OSError) as error:
        return error
    return None


@contextmanager
def _resumable(root: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # An error in the settings would only come again.
        with suppress(OSError):
            if not isinstance(error, ValueError) and (saved := _what_is_saved(root)):
                error.add_note(f"{saved} {how_to_resume(root)}")
        raise


def _what_is_saved(root: Path) -> str | None:
    signs = {
        "episodes/*/episode.json": "The finished episodes are saved.",
        "unfinished/step-*": "The training is saved up to a recent step.",
        ".replies.sqlite": "The replies so far are saved.",
        "images/*": "The images so far are saved.",
    }
    return next((sentence for pattern, sentence in signs.items() if any(root.rglob(pattern))), None)
