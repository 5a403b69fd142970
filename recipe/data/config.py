"""The thresholds of selection. SenseNova-SI names the rules, and gives figures only for Algorithm 1."""

from dataclasses import dataclass

from tablehand.errors import check_range


@dataclass(frozen=True)
class Rules:
    min_size: float = 0.003
    min_visibility: float = 0.6
    max_pitch: float = 65.0
    max_yaw: float = 120.0
    min_association: float = 0.03
    max_association: float = 0.8
    min_frames: int = 4
    margin: float = 12.0
    per_set: int = 16
    per_scene: int = 40

    def __post_init__(self) -> None:
        limits = {"max_pitch": (0, 85), "max_yaw": (0, 180), "min_frames": (2, 64), "margin": (0, 20)}
        limits |= {"per_set": (1, 1000), "per_scene": (1, 10_000)}
        for name, value in vars(self).items():
            check_range(f"selection.{name}", value, *limits.get(name, (0, 1)))
