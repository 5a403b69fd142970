"""The folder of a training."""

import shutil

from tablehand.agent.models.training_record import FORMAT_VERSION, RECORD_FILE
from tablehand.folders import OutputFolder
from tablehand.own_files import remove_own

STATES = "unfinished"
LOG_FILE, PLOT_FILE = "log.jsonl", "loss.png"


class TrainingFolder(OutputFolder):
    format_version = FORMAT_VERSION
    # These change how the work is done or scored, and the weights by no more than rounding.
    free_settings = frozenset(
        {"out", "data", "preset", "cache", "save_every", "validations", "tokens_per_pass", "gradient_checkpointing"}
        | {"qa", "circular", "model.device", "model.batch_size", "model.max_tokens", "model.temperature"}
    )
    work = (f"{STATES}/step-*", RECORD_FILE)

    @property
    def is_finished(self) -> bool:
        return (self.path / RECORD_FILE).exists()

    def remove_states(self) -> None:
        states = self.path / STATES
        for folder in *states.glob("step-" + "[0-9]" * 9), states / "partial", states / "model", states / "features":
            shutil.rmtree(folder, ignore_errors=True)
        remove_own(states)
