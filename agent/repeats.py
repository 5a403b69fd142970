"""Playing a scene several times. Its first episode has the scene's own ID, 0017, and the next ones 0017r2 and so on."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tablehand.envs.suites.suite import EpisodeSpec, episode_id

ID_PATTERN = re.compile(r"([0-9]{1,9})(?:r([1-9][0-9]{0,8}))?")


class EpisodeId(NamedTuple):
    """A scene's index in its suite, and which play of it this is, from 1."""

    scene: int
    repeat: int = 1

    @classmethod
    def parse(cls, text: str) -> "EpisodeId":
        if not (found := ID_PATTERN.fullmatch(text)):
            raise ValueError(f"{text} is no episode's ID")
        return cls(int(found[1]), int(found[2] or 1))

    def __str__(self) -> str:
        return episode_id(self.scene) + f"r{self.repeat}" * (self.repeat > 1)


@dataclass(frozen=True)
class _Repeat(EpisodeSpec):
    repeat: int = 1

    @property
    def id(self) -> str:
        return str(EpisodeId(self.index, self.repeat))


def repeated(spec: EpisodeSpec, repeat: int) -> EpisodeSpec:
    """The same episode under the ID of this repeat, from which its sampling seeds follow."""
    return spec if repeat == 1 else _Repeat(**vars(spec), repeat=repeat)


def repeat_of(spec: EpisodeSpec) -> int:
    return spec.repeat if isinstance(spec, _Repeat) else 1
