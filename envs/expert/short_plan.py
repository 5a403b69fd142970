"""The fewest actions that win an episode of the suite. They follow from the object list, with no arithmetic."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from tablehand.envs.expert.planner import Step
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.grid import CELL_SIZE
from tablehand.envs.sim.action import CLOSE, OPEN, Action
from tablehand.envs.tabletop import Tabletop

# Above the destination's listed Z. The arm rises to it before it travels, so it also clears whatever is on the way.
_RELEASE_CELLS = {"container": 7, "piece": 6, "sorter": 4}
_LIFT_Z, _WIPING_Z = 27, 17
# An area's yaw is not listed. A sponge that is turned on the spot sweeps a disc, and so needs none.
_TURNING_YAWS = (40, 60, 80)


def short_plan(table: Tabletop, goal: Goal) -> list[Step]:
    cells = {entry.index: entry.cell for entry in table.listed_objects()}
    (x, y, z), (to_x, to_y, to_z) = cells[goal.move], cells[goal.to]
    kind = table.scene.objects[goal.to].geometry.kind
    steps = [Step(Action(x, y, z, 0, 60, 60, CLOSE), "grasp", goal.move)]
    if kind == "area":
        steps.append(Step(Action(x, y, _LIFT_Z, 0, 60, 60, CLOSE), "lift", goal.move))
        steps += [Step(Action(to_x, to_y, _WIPING_Z, 0, 60, yaw, CLOSE), "wipe", goal.to) for yaw in _TURNING_YAWS]
    else:
        steps.append(Step(Action(to_x, to_y, to_z + _RELEASE_CELLS[kind], 0, 60, 60, OPEN), "release", goal.to))
    if table.world.steps:
        # An earlier plan may have left the gripper low, or closed.
        above = max(_LIFT_Z, steps[-1].action.z)
        steps.insert(0, Step(Action(x, y, above, 0, 60, 60, OPEN), "approach", goal.move))
    return steps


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
