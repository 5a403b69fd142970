"""`tablehand eval`: a suite."""

from collections.abc import Callable

from tablehand.cli.assemble import MAX_EPISODES, Settings, make_run, make_suite
from tablehand.cli.display import ProgressBar, conclude, say, say_summary
from tablehand.errors import check_range
from tablehand.eval.runner import run_job


def prepare(settings: Settings) -> Callable[[], int]:
    episodes = settings["episodes"]
    check_range("episodes", episodes, 1, MAX_EPISODES)
    job, folder = make_run("eval", settings, range(episodes), make_suite(settings).episode)

    def execute() -> int:
        with folder, ProgressBar(episodes) as progress:
            summary = run_job(job, folder, progress)
        say_summary(summary)
        if summary["total_num_tasks"] > episodes:
            say(f"The folder holds more than the {episodes} episodes asked for, and the table counts them all.")
        return conclude(summary, folder.path)

    return execute
