"""`tablehand selfplay`: a model plays the train split, and learns from its wins and the expert's corrections."""

from collections.abc import Callable

from tablehand.cli import data, eval, train
from tablehand.recipe.selfplay import SelfplayConfig, plan_stages
from tablehand.text.terminal import say

SAVED = eval.SAVED | train.SAVED | data.SAVED


def prepare(config: SelfplayConfig) -> Callable[[], int]:
    stages = plan_stages(config)
    plays = [eval.prepare(run) for run in stages.runs]

    def execute() -> int:
        for run, play in zip(stages.runs, plays, strict=True):
            say(f"\n=== suite={run.suite} prompt={run.prompt.name} ===")
            if status := play():
                return status
        data.prepare(stages.data)()
        train.prepare(stages.training)()
        return 0

    return execute
