"""Controls: changes to a run that show what its score rests on."""

from dataclasses import dataclass, replace

from tablehand.envs.layout import Dice
from tablehand.envs.suite import EpisodeSpec, Suite
from tablehand.envs.wordings import UNSEEN
from tablehand.errors import unknown

CONTROLS = ("blank_images", "reworded")


@dataclass(frozen=True)
class Controls:
    blank_images: bool = False
    reworded: bool = False

    @classmethod
    def named(cls, text: str) -> "Controls":
        """From `none`, or from names joined with +."""
        names = [] if text == "none" else text.split("+")
        for name in names:
            if name not in CONTROLS:
                raise unknown("control", name, ["none", *CONTROLS])
        return cls(**dict.fromkeys(names, True))

    @property
    def label(self) -> str:
        """To follow the player's name: a control changes what is measured, so every table and video says so."""
        return "".join(f" ({name.replace('_', ' ')})" for name in CONTROLS if getattr(self, name))

    def episode(self, suite: Suite, index: int) -> EpisodeSpec:
        spec = suite.episode(index)
        if not self.reworded:
            return spec
        return replace(spec, scene=UNSEEN.reword(spec.scene, Dice(f"wording/{suite.split}/{suite.seed}/{index}")))
