"""Suites: endless, reproducible sequences of episodes."""

import re
from dataclasses import dataclass, replace

from tablehand.envs.relations import OPPOSITES, turned_round
from tablehand.envs.scene import Scene
from tablehand.envs.suites import by_look, own, precise, spatial
from tablehand.envs.tabletop import Judge
from tablehand.envs.tasks import TASKS
from tablehand.errors import InputError, unknown
from tablehand.text import one_line

# EmbodiedBench's five, and then ours.
ORIGINAL_SUITES = ("base", "common_sense", "complex", "spatial", "visual")
SUITES = (*ORIGINAL_SUITES, "precise")
SPATIAL_SUITES = ("spatial", "precise")
SPLITS = ("train", "dev", "test")
VIEWPOINTS = ("camera", "robot")
MAX_EPISODES = 1_000_000


@dataclass(frozen=True)
class EpisodeSpec:
    """`listing` orders the object list, in place of Y. With `pictured`, every image shows that scene's start."""

    index: int
    scene: Scene
    relations: tuple[str, ...] = ()
    listing: tuple[int, ...] | None = None
    pictured: Scene | None = None
    max_plans: int | None = None
    suite: str | None = None
    judge: Judge | None = None

    @property
    def id(self) -> str:
        return episode_id(self.index)

    @property
    def is_judged(self) -> bool:
        return bool(self.scene.goals or self.judge)


def episode_id(index: int) -> str:
    return f"{index:04d}"


def parse_indexes(text: str, setting: str, most: int) -> list[int]:
    indexes: list[int] = []
    for part in re.split(r"[+,]", text):
        found = re.fullmatch(r"\s*([0-9]{1,9})(?:-([0-9]{1,9}))?\s*", part)
        if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
            shown = one_line(text, 40)
            raise InputError(f"{setting} is an ID, a range or a list, such as 17, 0-3 or 2+7+9; not {shown}.")
        if len(indexes) + len(span) > most:
            raise InputError(f"The limit is {most} episodes at once. Name fewer.")
        indexes += span
    return list(dict.fromkeys(indexes))


@dataclass(frozen=True)
class Suite:
    """`name` is one of SUITES, or the path of a user's own task."""

    name: str = "spatial"
    split: str = "test"
    seed: int = 0
    viewpoint: str = "camera"

    def __post_init__(self) -> None:
        if self.name not in SUITES and not self.is_own:
            raise unknown("suite", self.name, [*SUITES, "FILE.py"])
        if self.split not in SPLITS:
            raise unknown("split", self.split, SPLITS)
        if self.viewpoint not in VIEWPOINTS:
            raise unknown("viewpoint", self.viewpoint, VIEWPOINTS)
        if self.viewpoint == "robot" and self.name not in SPATIAL_SUITES and not self.is_own:
            raise InputError(f"suite={self.name} names no directions. viewpoint=robot is for spatial and precise.")

    @property
    def is_own(self) -> bool:
        return own.is_task_file(self.name)

    @property
    def tasks(self) -> tuple[str, ...]:
        if self.is_own:
            return (self.episode(0).scene.task,)
        return tuple(task for task in TASKS if (self.name, task) != ("visual", "wipe"))

    def with_expert(self) -> "Suite":
        """The suite whose episodes the expert can write examples for: not a user's, which may have any rule."""
        return replace(self, name="spatial") if self.is_own else self

    def episode(self, index: int) -> EpisodeSpec:
        key = f"{self.split}/{self.seed}/{index}"
        if self.is_own:
            scene, judge = own.draw(self.name, key)
            return EpisodeSpec(index, scene, suite="own", judge=judge)
        cycle, position = divmod(index, len(self.tasks))
        task = self.tasks[position]
        if self.name in by_look.SUITES:
            return EpisodeSpec(index, by_look.draw(self.name, key, task, cycle), suite=self.name)
        scene, relations = (precise if self.name == "precise" else spatial).draw(key, task, cycle + position)
        if self.viewpoint == "robot":
            # The robot faces the camera. The scene and its goal stay, so that the two viewpoints can be paired.
            scene = replace(scene, instruction=turned_round(scene.instruction))
            relations = tuple(OPPOSITES.get(each, each) for each in relations)
        return EpisodeSpec(index, scene, relations, suite=self.name)
