"""The 7-D discrete action, and what executing one did."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy.spatial.transform import Rotation

from tablehand.envs.scene.grid import Cell, Floats, to_point

ACTION_MAXIMA = (100, 100, 100, 120, 120, 120, 1)
CLOSE, OPEN = 0, 1
Status = Literal["reached", "blocked", "unreachable"]


class Action(NamedTuple):
    x: int
    y: int
    z: int
    roll: int
    pitch: int
    yaw: int
    gripper: int

    @property
    def position(self) -> Floats:
        return to_point(self[:3])

    @property
    def rotation(self) -> Floats:
        return Rotation.from_euler("xyz", [to_degrees(value) for value in self[3:6]], degrees=True).as_matrix()


def to_degrees(value: int) -> int:
    return 3 * value - 180


@dataclass(frozen=True)
class ActionResult:
    """What an action did. Objects are indexes into the scene's `objects`."""

    action: Action
    status: Status
    gripper_at: Cell
    holding: int | None
    released: int | None
    dropped: int | None
    swept: int
