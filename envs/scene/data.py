"""A scene: what stands on the table, the instruction, the goals that judge it, and how it is seen."""

from dataclasses import asdict, dataclass
from typing import NotRequired, TypedDict

from shapely import Polygon, affinity

from tablehand.envs.scene.camera import DAYLIGHT, FRONT, Camera, Light
from tablehand.envs.scene.colors import COLORS, Rgb
from tablehand.envs.scene.grid import Floats, to_point
from tablehand.envs.scene.shapes import ORIGINAL_SHAPES, SHAPES, Kind, Shape


class ObjectDict(TypedDict):
    shape: str
    color: str
    at: list[float]
    yaw: float
    scale: float
    rgb: NotRequired[list[int]]
    original: NotRequired[bool]


class SceneDict(TypedDict):
    """The form of a scene file. It has a camera or a light only where that is not the usual one."""

    task: str
    instruction: str
    objects: list[ObjectDict]
    goals: list[dict[str, int]]
    camera: NotRequired[dict[str, float | list[float]]]
    light: NotRequired[dict[str, float | list[float]]]


@dataclass(frozen=True)
class SceneObject:
    """An object at its start. `rgb` replaces the colour's usual shade, and an `original` has EmbodiedBench's form."""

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

    def to_dict(self) -> ObjectDict:
        entry = ObjectDict(shape=self.shape, color=self.color, at=list(self.at), yaw=self.yaw, scale=self.scale)
        if self.rgb:
            entry["rgb"] = list(self.rgb)
        return entry | {"original": True} if self.original else entry


@dataclass(frozen=True)
class Goal:
    """An object to move and its destination, as indexes into the scene's objects."""

    move: int
    to: int


@dataclass(frozen=True)
class Scene:
    task: str
    instruction: str
    objects: tuple[SceneObject, ...]
    goals: tuple[Goal, ...] = ()
    camera: Camera = FRONT
    light: Light = DAYLIGHT

    def indexes_of(self, *kinds: Kind) -> list[int]:
        return [index for index, item in enumerate(self.objects) if item.geometry.kind in kinds]

    def twins(self, index: int) -> list[int]:
        """The other objects of the same shape."""
        return [n for n, other in enumerate(self.objects) if other.shape == self.objects[index].shape and n != index]

    def to_dict(self) -> SceneDict:
        objects, goals = [item.to_dict() for item in self.objects], list(map(asdict, self.goals))
        document = SceneDict(task=self.task, instruction=self.instruction, objects=objects, goals=goals)
        if self.camera != FRONT:
            # The image's size is a setting of the run.
            camera = {key: value for key, value in asdict(self.camera).items() if key not in ("width", "height")}
            document["camera"] = camera | {"position": list(self.camera.position)}
        if self.light != DAYLIGHT:
            document["light"] = asdict(self.light) | {"direction": list(self.light.direction)}
        return document
