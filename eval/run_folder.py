"""A run folder: what may be written into it, and how."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock
import yaml

from tablehand.agent.episode import Episode
from tablehand.envs.motion import save_motion
from tablehand.errors import InputError
from tablehand.eval.record import FORMAT_VERSION, Record, image_name
from tablehand.files import read_text, write_text
from tablehand.prompts.prompter import Prompt

# Settings that cannot change a verdict, and so may differ when a run resumes.
FREE_SETTINGS = frozenset(
    {"episodes", "workers", "video", "out", "model.batch_size", "model.timeout", "model.retries", "model.base_url"}
)
_LOCK = ".lock"
_RECORD_KEYS = {"id", "task", "relations", "task_success", "num_steps", "outcome", "scene", "turns", "policy"}


class RunFolder:
    """Entering it takes the folder for this process, or raises InputError if that could harm what is there."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path = path
        self._settings = {"format_version": FORMAT_VERSION, **settings}
        self._config, self._summary, self._episodes = path / "config.yaml", path / "summary.json", path / "episodes"
        self._lock = filelock.FileLock(path / _LOCK, timeout=0)
        self._is_new = False

    def __enter__(self) -> "RunFolder":
        try:
            self._is_new = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            # Before the lock, whose file would be the first thing written into somebody else's folder.
            self._check_is_ours()
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another tablehand is writing to {self.path}. Wait for it, or choose another out."
            ) from None
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"Cannot write to {self.path}: {cause}. Choose another out.") from None
        try:
            self._check_same_settings()
        except InputError:
            self._lock.release()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()
        if self._is_new and not self._config.exists():
            with suppress(OSError):
                (self.path / _LOCK).unlink(missing_ok=True)
                self.path.rmdir()

    def episode_path(self, episode_id: str) -> Path:
        return self._episodes / episode_id

    def records(self) -> Iterator[Record]:
        for path in sorted(self._episodes.glob("*/episode.json"), key=lambda p: (len(p.parent.name), p.parent.name)):
            yield read_record(path.parent)

    def stored_policy(self) -> Record | None:
        try:
            return dict(json.loads(self._summary.read_bytes())["policy"])
        except (OSError, ValueError, KeyError, TypeError):
            return next((record["policy"] for record in self.records()), None)

    def write_config(self) -> None:
        write_text(self._config, yaml.safe_dump(self._settings, sort_keys=False, allow_unicode=True))

    def write_summary(self, summary: Record) -> None:
        write_text(self._summary, json.dumps(summary, indent=2, default=str) + "\n")

    def write_episode(self, episode: Episode, record: Record) -> None:
        """The record is written last and whole: an episode without one has not been played."""
        folder = self.episode_path(record["id"])
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        for number, turn in enumerate(episode.turns, start=1):
            save_image(turn.answer.prompt, folder / image_name(number))
        save_motion(folder / "motion.npz", episode.table.world.frames)
        write_text(folder / "episode.json", json.dumps(record, indent=2) + "\n")

    def _stored_settings(self) -> dict[str, Any] | None:
        try:
            stored = yaml.safe_load(read_text(self._config, "settings file"))
        except (InputError, yaml.YAMLError, RecursionError):
            return None
        return stored if isinstance(stored, dict) and {"format_version", "command"} <= stored.keys() else None

    def _check_is_ours(self) -> None:
        if any(not entry.name.startswith(".") for entry in self.path.iterdir()) and not self._stored_settings():
            raise InputError(f"{self.path} holds other files, and no run's config.yaml. Choose a new or empty out.")

    def _check_same_settings(self) -> None:
        stored = self._stored_settings()
        # A folder in which no episode was played, as after a mistyped model name, holds no run to protect.
        if stored is None or not any(self._episodes.glob("*/episode.json")):
            return
        if stored["format_version"] != FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer tablehand. Upgrade, or choose another out.")
        old, new = flatten(stored), flatten(self._settings)
        changes = [key for key in {**new, **old} if old.get(key) != new.get(key) and key not in FREE_SETTINGS]
        if changes:
            listed = "".join(f"\n  {key}: was {old.get(key)}, is now {new.get(key)}" for key in changes[:4])
            raise InputError(f"{self.path} holds a run with other settings:{listed}\nChoose another out.")


def save_image(prompt: Prompt, path: Path) -> None:
    (image,) = prompt.images
    image.save(path, compress_level=3)


def read_record(folder: Path) -> Record:
    path = folder / "episode.json"
    try:
        record = json.loads(path.read_bytes())
        is_newer, is_whole = record["format_version"] > FORMAT_VERSION, record.keys() >= _RECORD_KEYS
    except (ValueError, KeyError, TypeError):
        is_newer = is_whole = False
    if is_newer:
        raise InputError(f"{path} was written by a newer tablehand. Upgrade to read it.")
    if not is_whole:
        raise InputError(f"{path} is damaged. Delete {folder} to play that episode again.")
    return dict(record)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings under their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value})
    return flat
