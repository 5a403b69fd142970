"""The folder of a training, and the form of its log."""

import shutil
from pathlib import Path

from pydantic import Field

from tablehand.agent.models.training_record import RECORD_FILE, TEMPLATE_FILE, training_record
from tablehand.storage.folders import OutputFolder
from tablehand.storage.own_files import remove_own
from tablehand.storage.records import Record, omitted_if_none

STATES, STATE_FOLDERS = "unfinished", "step-" + "[0-9]" * 9
LOG_FILE, PLOT_FILE = "log.jsonl", "loss.png"


class LogEntry(Record):
    """One step, as a line of `log.jsonl`. `right` has each kind's samples that were answered rightly, and all."""

    step: int = 0
    learning_rate: float = 0.0
    loss: float
    samples: int
    tokens: int
    answer_tokens: int = Field(alias="taught")
    right: dict[str, list[int]]
    seconds: float = 0.0
    validation_loss: float | None = omitted_if_none()


Log = list[LogEntry]


class TrainingFolder(OutputFolder):
    # These change how the work is done or scored, and the weights by no more than rounding.
    free_settings = frozenset(
        {"out", "data", "preset", "cache", "save_every", "validations", "tokens_per_pass", "gradient_checkpointing"}
        | {"qa", "circular", "model.device", "model.batch_size", "model.max_tokens", "model.temperature"}
        | {"model.top_p", "model.seed", "workers"}
    )
    work = (f"{STATES}/step-*", RECORD_FILE)
    # With those that peft and transformers write for an adapter, a whole model and its processor.
    outputs = (
        *(RECORD_FILE, LOG_FILE, PLOT_FILE, TEMPLATE_FILE, "template/**/[!.]*.*"),
        *("adapter_config.json", "adapter_model.safetensors", "config.json", "generation_config.json"),
        *("model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json", "*processor_config.json"),
        *("tokenizer.json", "tokenizer.model", "tokenizer_config.json", "special_tokens_map.json"),
        *("added_tokens.json", "vocab.json", "merges.txt", "chat_template.jinja", "chat_template.json"),
    )

    @property
    def is_finished(self) -> bool:
        return training_record(str(self.path.absolute())) is not None

    def remove_states(self) -> None:
        states = self.path / STATES
        for folder in list(states.glob(STATE_FOLDERS)):
            remove_state(folder)
        for folder in list(states.glob(".partial-*")):
            shutil.rmtree(folder, ignore_errors=True)
        # A cache, whose files are named by the hash of an image, in a folder for each tower.
        for folder in list(states.glob("features/*/[0-9a-f][0-9a-f]/")):
            for path in list(folder.glob(f"{folder.name}{'[0-9a-f]' * 62}.*")):
                path.unlink()
            remove_own(folder)
            remove_own(folder.parent)
        remove_own(states / "features")
        remove_own(states)

    def _outputs(self) -> list[Path]:
        """A finished model is never written again, so its files may be edited, and are not read here."""
        return [] if self.is_finished else super()._outputs()


def remove_state(folder: Path) -> None:
    # The log goes first, since a folder that has one passes for a whole state.
    remove_own(folder, "log.json", "*.distcp", ".metadata")
