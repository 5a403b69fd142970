"""This file goes once `recipe/data` uses `recipe/asking.py`."""

from pathlib import Path

from tablehand.agent.models import cache
from tablehand.agent.models.config import ModelConfig
from tablehand.recipe.asking import Asker


class ReplyCache(Asker):
    def __init__(self, config: ModelConfig, seed: int, folder: Path) -> None:
        super().__init__(config, seed, cache.ReplyCache(folder))


def has_cut_off(folder: Path) -> bool:
    return any(reply.cut_off for reply in cache.ReplyCache(folder).completions())
