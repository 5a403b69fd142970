"""A scene: what stands on the table, the instruction, and the goals that judge it."""

from dataclasses import dataclass
from typing import Any

from shapely import Polygon, affinity

from tablehand.envs.scene.colors import COLORS, Rgb
from tablehand.envs.scene.grid import Floats, to_point
from tablehand.envs.scene.shapes import ORIGINAL_SHAPES, SHAPES, Shape


@dataclass(frozen=True)
class SceneObject:
    """`rgb` is drawn in place of the colour's usual shade. An `original` has the form of EmbodiedBench's own."""

    shape: str
    color: str
    at: tuple[float, ...]
    yaw: float = 0.0
    scale: float = 1.0
    rgb: Rgb | None = None
    original: bool = False

    @property
    def geometry(self) -> Shape:
        return (ORIGINAL_SHAPES if self.original else SHAPES)[self.shape]

    @property
    def shade(self) -> Rgb:
        return self.rgb or COLORS[self.color]

    @property
    def height(self) -> float:
        return self.geometry.height * self.scale

    @property
    def xy(self) -> Floats:
        return to_point(self.at[:2])

    @property
    def footprint(self) -> Polygon:
        return self.placed(self.geometry.footprint)

    def placed(self, outline: Polygon) -> Polygon:
        """Where one of the shape's own outlines starts on the table."""
        scaled = affinity.scale(outline, self.scale, self.scale, origin=(0, 0))
        return affinity.translate(affinity.rotate(scaled, self.yaw, origin=(0, 0)), *self.xy)

    def to_dict(self) -> dict[str, Any]:
        usual = {"shape": self.shape, "color": self.color, "at": list(self.at), "yaw": self.yaw, "scale": self.scale}
        return usual | ({"rgb": list(self.rgb)} if self.rgb else {}) | ({"original": True} if self.original else {})


@dataclass(frozen=True)
class Goal:
    """Indexes into the scene's objects. The destination's kind decides the rule."""

    move: int
    to: int


@dataclass(frozen=True)
class Scene:
    task: str
    instruction: str
    objects: tuple[SceneObject, ...]
    goals: tuple[Goal, ...] = ()

    def twins(self, index: int) -> list[int]:
        """The other objects of the same shape."""
        return [n for n, other in enumerate(self.objects) if other.shape == self.objects[index].shape and n != index]

    def to_dict(self) -> dict[str, Any]:
        """The form of a scene file."""
        return {
            "task": self.task,
            "instruction": self.instruction,
            "objects": [item.to_dict() for item in self.objects],
            "goals": [{"move": goal.move, "to": goal.to} for goal in self.goals],
        }
