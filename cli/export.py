"""`tablehand export`: runs in EmbodiedBench's layout of results."""

import shutil
from collections.abc import Callable
from pathlib import Path

from tablehand.cli.overrides import Settings
from tablehand.cli.terminal import say
from tablehand.eval.export import ExportFolder, export
from tablehand.eval.record_reader import read_record
from tablehand.eval.stored_runs import find_runs


def prepare(settings: Settings) -> Callable[[], int]:
    runs = find_runs([Path(each).expanduser() for each in settings["runs"]])
    folder = ExportFolder(Path(settings["out"]), {"command": "export", "runs": [run.name for run in runs]})
    folder.check()
    # A damaged record must show before an earlier export is replaced.
    for episode in (each for run in runs for each in run.episodes.values()):
        read_record(episode)

    def execute() -> int:
        with folder, folder.writing():
            folder.write_config()
            for earlier in list(folder.path.rglob("results/summary.json")):
                shutil.rmtree(earlier.parent)
            for run in runs:
                # The original names each suite's folder after it.
                out = folder.path / run.name.removeprefix("suite=") if len(runs) > 1 else folder.path
                count = export(run, out)
                left_out = len(run.episodes) - count
                remark = f", and left out {left_out} with no verdict" if left_out else ""
                say(f"Saved {count} episodes in {out / 'results'}{remark}")
        return 0

    return execute
