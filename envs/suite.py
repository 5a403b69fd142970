"""Suites: endless, reproducible sequences of episodes."""

from dataclasses import dataclass

from tablehand.envs.layout import Dice
from tablehand.envs.relations import RELATIONS
from tablehand.envs.scene import Scene
from tablehand.envs.tasks import TASKS
from tablehand.errors import unknown

SUITES = {"spatial": ("pick", "stack", "sort", "wipe")}
SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class EpisodeSpec:
    """`listing` orders the object list, in place of Y. With `pictured`, every image shows that scene's start."""

    index: int
    scene: Scene
    relations: tuple[str, ...] = ()
    listing: tuple[int, ...] | None = None
    pictured: Scene | None = None
    max_plans: int | None = None

    @property
    def id(self) -> str:
        return episode_id(self.index)


def episode_id(index: int) -> str:
    return f"{index:04d}"


@dataclass(frozen=True)
class Suite:
    name: str = "spatial"
    split: str = "test"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.name not in SUITES:
            raise unknown("suite", self.name, SUITES)
        if self.split not in SPLITS:
            raise unknown("split", self.split, SPLITS)

    @property
    def tasks(self) -> tuple[str, ...]:
        return SUITES[self.name]

    def episode(self, index: int) -> EpisodeSpec:
        dice = Dice(f"{self.name}/{self.split}/{self.seed}/{index}")
        cycle, position = divmod(index, len(self.tasks))
        task = TASKS[self.tasks[position]]
        # Any 16 episodes in a row pair every task with every first relation.
        first = RELATIONS[(cycle + position) % len(RELATIONS)]
        relations = (first, *(dice.choice(RELATIONS) for _ in range(task.num_relations - 1)))
        return EpisodeSpec(index, task.draw(dice, relations), relations)
