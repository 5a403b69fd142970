"""`--config-dir RUN --config-name config`: a stored run's settings, which the user's own may override."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tablehand.config import flatten
from tablehand.errors import InputError
from tablehand.storage.folders import StoredConfig, read_config
from tablehand.text.redaction import PLACEHOLDER
from tablehand.text.terminal import note

_NOT_REPLAYED = {"format_version", "command", "fingerprints", "out", "shard"}
# What the user gives, and the stored settings that go with the value that it replaces.
_DISPLACES = {
    "model._target_": ("model",),
    "agent._target_": ("agent",),
    "episodes": ("indexes",),
    "episode": ("task", "scene"),
    "task": ("episode", "indexes", "scene"),
    "scene": ("episode", "task"),
    "indexes": ("task",),
}


def stored_settings(command: str, arguments: Sequence[str]) -> tuple[dict[str, object], list[str]]:
    """The stored settings that the other arguments leave standing, and those arguments."""
    path, overrides = _config_path(arguments)
    if path is None:
        return {}, overrides
    given = dict(override.lstrip("+").partition("=")[::2] for override in overrides)
    dropped = [*_NOT_REPLAYED, *given, *(key for name in given for key in _DISPLACES.get(name, ()))]
    stored = _read(command, path, given.get("out"))
    kept = _without(stored.model_dump(), dropped)
    if hidden := [key for key, value in flatten(kept).items() if PLACEHOLDER.search(str(value))]:
        wanted = " and ".join(f"{key}=..." for key in hidden)
        raise InputError(f"{path} does not hold what may be a secret. Give {wanted} again.")
    for group in "model", "agent":
        if group in kept and any(key.startswith(f"{group}_arguments") for key in stored.fingerprints or ()):
            raise InputError(
                f"The {group} of {path} was given Python objects, which are not stored. Play it again from Python, "
                f"or give {group}._target_=... with all its settings."
            )
    if isinstance(scene := kept.get("scene"), str):
        kept["scene"] = _playable(scene, path.parent)
    return kept, overrides


def _playable(scene: str, run: Path) -> str:
    """The scene file, or the run's record of it where the run has meshes and their files are gone."""
    from tablehand.envs.scene.asset import ASSET_FILES
    from tablehand.envs.scene_file import load_scene

    if copy := next(run.glob(f"episodes/[0-9]*/{ASSET_FILES}"), None):
        try:
            load_scene(Path(scene).expanduser())
        except InputError:
            note(f"{scene} or a mesh of it can no longer be read. Playing the run's own copy.")
            return str(copy.with_name("episode.json"))
    return scene


def _config_path(arguments: Sequence[str]) -> tuple[Path | None, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp")
    parser.add_argument("--config-name", "-cn")
    try:
        flags, overrides = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        raise InputError("Name a stored run, as in: --config-dir runs/a --config-name config") from None
    if flags.config_dir is None and flags.config_name is None:
        return None, list(arguments)
    name = flags.config_name or "config"
    file = name if name.endswith((".yaml", ".yml")) else f"{name}.yaml"
    return Path(flags.config_dir or ".").expanduser() / file, overrides


def _read(command: str, path: Path, out: str | None) -> StoredConfig:
    stored = read_config(path)
    if not stored:
        cause = "is no run's config.yaml" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give --config-dir the folder of one run.")
    if stored.command != command:
        raise InputError(f"{path} has the settings of `tablehand {stored.command}`. Use that command.")
    if not stored.get("model._target_"):
        raise InputError(f"{path} does not hold all that {command} needs. Give the settings themselves.")
    folder = path.parent
    if out and Path(out).expanduser().resolve() == folder.resolve() and list(folder.glob("[!.]*")) == [path]:
        raise InputError(f"The run would replace {path}. Choose another out.")
    return stored


def _without(settings: dict[str, object], dropped: Sequence[str], prefix: str = "") -> dict[str, object]:
    return {
        key: _without(value, dropped, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in settings.items()
        if f"{prefix}{key}" not in dropped
    }
