"""`tablehand run`: one episode."""

from collections.abc import Callable

from tablehand.cli.display import Transcript
from tablehand.cli.live import watching
from tablehand.cli.served_text import say_cost
from tablehand.eval.run.config import EpisodeConfig
from tablehand.eval.run.evaluation import Evaluation
from tablehand.eval.run.progress import SAVED_WORK, conclude, say_if_partial
from tablehand.text.terminal import say

SAVED = SAVED_WORK


def prepare(config: EpisodeConfig) -> Callable[[], int]:
    evaluation = Evaluation(config)
    evaluation.folder.check()
    spec = evaluation.first

    def execute() -> int:
        with watching(spec.scene, config.window) as show:
            say(f"Episode {evaluation.ids[0]} ({spec.scene.task}): {spec.scene.instruction}")
            say_if_partial(evaluation.suite)
            if config.instruction is not None and not spec.is_judged:
                say("A typed instruction has no goal, so nothing is judged.")
            summary = evaluation.run(Transcript(show))
            say_cost(summary.cost, summary.uncounted_replies, summary.unanswered_cost)
            return conclude(summary, config.path, evaluation.stop)

    return execute
