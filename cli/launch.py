"""Running a command once, or once for each point of a sweep."""

import logging
from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from pathlib import Path
from secrets import token_hex

from tablehand.cli.display import how_to_resume, say
from tablehand.cli.overrides import compose_variants

_SWEEP_FLAGS = ("-m", "--multirun")


def launch(command: str, arguments: Sequence[str]) -> int:
    # Hydra logs each failed import, which is reported here in plainer words.
    logging.getLogger("hydra").setLevel(logging.CRITICAL)
    settings = [argument for argument in arguments if argument not in _SWEEP_FLAGS]
    variants = compose_variants(command, settings, sweep=len(settings) < len(arguments))
    # The random end keeps apart two commands that start in the same second.
    default_out = f"runs/{datetime.now():%Y-%m-%d_%H-%M-%S}-{command}-{token_hex(2)}"
    prepare = import_module(f"tablehand.cli.{command}").prepare
    # Every run is checked before the first starts, so that a sweep does not fail on a typo hours in.
    runs = []
    for variant in variants:
        root = Path(variant.settings["out"] or default_out).expanduser()
        runs.append((root, variant.name, prepare({**variant.settings, "out": str(root / variant.name)})))
    status = 0
    for root, name, execute in runs:
        if name:
            say(f"\n=== {name} ===")
        try:
            status = max(status, execute())
        except BaseException as error:
            # An error in the settings would only come again.
            if not isinstance(error, ValueError) and any((root / name).glob("episodes/*/episode.json")):
                error.add_note(f"The finished episodes are saved. {how_to_resume(root)}")
            raise
    return status
