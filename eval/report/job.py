"""Comparing runs into a folder, for the command and for `tablehand.compare`."""

from typing import Annotated

from tablehand.config import JOINED, setting
from tablehand.envs.suites.own import is_task_file
from tablehand.envs.tasks import TASKS
from tablehand.errors import InputError, unknown
from tablehand.eval.report.comparison import Comparison, compare
from tablehand.eval.report.exports import EXPORTS, write_exports
from tablehand.eval.report.media import MEDIA_FILES
from tablehand.eval.report.report import PAGE_FILES, figures_and_media, write_report
from tablehand.eval.report.scored_run import ScoredRun
from tablehand.eval.run.saved import LabelledRunsConfig
from tablehand.storage.folders import OutputFolder


class CompareConfig(LabelledRunsConfig):
    command = "compare"
    tasks: Annotated[str, JOINED] = setting("all", "or count only some, as in pick+stack")


class ComparisonFolder(OutputFolder):
    outputs = (*EXPORTS, *PAGE_FILES)
    occasional_outputs = ("figures/pairs.*", "figures/variations.*", *MEDIA_FILES)


def write_comparison(config: CompareConfig) -> Comparison:
    tasks, runs = None if config.tasks == "all" else config.tasks.split("+"), config.found_runs()
    has_own_tasks = any(run.config and is_task_file(str(run.config.get("suite"))) for run in runs)
    for task in tasks or ():
        if task not in TASKS and not has_own_tasks:
            raise unknown("task", task, ["all", *TASKS])
    folder = ComparisonFolder(config.by_name(runs))
    folder.check()
    scored = [ScoredRun(run, tasks) for run in runs]
    comparison = compare(scored, tasks, folder.path)
    if not any(run.played for run in scored):
        raise InputError("\n".join(["There is no finished episode to compare.", *comparison.notes]))
    folder.will_write(figures_and_media(comparison, scored, folder.path))
    with folder, folder.writing():
        folder.write_config()
        write_exports(comparison, scored, folder.path)
        write_report(comparison, scored, folder.path)
    return comparison
