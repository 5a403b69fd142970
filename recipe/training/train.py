"""A whole training: check the data, run the loop, and leave a model that `model=hf` loads."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, DistributedType
from accelerate.utils import gather_object

from tablehand.agent.models.hf_device import choose_device, is_out_of_memory
from tablehand.agent.models.training_record import FORMAT_VERSION, RECORD_FILE, template_files, training_record
from tablehand.errors import InputError, TablehandError
from tablehand.files import as_json, flush_to_disk, write_text
from tablehand.json_lines import as_line
from tablehand.recipe.charts import plot_loss
from tablehand.recipe.images import checked_image_size
from tablehand.recipe.samples import ACTION, DataSet, Sample
from tablehand.recipe.training.folder import LOG_FILE, PLOT_FILE, STATES, TrainingFolder
from tablehand.recipe.training.index import Index, check
from tablehand.recipe.training.learner import Base, Learner
from tablehand.recipe.training.loop import Loop
from tablehand.recipe.training.settings import Settings
from tablehand.recipe.training.state import Log, State
from tablehand.recipe.training.watcher import Watcher

_PACKAGES = ("tablehand", "torch", "transformers", "peft", "accelerate")


def train(data: DataSet, base: Base, settings: Settings, folder: TrainingFolder, watcher: Watcher) -> dict[str, Any]:
    """Returns the training's record. Under `accelerate launch` every process calls it, and only the first writes."""
    accelerator, device = _start(base)
    watcher = watcher if accelerator.is_main_process else Watcher()
    with ExitStack() as stack:
        with _together():
            if accelerator.is_main_process:
                stack.enter_context(folder)
        if not folder.is_finished:
            with _together():
                learner = Learner(base, settings, device, _cache(settings, folder.path, device))
                index = _check(data, settings, learner, watcher)
                if accelerator.is_main_process:
                    folder.write_config()
            with _explained(), folder.writing():
                loop, state = Loop(accelerator, learner, data, settings), State(accelerator, learner, folder.path)
                log = state.load()
                watcher.started(index, index.steps(settings), len(log))
                loop.run(index, state, log, watcher.stepped)
                is_sharded = accelerator.distributed_type == DistributedType.FSDP
                weights = accelerator.get_state_dict(loop.model) if is_sharded else learner.state_dict()
                if accelerator.is_main_process:
                    record = _record(data, base, settings, learner, index, log)
                    record |= {"device": device.type, "processes": accelerator.num_processes}
                    _finish(folder.path, learner, weights, log, record)
        if accelerator.is_main_process:
            folder.remove_states()
        accelerator.wait_for_everyone()
    return training_record(str(folder.path))


def _start(base: Base) -> tuple[Accelerator, torch.device]:
    device = choose_device(base.device)
    # A pass without images leaves the connector out.
    handlers: list[Any] = [DistributedDataParallelKwargs(find_unused_parameters=True)]
    accelerator = Accelerator(cpu=device.type == "cpu", device_placement=False, kwargs_handlers=handlers)
    if accelerator.distributed_type in (DistributedType.DEEPSPEED, DistributedType.MEGATRON_LM):
        raise InputError("Launch with --multi_gpu, or with --use_fsdp to shard the model.")
    return accelerator, accelerator.device if accelerator.num_processes > 1 and device.type != "cpu" else device


def _cache(settings: Settings, out: Path, device: torch.device) -> Path | None:
    """A GPU runs the tower in less time than a disk takes to give its output back."""
    if settings.cache == "auto":
        return out / STATES / "features" if device.type == "cpu" else None
    return None if settings.cache == "none" else Path(settings.cache).expanduser()


def _check(data: DataSet, settings: Settings, learner: Learner, watcher: Watcher) -> Index:
    def length_of(sample: Sample) -> int:
        watcher.checked()
        return len(learner.example(sample, checked_image_size).tokens)

    return check(data, settings, length_of, learner.max_length)


@contextmanager
def _together() -> Iterator[None]:
    """An error in one process is raised in all, which would otherwise wait for it."""
    error = None
    try:
        yield
    except TablehandError as raised:
        error = raised
    for each in filter(None, gather_object([error])):
        raise each


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FloatingPointError as error:
        raise TablehandError(
            f"The gradient at step {error} is not finite. Lower learning_rate, in another out."
        ) from None
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise TablehandError("Out of memory. Lower tokens_per_pass, or set gradient_checkpointing=true.") from None


def _record(data: DataSet, base: Base, settings: Settings, learner: Learner, index: Index, log: Log) -> dict[str, Any]:
    seconds = sum(entry["seconds"] for entry in log)
    return {
        "format_version": FORMAT_VERSION,
        "base_model": {"name": base.name, "weights": learner.weights},
        "earlier_training": training_record(base.name) or None,
        "images": learner.image_settings,
        "prompt": data.manifest.get("prompt") if ACTION in index.mix else None,
        "data": {
            "fingerprint": data.fingerprint,
            "samples": len(index.training),
            "validation_samples": len(index.validation),
            "skipped_as_too_long": index.skipped,
            "mix": index.mix,
            **{key: data.manifest.get(key) for key in ("reasoning", "traces_labelled_by")},
        },
        "settings": {key: value for key, value in asdict(settings).items() if key != "cache"},
        "steps": len(log),
        "validation_loss": log[-1].get("validation_loss"),
        "seconds": seconds,
        "samples_per_second": sum(entry["samples"] for entry in log) / seconds,
        "dtype": str(learner.precision).removeprefix("torch."),
        "versions": {package: version(package) for package in _PACKAGES},
    }


def _finish(out: Path, learner: Learner, weights: dict[str, Any], log: Log, record: dict[str, Any]) -> None:
    """The record comes last: a folder that has one is whole."""
    staging = out / STATES / "model"
    shutil.rmtree(staging, ignore_errors=True)
    learner.model.save_pretrained(
        staging, state_dict={key.removeprefix("model."): each for key, each in weights.items()}
    )
    if record["settings"]["method"] == "full":
        learner.processor.save_pretrained(staging)
    # peft's is a blank form.
    (staging / "README.md").unlink(missing_ok=True)
    for path in sorted(staging.iterdir(), key=lambda path: path.name.endswith("config.json")):
        flush_to_disk(path)
        path.replace(out / path.name)
    for path, text in template_files(out, record["prompt"]).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    write_text(out / LOG_FILE, "".join(map(as_line, log)))
    plot_loss(log, out / PLOT_FILE)
    write_text(out / RECORD_FILE, as_json(record))
