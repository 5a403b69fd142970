"""From a command's settings to the objects that do its work. All that can be checked without a model is checked."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import fields, replace
from functools import partial
from itertools import islice
from pathlib import Path

from hydra.utils import get_method

from tablehand.agent.policy import Policy, Sampling, VlmPolicy
from tablehand.cli.configs import SCRIPTS
from tablehand.cli.model_source import source_fingerprint
from tablehand.cli.models import label_of, load_model
from tablehand.cli.overrides import Settings
from tablehand.envs.scene_file import checked_instruction, load_scene
from tablehand.envs.suites.own import source_of
from tablehand.envs.suites.suite import MAX_EPISODES, EpisodeSpec, Suite, default_rules
from tablehand.envs.tabletop import Tabletop
from tablehand.errors import InputError, check_range
from tablehand.eval.controls import Controls
from tablehand.eval.run_folder import RunFolder
from tablehand.eval.runner import Job
from tablehand.files import fingerprint
from tablehand.perception.sight import Sight
from tablehand.prompts.prompter import Prompter
from tablehand.prompts.style import Style
from tablehand.workers import default_workers


def make_suite(settings: Settings) -> Suite:
    check_range("seed", settings["seed"], 0, 2**63 - 1)
    # A user's own scene may ask for anything, and a typed instruction has no goal.
    is_own = settings.get("scene") is not None or (settings.get("instruction") is not None and not settings["judge"])
    rules = settings["rules"] or default_rules(settings["suite"], settings.get("original"), is_own)
    return Suite(settings["suite"], **_given(Suite, {**settings, "rules": rules}))


def make_controls(settings: Settings) -> Controls:
    return Controls.named(settings.get("control", "none"))


def make_episodes(settings: Settings) -> Callable[[int], EpisodeSpec]:
    return partial(make_controls(settings).episode, make_suite(settings))


def make_prompter(settings: Settings) -> Prompter:
    prompt, controls = settings["prompt"], make_controls(settings)
    template = prompt["template"] and Path(prompt["template"]).expanduser()
    style = Style(**_given(Style, settings), blank_images=controls.blank_images, is_sorted=not controls.shuffled_list)
    sight, suite = Sight.for_prompt(prompt["name"], style.images, **_given(Sight, settings)), make_suite(settings)
    return Prompter(prompt["name"], settings["n_shots"], template, prompt["ask_first"], sight, style, suite)


def _given(options: type, settings: Settings) -> Settings:
    return {each.name: settings[each.name] for each in fields(options) if settings.get(each.name) is not None}


def choose_episode(settings: Settings) -> EpisodeSpec:
    """The one episode that `task`, `episode` or `scene` names, with any typed instruction."""
    spec, plans = _named_episode(settings), settings["plans"]
    check_range("plans", 1 if plans is None else plans, 1, spec.max_steps)
    if settings["instruction"] is None:
        return replace(spec, max_plans=plans)
    if make_controls(settings).reworded or make_controls(settings).opposite:
        raise InputError("That control rewrites the instruction. Leave out instruction, or the control.")
    scene = replace(spec.scene, instruction=checked_instruction(settings["instruction"]))
    if settings["judge"] and spec.is_judged:
        return replace(spec, scene=scene, max_plans=plans)
    # The scene's goals belong to other words. And with no judge, nothing would stop a model that has finished.
    return replace(spec, scene=replace(scene, goals=()), relations=(), judge=None, max_plans=plans or 1)


def _named_episode(settings: Settings) -> EpisodeSpec:
    suite, task, index = make_suite(settings), settings["task"], settings["episode"]
    if settings["scene"] is not None:
        if task is not None or index is not None or suite.original:
            raise InputError("A scene file is no episode of a suite. Leave out task, episode and original.")
        path = Path(settings["scene"]).expanduser()
        scene = load_scene(path)
        try:
            Tabletop(scene).close()
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        spec = EpisodeSpec(0, scene, rules=suite.rules, max_steps=suite.max_steps)
        return make_controls(settings).own_scene(spec, suite.seed)
    of_task = list(islice(suite.indexes(task), 3))
    check_range("episode", index or 0, 0, MAX_EPISODES - 1)
    spec = make_episodes(settings)(of_task[0] if index is None else index)
    if task not in (None, spec.scene.task):
        examples = ", ".join(map(str, of_task))
        raise InputError(f"Episode {index} is a {spec.scene.task} task. The {task} episodes are {examples} and so on.")
    return spec


def make_run(
    command: str, settings: Settings, indexes: Sequence[int], episode: Callable[[int], EpisodeSpec]
) -> tuple[Job, RunFolder]:
    prompter, model = make_prompter(settings), settings["model"]
    sampling = Sampling(model["max_tokens"], model["temperature"], settings["seed"], model["constrained"])
    script = get_method(model["_target_"])(prompter, sampling.seed) if model["_target_"] in SCRIPTS.values() else None
    if script and sampling.constrained:
        raise InputError(f"The {script.label} decodes nothing. Leave out model.constrained.")
    if (
        model["_target_"] in map(SCRIPTS.get, ("expert", "guess", "exhaustive", "central"))
        and episode(indexes[0]).judge
    ):
        raise InputError("The expert's moves follow the built-in rules, and this task has its own. Choose a model.")
    workers = default_workers() if settings["workers"] is None else settings["workers"]

    def load_policy() -> Policy:
        policy: Policy = copy(script) or VlmPolicy(load_model(model), prompter, sampling, label_of(model))
        policy.label += make_controls(settings).label + " (robot's viewpoint)" * (settings["viewpoint"] == "robot")
        return policy

    job = Job(indexes, episode, load_policy, model["batch_size"], settings["video"], workers)
    first = episode(indexes[0] if command == "run" else 0)
    # Files can change under the same name, so a resumed run is also held to their contents.
    fingerprints = {"prompt": prompter.fingerprint, "first_scene": fingerprint(first.scene.to_dict())}
    fingerprints |= source_fingerprint(model["_target_"])
    if first.suite == "own":
        fingerprints["task"] = fingerprint(source_of(settings["suite"]))
    if episodes := make_suite(settings).stored:
        fingerprints["stored"] = fingerprint([each.scene.to_dict() for each in episodes])
        # A control that one of them cannot take must show before any is played.
        list(map(episode, indexes))
    stored = {"command": command, **settings, "rules": first.rules, "fingerprints": fingerprints}
    return job, RunFolder(Path(settings["out"]), stored)
