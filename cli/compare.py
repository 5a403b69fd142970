"""`tablehand compare`: statistics, causes and the report, for one run or several."""

from collections.abc import Callable
from pathlib import Path

from tablehand.cli.overrides import Settings
from tablehand.cli.terminal import say, say_table
from tablehand.envs.suites.own import is_task_file
from tablehand.envs.tasks import TASKS
from tablehand.errors import InputError, unknown
from tablehand.eval.compare.comparison import compare
from tablehand.eval.compare.exports import write_exports
from tablehand.eval.compare.report import REPORT, ReportFolder, write_report
from tablehand.eval.compare.scored_run import score
from tablehand.eval.compare.tables import tables
from tablehand.eval.stored_runs import find_runs


def prepare(settings: Settings) -> Callable[[], int]:
    tasks = None if settings["tasks"] == "all" else settings["tasks"].split("+")
    runs = find_runs([Path(each).expanduser() for each in settings["runs"]])
    has_own_tasks = any(is_task_file(str(run.settings.get("suite"))) for run in runs)
    for task in tasks or ():
        if task not in TASKS and not has_own_tasks:
            raise unknown("task", task, ["all", *TASKS])
    # The runs go by their names, since a report is shared and their paths are private.
    stored = {"command": "compare", "runs": [run.name for run in runs], "tasks": settings["tasks"]}
    folder = ReportFolder(Path(settings["out"]), stored)
    folder.check()

    def execute() -> int:
        scored = [score(run, tasks) for run in runs]
        comparison = compare(scored, tasks)
        if not any(run.played for run in scored):
            raise InputError("\n".join(["There is no finished episode to compare.", *comparison["notes"]]))
        with folder, folder.writing():
            folder.write_config()
            write_exports(comparison, scored, folder.path)
            write_report(comparison, scored, folder.path)
        for table in tables(comparison).values():
            say(f"{table.title}. {table.legend}".rstrip())
            say_table(table.headings, table.rows)
        for note in comparison["notes"]:
            say(f"Note: {note}")
        say(f"Saved in {folder.path}. Open {folder.path / REPORT}")
        return 0

    return execute
