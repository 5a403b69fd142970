"""`tablehand run`: one episode."""

from collections.abc import Callable

from tablehand.cli.assemble import choose_episode, make_run, make_suite
from tablehand.cli.display import Transcript, conclude, say_if_partial
from tablehand.cli.live import watching
from tablehand.cli.overrides import Settings
from tablehand.cli.terminal import say
from tablehand.eval.runner import run_job


def prepare(settings: Settings) -> Callable[[], int]:
    spec = choose_episode(settings)
    # However the episode was named, the same one resumes the same folder.
    named = {} if settings["scene"] else {"task": spec.scene.task, "episode": spec.index}
    job, folder = make_run("run", {**settings, **named}, [spec.index], lambda _: spec)

    def execute() -> int:
        with folder, watching(spec.scene, settings["window"]) as show:
            say(f"Episode {spec.id} ({spec.scene.task}): {spec.scene.instruction}")
            say_if_partial(make_suite(settings))
            if settings["instruction"] is not None and not spec.is_judged:
                say("A typed instruction has no goal, so nothing is judged.")
            return conclude(run_job(job, folder, Transcript(show)), folder.path)

    return execute
