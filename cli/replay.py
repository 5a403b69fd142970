"""`--config-dir RUN --config-name config`: a stored run's settings, as arguments that the user's own may override."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tablehand.cli import configs
from tablehand.cli.overrides import quoted
from tablehand.errors import InputError
from tablehand.folders import flatten, read_config
from tablehand.redaction import HIDDEN

_NOT_REPLAYED = {"format_version", "command", "fingerprints", "out", "shard"}
# What the user gives, and the stored settings that go with the value that it replaces.
_DISPLACES = {
    "model": ("model",),
    "model._target_": ("model",),
    "prompt": ("prompt",),
    "episodes": ("indexes",),
    "episode": ("task",),
    "task": ("episode", "indexes"),
    "indexes": ("task",),
}


def with_stored_settings(command: str, arguments: Sequence[str]) -> list[str]:
    path, own = _config_path(arguments)
    if path is None:
        return own
    given = dict(each.lstrip("+").partition("=")[::2] for each in own)
    stored = _stored(command, path, given.get("out"))
    dropped = _NOT_REPLAYED | {key for each in given for key in _DISPLACES.get(each, ())}
    values = _values({key: value for key, value in stored.items() if key not in dropped})
    values = {key: value for key, value in values.items() if not any(_is_within(key, each) for each in given)}
    if hidden := next((key for key, value in values.items() if HIDDEN in value), None):
        raise InputError(f"{path} has {hidden} without its secret. Give {hidden}=... again.")
    return [*(f"{key}={value}" for key, value in values.items()), *own]


def _config_path(arguments: Sequence[str]) -> tuple[Path | None, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp")
    parser.add_argument("--config-name", "-cn")
    try:
        flags, own = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        raise InputError("Name a stored run, as in: --config-dir runs/a --config-name config") from None
    if flags.config_dir is None and flags.config_name is None:
        return None, list(arguments)
    name = flags.config_name or "config"
    return Path(flags.config_dir or ".").expanduser() / (
        name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"
    ), own


def _stored(command: str, path: Path, out: str | None) -> dict[str, Any]:
    stored = read_config(path)
    if not stored or "command" not in stored:
        cause = "is no run's config.yaml" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give --config-dir the folder of one run.")
    if stored["command"] != command:
        raise InputError(f"{path} has the settings of `tablehand {stored['command']}`. Use that command.")
    if "model" not in stored:
        raise InputError(f"{path} does not hold all that {command} needs. Give the settings themselves.")
    folder = path.parent
    if out and Path(out).expanduser().resolve() == folder.resolve() and list(folder.glob("[!.]*")) == [path]:
        raise InputError(f"The run would replace {path}. Choose another out.")
    return stored


def _values(stored: Mapping[str, Any]) -> dict[str, str]:
    """By key, in Hydra's grammar."""
    values = {key: _literal(value) for key, value in flatten(stored).items() if not key.startswith("model.")}
    if "prompt.name" in values:
        values["prompt"] = str(stored["prompt"]["name"])
        del values["prompt.name"]
    if isinstance(model := stored.get("model"), Mapping):
        known = {configs.HfConfig._target_: "hf", configs.OpenAIConfig._target_: "openai"}
        known |= {target: name for name, target in configs.SCRIPTS.items()}
        values["model"] = known.get(str(model.get("_target_")), "custom")
        values |= {f"model.{key}": _literal(value) for key, value in model.items()}
    return values


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_literal, value))}]"
    return quoted(value) if isinstance(value, str) else "null" if value is None else str(value)


def _is_within(key: str, other: str) -> bool:
    return key == other or key.startswith(f"{other}.")
