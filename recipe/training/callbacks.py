"""Hooks for following a training as it goes."""

from tablehand.recipe.training.folder import Log
from tablehand.recipe.training.index import SampleIndex


class Callbacks:
    def on_sample_checked(self) -> None: ...

    def on_start(self, index: SampleIndex, steps: int, done: int) -> None:
        """Called before the first step. `done` steps were taken by an earlier command."""

    def on_step(self, log: Log) -> None: ...
