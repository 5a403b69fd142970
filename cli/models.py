"""From the `model.*` settings to a back end."""

import inspect
from dataclasses import fields
from functools import partial

from hydra.utils import get_object

from tablehand.agent.models import Model
from tablehand.cli.configs import SCRIPTS, ModelConfig
from tablehand.cli.model_source import look_in_working_folder
from tablehand.cli.overrides import Settings
from tablehand.errors import InputError
from tablehand.recipe.asking import Asker
from tablehand.redaction import remember, scrub
from tablehand.text import one_line


def label_of(model: Settings) -> str:
    return scrub(str(model.get("name", model["_target_"])))


def arguments_of(model: Settings) -> Settings:
    """Those for the back end's constructor."""
    not_arguments = {"_target_", *(field.name for field in fields(ModelConfig))}
    return {key: value for key, value in model.items() if key not in not_arguments}


def load_model(model: Settings) -> Model:
    remember(model)
    target, arguments = model["_target_"], arguments_of(model)
    if not target.startswith("tablehand."):
        look_in_working_folder()
    try:
        factory = get_object(target)
    except (ImportError, ValueError) as error:
        cause = one_line(str(error.__cause__ or error), 200)
        raise InputError(f"Cannot import {target}: {cause}. Write model._target_ as module.ClassName.") from None
    try:
        inspect.signature(factory).bind(**arguments)
    except TypeError as error:
        raise InputError(f"{target} does not fit the model.* settings: {error}.") from None
    # Called directly: Hydra's `instantiate` would wrap errors, and print the arguments with them.
    backend: Model = factory(**arguments)
    if not callable(getattr(backend, "generate", None)):
        raise InputError(f"{target} has no method generate(requests). Add one.")
    return backend


def make_asker(model: Settings, seed: int) -> Asker:
    """For questions, as against episodes."""
    if model["_target_"] in SCRIPTS.values():
        raise InputError("The expert and the baselines only play episodes. Choose a model.")
    if model["constrained"]:
        raise InputError(
            "model.constrained holds a reply to the schema of a plan, and these are questions. Leave it out."
        )
    sampling = model["batch_size"], model["max_tokens"], model["temperature"], seed
    return Asker(partial(load_model, model), label_of(model), *sampling)
