"""From `key=value` arguments to the settings of each run that they ask for."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from itertools import islice, product
from math import prod
from typing import Any

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tablehand.agent.models.training_record import folder_of, template_files, training_record
from tablehand.cli import configs
from tablehand.cli.terminal import note
from tablehand.errors import InputError, unknown
from tablehand.folders import flatten
from tablehand.recipe.training.settings import PRESETS
from tablehand.redaction import is_secret, remember, scrub
from tablehand.text import one_line

Settings = dict[str, Any]

MAX_SWEEP_RUNS = 1000
_READERS = ("compare", "video", "export")
# What a command takes by position: its setting, what it is, and an example.
_PATHS = {"qa": ("data", "data set", "runs/test-data"), "scene": ("capture", "capture", "my-table")}
_NEVER_SWEPT = ("out", "instruction", "question", "known_at", "indexes")
_SETTING = re.compile(r"\+*[\w.]+=")
_OPTIONAL_TYPES = {
    **dict.fromkeys(("episode", "plans", "shard", "workers", "samples", "image_size", "model.max_image_size"), int),
    **dict.fromkeys(("columns", "fps", "views", "actions_per_turn"), int),
    **dict.fromkeys(("model.image_splitting", "model.enlarge_images"), bool),
    **dict.fromkeys(("model.requests_per_minute", "known_height"), float),
}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Variant:
    """One run's settings. In a sweep, `name` is its folder, made from the values of the keys in `varied`."""

    settings: Settings
    name: str
    varied: tuple[str, ...]


def quoted(text: str) -> str:
    """The override value that means exactly this text."""
    return QuotedString(re.sub(r"(\\*)\$\{", r"\1\1\\${", text), Quote.single).with_quotes()


def compose_variants(command: str, arguments: Sequence[str], sweep: bool) -> list[Variant]:
    runs, arguments = _without_runs(command, arguments, sweep)
    text_keys = (configs.TEXT_KEYS - {"frames"}) | {"episode", "size"} if command == "video" else configs.TEXT_KEYS
    choices = dict(_choices(argument, sweep, text_keys) for argument in _with_path_named(command, arguments))
    if quoted("all") in choices.get("suite", ()):
        choices["suite"], sweep = _all_suites(command, choices), True
    elif "suite" not in choices and len(stored := _stored_suites(choices)) == 1:
        choices["suite"] = list(map(quoted, stored))
    if "model._target_" in choices:
        choices.setdefault("model", ["custom"])
    if "model.name" in choices:
        choices.setdefault("model", ["hf"])
    if prod(map(len, choices.values())) > MAX_SWEEP_RUNS:
        raise InputError(f"A sweep can have up to {MAX_SWEEP_RUNS} runs. Split this one.")
    varied = [key for key, values in choices.items() if len(values) > 1]
    if "shard" in varied:
        raise InputError("shard cannot be swept. Leave it out, and shards=N plays them all.")
    configs.register()
    variants: dict[str, Variant] = {}
    with hydra.initialize(config_path=None, version_base="1.3"):
        for combination in product(*choices.values()):
            values = dict(zip(choices, combination, strict=True))
            settings = _compose(command, values)
            remember(settings)
            label = ",".join(f"{key}={_shown(values[key], key)}" for key in varied if not is_secret(key))
            name = re.sub(r"[^\w=,.+-]+", "_", label.replace("'", ""))[-150:] or "default"
            name += f"-{len(variants)}" if name in variants else ""
            if implied := _implied(command, settings, values.get("prompt")):
                settings = _compose(command, implied | values)
            variants[name] = Variant(settings | runs, name if sweep else "", tuple(varied))
    return list(variants.values())


def _shown(value: str, key: str) -> str:
    """A model's settings are the only ones that may hold a secret."""
    return scrub(value, is_echo=key.startswith("model."))


def _all_suites(command: str, choices: dict[str, list[str]]) -> list[str]:
    from tablehand.envs.suites.suite import ORIGINAL_SUITES, SPATIAL_SUITES, SUITES

    if command != "eval":
        raise InputError("Only `tablehand eval` takes suite=all. Name one suite.")
    suites = _stored_suites(choices) or (SPATIAL_SUITES if "robot" in choices.get("viewpoint", ()) else SUITES)
    if "original" in choices and (lacking := [each for each in ORIGINAL_SUITES if each not in suites]):
        note(f"The stored episodes have no {', '.join(lacking)}. Playing {', '.join(suites)}.")
    return list(dict.fromkeys([*map(quoted, suites), *(each for each in choices["suite"] if each != quoted("all"))]))


def _stored_suites(choices: dict[str, list[str]]) -> list[str]:
    """Those in the first folder that `original` names."""
    if not (folders := [each for each in choices.get("original", ()) if each != "null"]):
        return []
    from tablehand.envs.suites.stored.folder import subsets_in

    return list(subsets_in(str(OverridesParser.create().parse_override(f"original={folders[0]}").value())))


def _without_runs(command: str, arguments: Sequence[str], sweep: bool) -> tuple[Settings, Sequence[str]]:
    """The runs that a command reads are given by position. A sweep's own may be named like a setting: prompt=op."""
    if command not in _READERS:
        return {}, arguments
    if sweep:
        raise InputError(f"{command} takes several runs as they are. Leave out -m.")
    keys = {each.name for each in fields(configs.COMMAND_CONFIGS[command])}
    runs = [
        each
        for each in arguments
        if each.partition("=")[0] not in keys or "=" not in each
        if os.path.isdir(each) or not (each[:1] == "-" or _SETTING.match(each))  # noqa: PTH112
    ]
    if not runs:
        raise InputError(f"Name the folder of a run or of a sweep, as in: tablehand {command} runs/study")
    return {"runs": runs}, [each for each in arguments if each not in runs]


def _with_path_named(command: str, arguments: Sequence[str]) -> list[str]:
    """A slash before any equals sign marks a path too."""
    if command not in _PATHS:
        return list(arguments)
    key, what, example = _PATHS[command]
    paths = [each for each in arguments if each[:1] != "-" and not _SETTING.match(each)]
    if len(paths) > 1:
        given = one_line(" and ".join(paths), 200)
        raise InputError(f"{command} takes one {what}, and settings as key=value. It got {given}.")
    if not paths and not any(each.startswith(f"{key}=") for each in arguments):
        raise InputError(f"Name the {what}, as in: tablehand {command} {example}")
    return [f"{key}={quoted(each)}" if each in paths else each for each in arguments]


def _implied(command: str, settings: Settings, chosen_prompt: str | None) -> dict[str, str]:
    """Overrides that replace the defaults and yield to the user's: a preset's, or those of a checkpoint's prompt."""
    if command in _READERS:
        return {}
    if command == "train":
        if settings["preset"] not in PRESETS:
            raise unknown("preset", settings["preset"], PRESETS)
        is_local, splits = "enlarge_images" in settings["model"], settings["model"].get("image_splitting")
        preset = PRESETS[settings["preset"]].items()
        return {key: str(value) for key, value in preset if not key.startswith("model.") or (is_local and not splits)}
    is_local = settings["model"]["_target_"] == configs.HfConfig._target_
    prompt = (
        is_local and command in ("run", "eval", "prompt") and training_record(settings["model"]["name"]).get("prompt")
    )
    if not prompt:
        return {}
    implied = {
        "prompt": prompt["name"],
        "n_shots": str(prompt["n_shots"]),
        "prompt.ask_first": str(prompt.get("ask_first", False)),
    }
    # Stored instructions have their own reading. A checkpoint of format 1 names none, and was taught the camera's.
    if not settings["original"]:
        implied["viewpoint"] = prompt.get("viewpoint", "camera")
    # A stored template belongs to the prompt that it was stored with.
    if prompt["template"] and chosen_prompt in (None, prompt["name"]):
        template, *_ = template_files(folder_of(settings["model"]["name"]), prompt)
        implied["prompt.template"] = quoted(str(template))
    return implied


def _choices(argument: str, sweep: bool, text_keys: Collection[str]) -> tuple[str, list[str]]:
    """The key of one argument, and its values in Hydra's grammar."""
    key, equals, value = argument.lstrip("+").partition("=")
    if not equals or key.startswith("-"):
        raise InputError(f"Settings are written as key=value, such as episodes=16, and not as {one_line(key, 60)}.")
    if not value:
        raise InputError(f"Give {key} a value after the equals sign.")
    is_quoted = value[0] == value[-1] and value[0] in "'\""
    if key in text_keys and not is_quoted and value != "null":
        texts = value.split(",") if sweep and key not in _NEVER_SWEPT else [value]
        return key, list(map(quoted, texts))
    try:
        override = OverridesParser.create().parse_override(f"value={value}")
        if not override.is_sweep_override():
            return key, [value]
        if not sweep:
            raise InputError(f"{key} has several values. Add -m to run them all, or quote a value that has a comma.")
        texts = list(islice(override.sweep_string_iterator(), MAX_SWEEP_RUNS + 1))
        # As they are typed, since they name the runs' folders.
        return key, [text.lower() if text in ("True", "False") else text for text in texts]
    except (HydraException, AssertionError):
        raise InputError(f"Cannot read the value of {key}. Quote it twice, as in \"{key}='a value'\".") from None


def _compose(command: str, values: dict[str, str]) -> dict[str, Any]:
    overrides = []
    keys = {each.name for each in fields(configs.COMMAND_CONFIGS[command])}
    groups = {group: options for group, options in configs.GROUPS.items() if group in keys}
    for group, options in groups.items():
        if group in values:
            if values[group] not in options:
                raise unknown(group, values[group], options)
            overrides.append(f"{group}={values[group]}")
    defaults = flatten(_container(hydra.compose(f"tablehand_{command}", overrides)))
    defaults.pop("prompt.name", None)
    for key, value in values.items():
        if key in defaults:
            overrides.append(f"{key}={value}")
        elif (key.startswith("model.") and values.get("model") == "custom") or (
            key.startswith(("weights.", "lessons.", "tasks.")) and "weights" in keys
        ):
            overrides.append(f"++{key}={value}")
        elif key not in groups:
            raise _unknown_key(key, [*groups, *defaults], values.get("model", configs.default_model(command)))
    try:
        config = hydra.compose(f"tablehand_{command}", overrides)
        settings = _container(config)
    except (HydraException, OmegaConfBaseException) as error:
        raise _bad_value(error, values, defaults) from None
    missing = sorted(key for key, value in flatten(settings).items() if value == "???")
    # `prompt` loads no model, so it can do without a server's address.
    if missing and command != "prompt":
        raise InputError(f"This command also needs {' and '.join(f'{key}=...' for key in missing)}")
    return settings


def _container(config: DictConfig) -> dict[str, Any]:
    settings = OmegaConf.to_container(config, resolve=True)
    assert isinstance(settings, dict)
    return {str(key): value for key, value in settings.items()}


def _unknown_key(key: str, known: list[str], model: str) -> InputError:
    if is_secret(key):
        return InputError(f"There is no setting {key}. A server's key goes in the variable OPENAI_API_KEY.")
    is_for_model = key.startswith("model.") and bool(model)
    choices = [name for name in known if name.startswith("model.") == is_for_model and not name.endswith("_target_")]
    return unknown(f"setting for model={model}:" if is_for_model else "setting", key, choices)


def _bad_value(error: Exception, values: dict[str, str], defaults: dict[str, Any]) -> InputError:
    cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
    key = getattr(cause, "full_key", None)
    if key in values and key in defaults and "${" not in values[key]:
        wanted = _TYPE_NAMES.get(_OPTIONAL_TYPES.get(key, type(defaults[key])), "text")
        return InputError(f"{key} must be {wanted}, not {one_line(values[key], 60)}.")
    return InputError(f"Cannot apply {key or 'the settings'}: {str(cause).splitlines()[0]}")
