"""`tablehand export`: runs as a LeRobot data set, or in EmbodiedBench's layout of results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from tablehand.config import optional, setting
from tablehand.errors import InputError
from tablehand.eval.export.dataset_folder import DatasetFolder
from tablehand.eval.export.embodiedbench import RESULT_FILES, exported_files
from tablehand.eval.export.frames import ActionKind, Frames, episode_frames
from tablehand.eval.export.selection import cautions, select
from tablehand.eval.run.saved import RunsConfig, find_runs
from tablehand.limits import MAX_WORKERS
from tablehand.runtime.workers import Pool, default_workers
from tablehand.storage.files import write_texts
from tablehand.storage.folders import OutputFolder, read_config
from tablehand.storage.own_files import remove_own
from tablehand.text.terminal import Bar, note, say

_FOR_LEROBOT = "episodes", "action", "resolution", "workers"


class ExportConfig(RunsConfig):
    command = "export"
    format: Literal["embodiedbench", "lerobot"] = optional("result files, or a data set", default="embodiedbench")
    episodes: Literal["all", "wins"] = optional("lerobot: which to take", default="all")
    action: ActionKind = optional("lerobot: the seven integers, or the next frame's joints", default="grid")
    resolution: int = optional("lerobot: the side of each video, in pixels", 64, 2048, default=256)
    workers: int | None = setting(None, "lerobot: processes that draw (default: up to 4)", 1, MAX_WORKERS, exclude=True)


def prepare(config: ExportConfig) -> Callable[[], None]:
    stored = read_config(config.path / "config.yaml")
    if stored and stored.command == config.command:
        held = stored.get("format") or "embodiedbench"
        if held != config.format:
            raise InputError(f"{config.path} holds an export with format={held}. Choose another out.")
    return _prepare_dataset(config) if config.format == "lerobot" else _prepare_results(config)


def _prepare_dataset(config: ExportConfig) -> Callable[[], None]:
    # Imported here, so that the other format does not load pandas and pyarrow.
    from tablehand.eval.export.lerobot import write_dataset

    if config.resolution % 2:
        raise InputError(f"A video's side must be even. Change resolution={config.resolution} by a pixel.")
    runs = find_runs(config.runs)
    folder = DatasetFolder(config.by_name(runs))
    folder.check()
    chosen, left_out = select(runs, only_wins=config.episodes == "wins")
    draw = partial(episode_frames, action=config.action, resolution=config.resolution)

    def execute() -> None:
        for caution in cautions(chosen):
            note(caution)
        workers = min(config.workers or default_workers(), len(chosen))
        bar = Bar("Episodes", len(chosen))
        with folder, folder.writing(), folder.replacing() as root, Pool(workers) as pool, bar:
            frames = _counted(pool.map(draw, (episode.folder for episode in chosen), ahead=2), bar)
            count = write_dataset(root, chosen, frames, config.action, config.resolution)
        remark = f", and left out {left_out}" if left_out else ""
        say(f"Saved {len(chosen)} episodes with {count} frames in {folder.path}{remark}")

    return execute


def _counted(episodes: Iterable[Frames], bar: Bar) -> Iterator[Frames]:
    for frames in episodes:
        bar.advance()
        yield frames


def _prepare_results(config: ExportConfig) -> Callable[[], None]:
    for name in _FOR_LEROBOT:
        if getattr(config, name) != ExportConfig.model_fields[name].default:
            raise InputError(f"{name} is a setting of format=lerobot. Add that, or leave it out.")
    # A label is any text, and names no folder.
    runs = [replace(run, name=run.folder_name) for run in find_runs(config.runs)]
    names, folder = [run.name for run in runs], OutputFolder(config.by_name(runs))
    folder.check()
    # A damaged record or a user's file must show before an earlier export is replaced.
    exports = {out: exported_files(run, out) for run, out in zip(runs, _folders(folder.path, names), strict=True)}
    folder.will_write(path for files in exports.values() for path in files)
    folder.check_outputs()

    def execute() -> None:
        with folder, folder.writing():
            earlier = getattr(read_config(folder.path / "config.yaml"), "runs", [])
            for out in _folders(folder.path, list(map(str, earlier))):
                remove_own(out / "results", *RESULT_FILES)
                for results in list(out.glob("repeat-[0-9]*/results")):
                    remove_own(results, *RESULT_FILES)
                    remove_own(results.parent)
            folder.write_config()
            for run, (out, files) in zip(runs, exports.items(), strict=True):
                for results in (folders := {path.parent for path in files}):
                    results.mkdir(parents=True, exist_ok=True)
                write_texts(files)
                count = sum(path.name.endswith("_res.json") for path in files)
                left_out = len(run.episode_folders) - count
                remark = f", and left out {left_out} with no verdict" if left_out else ""
                later = f" and {out / 'repeat-*' / 'results'}" * (len(folders) > 1)
                say(f"Saved {count} episodes in {out / 'results'}{later}{remark}")

    return execute


def _folders(root: Path, names: Sequence[str]) -> list[Path]:
    """Each run's output folder. The original names a suite's after it."""
    return [root / name.removeprefix("suite=") if len(names) > 1 else root for name in names]
