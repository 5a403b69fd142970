"""A whole training: check the data, run the loop, and leave a model that `model=hf` loads."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, parse_flag_from_env
from torch import Tensor

from tablehand.agent.models.local.hf_device import choose_device, is_out_of_memory
from tablehand.agent.models.training_record import (
    FORMAT_VERSION,
    RECORD_FILE,
    BaseRecord,
    DataRecord,
    ImageSettings,
    TrainingRecord,
    template_files,
    training_record,
)
from tablehand.errors import InputError, TablehandError
from tablehand.recipe.charts import plot_loss
from tablehand.recipe.images import checked_image_size
from tablehand.recipe.samples import ACTION, DataSet, Sample
from tablehand.recipe.training.callbacks import Callbacks
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.folder import LOG_FILE, PLOT_FILE, STATES, Log, TrainingFolder
from tablehand.recipe.training.index import SampleIndex, build_index
from tablehand.recipe.training.loop import Loop
from tablehand.recipe.training.model import TrainableModel
from tablehand.recipe.training.sharding import gathered_weights, shard
from tablehand.storage.files import as_json, flush_to_disk, write_text
from tablehand.storage.json_lines import as_line
from tablehand.storage.own_files import put

_PACKAGES = ("tablehand", "torch", "transformers", "peft", "accelerate")
# The settings that the record has in another form, or that have no bearing on the model.
_NOT_RECORDED = {"data", "model", "preset", "cache", "qa", "circular", "workers", "out"}


def train(config: TrainConfig, data: DataSet, folder: TrainingFolder, callbacks: Callbacks) -> None:
    """Train to the end, from any saved state. Under `accelerate launch` all processes call it, and the first writes."""
    processes, device = _start(config)
    to_shard = processes.num_processes > 1 and parse_flag_from_env("ACCELERATE_USE_FSDP")
    callbacks = callbacks if processes.is_main_process else Callbacks()
    with ExitStack() as stack:
        with _shared_errors():
            if processes.is_main_process:
                stack.enter_context(folder)
        if not folder.is_finished:
            with _shared_errors():
                model = TrainableModel(config, device, _cache(config, device), to_shard)
                index = _checked(data, config, model, callbacks)
                if processes.is_main_process:
                    folder.write_config()
            with _out_of_memory_explained(), folder.writing():
                if to_shard:
                    shard(model, device)
                loop = Loop(model, data, config, folder.path)
                log = loop.state.load()
                callbacks.on_start(index, index.steps(config), len(log))
                loop.run(index, log, callbacks.on_step)
                weights = gathered_weights(model, processes.is_main_process) if to_shard else model.state_dict()
                if processes.is_main_process:
                    _save(folder.path, model, weights, log, _record(config, data, model, index, log, device.type))
        if processes.is_main_process:
            folder.remove_states()
        processes.wait_for_everyone()


def _start(config: TrainConfig) -> tuple[PartialState, torch.device]:
    if any(parse_flag_from_env(f"ACCELERATE_USE_{name}") for name in ("DEEPSPEED", "MEGATRON_LM")):
        raise InputError("Launch with --multi_gpu, or with --use_fsdp to shard the model.")
    # --use_fsdp turns this on, and transformers would then leave the weights empty in all processes but the first.
    os.environ.pop("FSDP_CPU_RAM_EFFICIENT_LOADING", None)
    device = choose_device(config.model.device)
    processes = PartialState(cpu=device.type == "cpu")
    return processes, processes.device if processes.num_processes > 1 and device.type != "cpu" else device


def _cache(config: TrainConfig, device: torch.device) -> Path | None:
    """The folder of the tower's features. A GPU gets none: it runs the tower faster than a disk reads them."""
    if config.cache == "auto":
        return config.path / STATES / "features" if device.type == "cpu" else None
    return None if config.cache == "none" else Path(config.cache).expanduser()


def _checked(data: DataSet, config: TrainConfig, model: TrainableModel, callbacks: Callbacks) -> SampleIndex:
    def length_of(sample: Sample) -> int:
        return len(model.example(sample, checked_image_size).tokens)

    return build_index(data, config, length_of, model.max_length, callbacks.on_sample_checked)


@contextmanager
def _shared_errors() -> Iterator[None]:
    """An error in one process is raised in all, which would otherwise wait for it."""
    error = None
    try:
        yield
    except TablehandError as raised:
        error = raised
    for first in filter(None, gather_object([error])):
        raise first


@contextmanager
def _out_of_memory_explained() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise TablehandError(
            "Out of memory. Give a smaller tokens_per_pass, or set gradient_checkpointing=true."
        ) from None


def _record(
    config: TrainConfig, data: DataSet, model: TrainableModel, index: SampleIndex, log: Log, device: str
) -> TrainingRecord:
    seconds, manifest = sum(entry.seconds for entry in log), data.manifest
    return TrainingRecord(
        format_version=FORMAT_VERSION,
        base_model=BaseRecord(name=config.model.name, weights=model.weights),
        earlier_training=training_record(config.model.name),
        images=ImageSettings(**model.image_settings),
        prompt=manifest.prompt if manifest and ACTION in index.mix else None,
        data=DataRecord(
            fingerprint=data.fingerprint,
            samples=min(len(index.training), sum(entry.samples for entry in log)),
            validation_samples=len(index.validation),
            skipped_as_too_long=index.skipped,
            mix=index.mix,
            reasoning=manifest.reasoning if manifest else None,
            traces_labelled_by=manifest.traces_labelled_by if manifest else None,
        ),
        settings=config.model_dump(exclude=_NOT_RECORDED),
        steps=len(log),
        validation_loss=log[-1].validation_loss,
        seconds=seconds,
        samples_per_second=sum(entry.samples for entry in log) / seconds,
        dtype=str(model.precision).removeprefix("torch."),
        versions={package: version(package) for package in _PACKAGES},
        device=device,
        processes=PartialState().num_processes,
    )


def _save(out: Path, model: TrainableModel, weights: dict[str, Tensor], log: Log, record: TrainingRecord) -> None:
    """Write the model and its files. The record comes last, so a folder that has one is whole."""
    staging = out / STATES / ".partial-model"
    shutil.rmtree(staging, ignore_errors=True)
    model.model.save_pretrained(
        staging, state_dict={key.removeprefix("model."): weight for key, weight in weights.items()}
    )
    if record.settings["method"] == "full":
        model.processor.save_pretrained(staging)
    # peft's is a blank form.
    (staging / "README.md").unlink(missing_ok=True)
    for path in sorted(staging.iterdir(), key=lambda path: path.name.endswith("config.json")):
        flush_to_disk(path)
        put(path, out / path.name)
    for path, text in template_files(out, record.prompt).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    write_text(out / LOG_FILE, "".join(map(as_line, log)))
    plot_loss(log, out / PLOT_FILE)
    # What is copied from an older file gets no field that it did not have.
    write_text(out / RECORD_FILE, as_json(record.model_dump(exclude_unset=True)))
