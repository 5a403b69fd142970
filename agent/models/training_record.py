"""What a folder written by `tablehand train` says about itself."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tablehand.documents import read_text
from tablehand.errors import InputError

FORMAT_VERSION = 1
RECORD_FILE, TEMPLATE_FILE = "training.json", "prompt.j2"
# The name of the adapter that ships with the package. No model on the Hub can have it.
TUNED = "SmolVLM-256M (tuned)"


def folder_of(name: str) -> Path:
    """Where a model of this name lies, if it is a folder."""
    return Path(__file__).with_name("tuned") if name == TUNED else Path(name).expanduser()


def training_record(name: str) -> dict[str, Any]:
    """Empty for any other model."""
    path = folder_of(name) / RECORD_FILE
    try:
        if not path.is_file():
            return {}
    except (OSError, ValueError):  # The name is no possible path.
        return {}
    try:
        record = json.loads(read_text(path, "training record"))
        if not (isinstance(record, dict) and "format_version" in record):
            return {}
        is_newer, is_whole = record["format_version"] > FORMAT_VERSION, record.keys() >= {"images", "prompt"}
    except (ValueError, TypeError, RecursionError):
        is_newer = is_whole = False
    if is_newer:
        raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
    if not is_whole:
        raise InputError(f"{path} is damaged. Fetch it again, or delete it and give its settings yourself.")
    return dict(record)


def template_files(folder: Path, prompt: Mapping[str, Any] | None) -> dict[Path, str]:
    """Where a trained folder keeps its template and then any files that this includes, with their text."""
    if not prompt or not prompt["template"]:
        return {}
    names: Mapping[str, str] = prompt.get("template_files", {})
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in names):
        raise InputError("The stored template names a file outside its folder. Build the data again.")
    return {folder / "template" / name: text for name, text in names.items()} or {
        folder / TEMPLATE_FILE: prompt["template"]
    }
