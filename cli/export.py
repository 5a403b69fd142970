"""`tablehand export`: runs in EmbodiedBench's layout of results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tablehand.eval.export import exported_files
from tablehand.eval.run import RunsConfig, find_runs
from tablehand.files import write_text
from tablehand.folders import OutputFolder, read_config
from tablehand.own_files import check_replaceable, delete_own, owning, remove_own
from tablehand.terminal import say


class ExportConfig(RunsConfig):
    command = "export"


def prepare(config: ExportConfig) -> Callable[[], None]:
    # A label is any text, and names no folder.
    runs = [replace(run, name=run.folder_name) for run in find_runs(config.runs)]
    names, folder = [run.name for run in runs], OutputFolder(config.by_name(runs))
    folder.check()
    # A damaged record or a user's file must show before an earlier export is replaced.
    exports = {out: exported_files(run, out) for run, out in zip(runs, _folders(folder.path, names), strict=True)}
    check_replaceable(path for files in exports.values() for path in files)

    def execute() -> None:
        with folder, folder.writing():
            earlier = getattr(read_config(folder.path / "config.yaml"), "runs", [])
            for out in _folders(folder.path, list(map(str, earlier))):
                delete_own(out / "results")
                for results in list(out.glob("repeat-[0-9]*/results")):
                    delete_own(results)
                    remove_own(results.parent)
            folder.write_config()
            for run, (out, files) in zip(runs, exports.items(), strict=True):
                for results in (folders := {path.parent for path in files}):
                    results.mkdir(parents=True, exist_ok=True)
                with owning(*files):
                    for path, text in files.items():
                        write_text(path, text)
                count = sum(path.name.endswith("_res.json") for path in files)
                left_out = len(run.episode_folders) - count
                remark = f", and left out {left_out} with no verdict" if left_out else ""
                later = f" and {out / 'repeat-*' / 'results'}" * (len(folders) > 1)
                say(f"Saved {count} episodes in {out / 'results'}{later}{remark}")

    return execute


def _folders(root: Path, names: Sequence[str]) -> list[Path]:
    """Each run's output folder. The original names a suite's after it."""
    return [root / name.removeprefix("suite=") if len(names) > 1 else root for name in names]
