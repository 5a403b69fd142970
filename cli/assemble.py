"""From a command's settings to the objects that do its work. All that can be checked without a model is checked."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tablehand.agent.policy import ExpertPolicy, Policy, Sampling, VlmPolicy
from tablehand.cli.configs import ExpertConfig
from tablehand.cli.models import label_of, load_model
from tablehand.cli.overrides import Settings, without_secrets
from tablehand.envs.scene_file import load_scene
from tablehand.envs.suite import EpisodeSpec, Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError, check_range, unknown
from tablehand.eval.controls import Controls
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.runner import Job
from tablehand.files import fingerprint
from tablehand.prompts.prompter import Prompter
from tablehand.workers import default_workers

MAX_EPISODES = 1_000_000


def make_suite(settings: Settings) -> Suite:
    check_range("seed", settings["seed"], 0, 2**63 - 1)
    return Suite(settings["suite"], settings["split"], settings["seed"])


def make_controls(settings: Settings) -> Controls:
    return Controls.named(settings.get("control", "none"))


def make_episodes(settings: Settings) -> Callable[[int], EpisodeSpec]:
    return partial(make_controls(settings).episode, make_suite(settings))


def make_prompter(settings: Settings) -> Prompter:
    prompt, is_blank = settings["prompt"], make_controls(settings).blank_images
    template = prompt["template"] and Path(prompt["template"]).expanduser()
    return Prompter(prompt["name"], settings["n_shots"], template, prompt["ask_first"], is_blank)


def choose_episode(settings: Settings) -> EpisodeSpec:
    """The one episode that `task`, `episode` or `scene` names."""
    suite, task, index = make_suite(settings), settings["task"], settings["episode"]
    if settings["scene"] is not None:
        if task is not None or index is not None:
            raise InputError("A scene file has its own task and is no episode of a suite. Leave out task and episode.")
        if make_controls(settings).reworded:
            raise InputError("control=reworded needs an episode of a suite. Reword a scene's instruction in its file.")
        path = Path(settings["scene"]).expanduser()
        scene = load_scene(path)
        try:
            Tabletop(scene).close()
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        return EpisodeSpec(0, scene)
    if task is not None and task not in suite.tasks:
        raise unknown("task", task, suite.tasks)
    first_of_task = 0 if task is None else suite.tasks.index(task)
    check_range("episode", index or 0, 0, MAX_EPISODES - 1)
    spec = make_episodes(settings)(first_of_task if index is None else index)
    if task not in (None, spec.scene.task):
        examples = ", ".join(str(first_of_task + cycle * len(suite.tasks)) for cycle in range(3))
        raise InputError(f"Episode {index} is a {spec.scene.task} task. The {task} episodes are {examples} and so on.")
    return spec


def make_run(
    command: str, settings: Settings, indexes: Sequence[int], episode: Callable[[int], EpisodeSpec]
) -> tuple[Job, RunFolder]:
    prompter, model = make_prompter(settings), settings["model"]
    sampling = Sampling(model["max_tokens"], model["temperature"], settings["seed"], model["constrained"])
    is_expert = model["_target_"] == ExpertConfig._target_
    if is_expert and sampling.constrained:
        raise InputError("The expert is a script and decodes nothing. Leave out model.constrained.")
    workers = default_workers() if settings["workers"] is None else settings["workers"]
    load_policy = partial(_load_policy, None if is_expert else model, prompter, sampling, make_controls(settings))
    job = Job(indexes, episode, load_policy, model["batch_size"], settings["video"], workers)
    # Files can change under the same name, so a resumed run is also held to their contents.
    fingerprints = {"prompt": prompter.fingerprint, "first_scene": fingerprint(episode(indexes[0]).scene.to_dict())}
    stored = {"command": command, **without_secrets(settings), "fingerprints": fingerprints}
    return job, RunFolder(Path(settings["out"]), stored)


def _load_policy(model: Settings | None, prompter: Prompter, sampling: Sampling, controls: Controls) -> Policy:
    policy: Policy = (
        VlmPolicy(load_model(model), prompter, sampling, label_of(model)) if model else ExpertPolicy(prompter)
    )
    policy.label += controls.label
    return policy
