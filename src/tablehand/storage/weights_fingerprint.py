"""Hashes of the checkpoints that a user's class is given by name, since training may write over `checkpoints/best`."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from tablehand.storage.files import file_fingerprint, fingerprint

# Other files do not count, as a setting may as well name a log or a cache that grows with the run.
_SUFFIXES = {".bin", ".ckpt", ".gguf", ".h5", ".keras", ".msgpack", ".onnx", ".pt", ".pth", ".safetensors"}


def weights_fingerprint(arguments: Mapping[str, object] | None, group: str = "model") -> dict[str, str]:
    """A hash of any files of weights that these settings name, as an entry of a run's fingerprints."""
    hashes = [file_fingerprint(path) for path in _weights_named_by(arguments)]
    return {f"{group}_weights": fingerprint(sorted(hashes))} if hashes else {}


def _weights_named_by(setting: object, levels: int = 3) -> list[Path]:
    if levels and isinstance(setting, Mapping | list | tuple):
        values = setting.values() if isinstance(setting, Mapping) else setting
        return [path for value in values for path in _weights_named_by(value, levels - 1)]
    if isinstance(setting, str | PurePath) and setting != "":
        # Most texts are no paths, and some cannot be.
        with suppress(OSError, ValueError, RuntimeError):
            named = Path(setting).expanduser()
            paths = named.iterdir() if named.is_dir() else [named]
            return [path for path in paths if path.suffix.lower() in _SUFFIXES and path.is_file()]
    return []
