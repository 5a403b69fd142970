"""The settings of perception."""

from dataclasses import dataclass
from typing import Any, Self

from tablehand.errors import InputError, check_range, unknown

PERCEPTIONS = ("state", "rgbd")
MARKS = ("boxes", "ids", "none", "cameras", "description")
MAX_VIEWS = 4


@dataclass(frozen=True)
class Sight:
    """Where the object list comes from, and which pictures go with it. `shows_views` adds the depth cameras'."""

    perception: str = "state"
    views: int = MAX_VIEWS
    noise: float = 0.0
    marks: str = "boxes"
    resolution: int = 500
    wrist_view: bool = False
    earlier_images: int = 0
    shows_views: bool = False

    @classmethod
    def for_prompt(cls, name: str, has_images: bool = True, **given: Any) -> Self:
        marks = "none" if not has_images else "ids" if name == "gr3d" else "boxes"
        return cls(**{"marks": marks, **given}, shows_views=name == "gr3d" and has_images)

    def __post_init__(self) -> None:
        if self.perception not in PERCEPTIONS:
            raise unknown("perception", self.perception, PERCEPTIONS)
        if self.marks not in MARKS:
            raise unknown("marks", self.marks, MARKS)
        check_range("views", self.views, 1, MAX_VIEWS)
        check_range("noise", self.noise, 0, 3)
        check_range("resolution", self.resolution, 128, 2048)
        check_range("earlier_images", self.earlier_images, 0, 14)
        if self.perception == "state" and (self.noise or self.views != MAX_VIEWS):
            raise InputError("views and noise belong to the depth cameras. Add perception=rgbd.")
