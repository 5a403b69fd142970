"""A run folder: what may be written into it, and how."""

import errno
import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import yaml

from tablehand.agent.episode import Episode
from tablehand.envs.motion import save_motion
from tablehand.errors import InputError, TablehandError
from tablehand.eval.record import FORMAT_VERSION, Record, image_name
from tablehand.files import flush_to_disk, read_text, write_text
from tablehand.prompts.prompter import Prompt

# Settings that cannot change a verdict, and so may differ when a run resumes.
FREE_SETTINGS = frozenset(
    {"episodes", "workers", "video", "out", "shard", "shards"}
    | {f"model.{key}" for key in ("batch_size", "timeout", "retries", "requests_per_minute", "base_url")}
)
_LOCK, _STAGING = ".lock", ".partial"
_SHARD = re.compile(r"\d+-of-\d+$|\.")
_RECORDS = "[0-9]*/episode.json"
_RECORD_KEYS = {
    "id",
    "task",
    "relations",
    "task_success",
    "num_steps",
    "outcome",
    "scene",
    "turns",
    "policy",
    "versions",
}


class RunFolder:
    """Entering it takes the folder for this process, or raises InputError if that could harm what is there."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path, self.shards_path = path, path / "shards"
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

    def part(self, path: Path) -> "RunFolder":
        """Another folder for the same run."""
        return RunFolder(path, self._settings)

    def check(self) -> None:
        """What entering checks, without taking the folder."""
        if self.path.is_dir():
            self._check_is_ours()
            self._check_same_settings()

    def check_weights(self, policy: Record, advice: str) -> None:
        played = self.first_finished()
        if played and (weights := played["policy"].get("weights")) != _as_stored(policy.get("weights")):
            raise InputError(f"{self.path} was played with other weights ({weights}). {advice}")

    def episode_path(self, episode_id: str) -> Path:
        return self._episodes / episode_id

    def records(self) -> Iterator[Record]:
        for name in sorted((path.parent.name for path in self._episodes.glob(_RECORDS)), key=lambda n: (len(n), n)):
            yield read_record(self.episode_path(name))

    def first_finished(self) -> Record | None:
        return next((record for record in self.records() if record["outcome"] != "error"), None)

    def is_finished(self, episode_id: str) -> bool:
        folder = self.episode_path(episode_id)
        return (folder / "episode.json").exists() and read_record(folder)["outcome"] != "error"

    def write_config(self) -> None:
        with self._writing():
            write_text(self._config, yaml.safe_dump(self._settings, sort_keys=False, allow_unicode=True))

    def write_summary(self, summary: Record) -> None:
        with self._writing():
            write_text(self._summary, _as_json(summary))

    def write_episode(self, episode: Episode, record: Record) -> None:
        """An episode's folder appears whole or not at all."""
        staging = self._episodes / _STAGING
        with self._writing():
            shutil.rmtree(staging, ignore_errors=True)
            folder = staging / record["id"]
            try:
                folder.mkdir(parents=True)
                for number, turn in enumerate(episode.turns, start=1):
                    save_image(turn.answer.prompt, folder / image_name(number))
                save_motion(folder / "motion.npz", episode.frames)
                (folder / "episode.json").write_text(_as_json(record), encoding="utf-8")
                for path in folder.iterdir():
                    flush_to_disk(path)
                self.adopt(folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def adopt(self, episode_folder: Path) -> None:
        """Move an episode here, in the place of any attempt that got no verdict."""
        target = self.episode_path(episode_folder.name)
        with self._writing():
            self._episodes.mkdir(exist_ok=True)
            if target.exists():
                _remove_episode(target)
            episode_folder.rename(target)

    def discard(self) -> None:
        """Remove what a run writes, and the folder if that was all. It must have been entered."""
        for path in self._episodes.glob(_RECORDS):
            _remove_episode(path.parent)
        shutil.rmtree(self._episodes, ignore_errors=True)
        for path in *self.path.glob(".partial-*"), self._summary, self._config:
            path.unlink(missing_ok=True)
        self._is_new = True

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = " Free some space." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
            raise TablehandError(f"Cannot write to {self.path}: {error.strerror or error}.{advice}") from None

    def _stored_settings(self) -> dict[str, Any] | None:
        try:
            stored = yaml.safe_load(read_text(self._config, "settings file"))
        except (InputError, yaml.YAMLError, RecursionError):
            return None
        return stored if isinstance(stored, dict) and {"format_version", "command"} <= stored.keys() else None

    def _check_is_ours(self) -> None:
        names = {entry.name for entry in self.path.iterdir() if not entry.name.startswith(".")}
        # Shards may run before anything else is here.
        if self.shards_path.is_dir() and all(_SHARD.match(path.name) for path in self.shards_path.iterdir()):
            names.discard(self.shards_path.name)
        if names and not self._stored_settings():
            raise InputError(f"{self.path} holds other files, and no run's config.yaml. Choose a new or empty out.")

    def _check_same_settings(self) -> None:
        stored = self._stored_settings()
        # A folder in which no episode was played, as after a mistyped model name, holds no run to protect.
        if stored is None or not any(self._episodes.glob(_RECORDS)):
            return
        if stored["format_version"] != FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer tablehand. Upgrade, or choose another out.")
        old, new = flatten(stored), flatten(self._settings)
        changes = [key for key in {**new, **old} if old.get(key) != new.get(key) and key not in FREE_SETTINGS]
        if changes:
            listed = "".join(f"\n  {key}: was {old.get(key)}, is now {new.get(key)}" for key in changes[:4])
            raise InputError(f"{self.path} holds a run with other settings:{listed}\nChoose another out.")


def _remove_episode(folder: Path) -> None:
    # The record goes first, so that a kill never leaves one without its pictures.
    (folder / "episode.json").unlink(missing_ok=True)
    shutil.rmtree(folder)


def _as_json(document: Any) -> str:
    # A user's model may put anything into its `info`.
    return json.dumps(document, indent=2, default=str) + "\n"


def _as_stored(value: Any) -> Any:
    return json.loads(_as_json(value))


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
