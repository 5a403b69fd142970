"""`tablehand run`: one episode."""

from collections.abc import Callable

from tablehand.cli.display import Transcript
from tablehand.cli.live import watching
from tablehand.eval.config import EpisodeConfig
from tablehand.eval.evaluation import Evaluation
from tablehand.eval.progress import conclude, say_if_partial
from tablehand.terminal import say


def prepare(config: EpisodeConfig) -> Callable[[], int]:
    evaluation = Evaluation(config)
    evaluation.folder.check()
    spec = evaluation.first

    def execute() -> int:
        with watching(spec.scene, config.window) as show:
            say(f"Episode {spec.id} ({spec.scene.task}): {spec.scene.instruction}")
            say_if_partial(evaluation.suite)
            if config.instruction is not None and not spec.is_judged:
                say("A typed instruction has no goal, so nothing is judged.")
            return conclude(evaluation.run(Transcript(show)), config.path)

    return execute
