"""Short plans that follow from the object list, which has no yaw. So they turn the hand and do not aim it."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from tablehand.envs.expert.planner import Step
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.grid import CELL_SIZE
from tablehand.envs.scene.naming import lying_of
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.sim.action import CLOSE, OPEN, Action
from tablehand.envs.tabletop import Tabletop

# Above the destination's listed Z. The arm rises to it before it travels, so it also clears whatever is on the way.
_RELEASE_CELLS = {"container": 7, "piece": 6, "sorter": 4}
_TABLE_Z, _LIFT_Z, _WIPING_Z, _STOREY = 15, 27, 17, 5
# Open fingers that land on a wide object slip down round it as the hand turns. They close at the last yaw.
_GRASP_YAWS = {"vertical": (50, 70), "horizontal": (20, 40), "stack": (45, 75, 60), "stack again": (51, 81, 66)}
# Offsets from an area's centre. A stroke there and one back beside it cover most of the dirt, however the area lies.
_STROKES = ((-3, -9), (-3, 9), (3, 9), (3, -9))


def short_plan(table: Tabletop, goals: Sequence[Goal], sees_yaw: bool) -> list[Step]:
    """Unless it `sees_yaw`, a first plan takes the sponge to lie vertically."""
    cells, is_retry = {entry.index: entry.cell for entry in table.listed_objects()}, bool(table.world.steps)
    steps: list[Step] = []
    for goal in goals:
        (x, y, z), (to_x, to_y, to_z) = cells[goal.move], cells[goal.to]
        kind = table.scene.objects[goal.to].geometry.kind
        grip = ("stack again" if is_retry else "stack") if kind == "piece" else ""
        if kind == "area":
            grip = _lying(table, goal.move) if sees_yaw or is_retry else "vertical"
        *turning, yaw = _GRASP_YAWS.get(grip, (60,))
        if steps or is_retry:
            # An earlier move may have left the gripper low, or closed.
            clear = max(_LIFT_Z, to_z + 2 * _STOREY)
            steps.append(Step(Action(x, y, clear, 0, 60, (*turning, yaw)[0], OPEN), "approach", goal.move))
        steps += [Step(Action(x, y, z, 0, 60, each, OPEN), "approach", goal.move) for each in turning]
        steps.append(Step(Action(x, y, z, 0, 60, yaw, CLOSE), "grasp", goal.move))
        if kind == "area":
            steps.append(Step(Action(x, y, _LIFT_Z, 0, 60, yaw, CLOSE), "lift", goal.move))
            for along_x, along_y in _STROKES:
                cell = max(to_x + along_x, 0), max(to_y + along_y, 0), _WIPING_Z
                steps.append(Step(Action(*cell, 0, 60, 60, CLOSE), "wipe", goal.to))
            continue
        # A piece that stands on the table is twice as tall as its centre is high.
        above = min(to_z, 18) + z - 2 * _TABLE_Z + 2 if kind == "piece" else _RELEASE_CELLS[kind]
        steps.append(Step(Action(to_x, to_y, to_z + above, 0, 60, yaw, OPEN), "release", goal.to))
        cells[goal.move] = to_x, to_y, to_z + _STOREY
    return steps


def _lying(table: Tabletop, index: int) -> str:
    yaw = math.degrees(math.atan2(*rotation_of(table.world.pose(index))[1::-1, 0]))
    return lying_of(table.scene.objects[index], yaw) or ""


def transfers(table: Tabletop, goals: Sequence[Goal]) -> Iterator[Action]:
    """Two actions for each goal in turn, with no look between. A piece is put back before the next one is taken."""
    cells = {entry.index: entry.cell for entry in table.listed_objects()}
    for move, own in groupby(goals, key=lambda goal: goal.move):
        at = cells[move]
        for goal in own:
            (x, y, z), destination = cells[goal.to], table.scene.objects[goal.to]
            yield Action(*at, 0, 60, 60, CLOSE)
            yield Action(x, y, z + _RELEASE_CELLS[destination.geometry.kind], 0, 60, 60, OPEN)
            at = x, y, cells[move][2] + round(destination.height / CELL_SIZE) * (destination.geometry.kind == "piece")
        yield Action(*at, 0, 60, 60, CLOSE)
        yield Action(*cells[move][:2], max(at[2] + 1, cells[move][2] + _RELEASE_CELLS["container"]), 0, 60, 60, OPEN)
