"""Handing jobs to one of Hydra's launchers, such as Ray's or Slurm's."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from tablehand.cli.local_ray import kept_local
from tablehand.cli.overrides import quoted
from tablehand.errors import InputError, TablehandError, unknown
from tablehand.text.escaping import one_line

_GROUP = "hydra/launcher"
_EXTRAS = {"ray": "ray", "submitit_slurm": "slurm", "submitit_local": "slurm"}


def launch_all(function: Callable[[Any], Any], items: Sequence[Any], overrides: Sequence[str], logs: Path) -> list[Any]:
    """Call `function` on each item, through the launcher that `overrides` set up, and wait. It writes into `logs`."""
    with hydra.initialize(config_path=None, job_name="tablehand", version_base="1.3"):
        config = _compose(overrides, logs)
        # A launcher tells this of each job's start and end. The base class does nothing with them.
        context = HydraContext(GlobalHydra.instance().config_loader(), cast(Any, Callback()))
        # Hydra's own sweep would only add a multirun.yaml, and end at the first job that fails.
        is_ray = config.hydra.launcher._target_.endswith(".RayLauncher")
        try:
            launcher = Plugins.instance().instantiate_launcher(context, lambda job: function(items[job.item]), config)
            with kept_local(config.hydra.launcher.ray.init or {}) if is_ray else nullcontext():
                results = launcher.launch([[f"item={number}"] for number in range(len(items))], initial_job_idx=0)
            return [result.return_value for result in results]
        except InputError:
            raise
        except Exception as error:  # Each launcher has errors of its own.
            cause = one_line(str(error) or type(error).__name__, 400)
            raise TablehandError(f"The launcher failed: {cause}\nIts logs, if any, are in {logs}") from None


def _compose(overrides: Sequence[str], logs: Path) -> DictConfig:
    ConfigStore.instance().store("tablehand_jobs", {"item": 0})
    loader = GlobalHydra.instance().config_loader()
    names = [override.partition("=")[2] for override in overrides if f"{_GROUP}=" in override]
    if not names:
        raise InputError(f"Settings of hydra.launcher need a launcher, such as {_GROUP}=submitit_slurm.")
    if names[-1] not in (installed := loader.get_group_options(_GROUP)):
        if extra := _EXTRAS.get(names[-1]):
            raise InputError(f'This launcher is an extra. In the tablehand checkout, run: pip install ".[{extra}]"')
        raise unknown(_GROUP, names[-1], sorted({*_EXTRAS, *installed}))
    # A job writes its own run folder, so Hydra keeps no copy of the settings and no log of its own.
    quiet = ["hydra.output_subdir=null", "hydra.sweep.subdir=.", "hydra/job_logging=none", "hydra/hydra_logging=none"]
    overrides = [f"hydra.sweep.dir={quoted(str(logs.absolute()))}", *quiet, *overrides]
    try:
        return loader.load_configuration("tablehand_jobs", overrides, RunMode.MULTIRUN, from_shell=True)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"Cannot set up the launcher: {one_line(str(error), 300)}") from None
