"""Copies a trained adapter into the package as `model=tuned`, in half precision. The last step of `make model`."""

import shutil
import sys
from pathlib import Path

from safetensors.torch import load_file, save

from tablehand.agent.models.training_record import RECORD_FILE

PACKAGED = Path(__file__).parents[1] / "agent" / "models" / "tuned"
WEIGHTS = "adapter_model.safetensors"


def main(trained: Path) -> None:
    weights = {name: weight.half() for name, weight in load_file(trained / WEIGHTS).items()}
    PACKAGED.mkdir(exist_ok=True)
    (PACKAGED / WEIGHTS).write_bytes(save(weights, {"format": "pt"}))
    for name in "adapter_config.json", RECORD_FILE:
        shutil.copyfile(trained / name, PACKAGED / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
