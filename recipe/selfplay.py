"""Self-play: a model plays the train split, and learns from its wins and the expert's corrections."""

from itertools import product
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from tablehand.agent.models.config import HfConfig, choose_model
from tablehand.config import JOINED, CommandConfig, optional, setting
from tablehand.errors import InputError
from tablehand.eval.run.config import RunConfig
from tablehand.limits import MAX_EPISODES, MAX_WORKERS
from tablehand.recipe.data.build import DataFolder
from tablehand.recipe.data.config import DataConfig
from tablehand.recipe.training.config import TrainConfig
from tablehand.recipe.training.folder import TrainingFolder


def _local(given: Any) -> HfConfig:
    if not isinstance(model := choose_model(given, "tuned"), HfConfig):
        raise InputError("Only a local model can be trained. For another's runs, use `tablehand data runs=DIR`.")
    return model


class SelfplayConfig(CommandConfig):
    command = "selfplay"
    model: Annotated[HfConfig, BeforeValidator(_local)] = setting(
        None, "who plays and learns (default: tuned)", validate_default=True
    )
    suites: Annotated[str, JOINED] = setting("varied", "what it plays, as in spatial+varied")
    prompts: Annotated[str | None, JOINED] = setting(None, "as in op_closeups+op; the first becomes its default")
    episodes: int = setting(96, "of each suite under each prompt", 1, MAX_EPISODES)
    seed: int = setting(1000, "of the first suite's scenes under the first prompt; the others count on", 0, 2**62)
    replies: Literal["full", "brief"] = setting("brief", "the form of the corrections, which should be the model's own")
    learning_rate: float = setting(3e-4, "at its peak", 0, 1)
    batch_size: int = setting(12, "samples in a step", 1, 10**6)
    workers: int | None = optional("processes that simulate and draw (default: up to 4)", 1, MAX_WORKERS)


class Stages(NamedTuple):
    """The settings of the three stages, in order. Each has a folder in `out`, and resumes by itself."""

    runs: list[RunConfig]
    data: DataConfig
    training: TrainConfig


def plan_stages(config: SelfplayConfig) -> Stages:
    """The stages of one round. Raises InputError if a user's file is in the way of the later two."""
    rollouts, samples, learnt = (config.path / name for name in ("rollouts", "data", "model"))
    prompts = config.prompts.split("+") if config.prompts else [None]
    runs = [
        RunConfig(
            **({"prompt": prompt} if prompt else {}),
            model=config.model,
            suite=suite,
            split="train",
            seed=config.seed + number,
            episodes=config.episodes,
            video="none",
            workers=config.workers,
            out=rollouts / f"{number:02d}",
        )
        for number, (prompt, suite) in enumerate(product(prompts, config.suites.split("+")))
    ]
    settings = config.model_dump(include={"replies", "workers"})
    building = DataConfig(runs=rollouts, prompt=runs[0].prompt.name, out=samples, **settings)
    settings = config.model_dump(include={"learning_rate", "batch_size"})
    training = TrainConfig(data=samples, model=config.model, validation=0, tokens_per_pass=6000, out=learnt, **settings)
    # Now, so that a user's file in the way does not wait until the episodes are played.
    DataFolder(building).check_outputs()
    TrainingFolder(training).check_outputs()
    return Stages(runs, building, training)
