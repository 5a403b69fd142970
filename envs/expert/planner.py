"""The scripted expert. It knows the goals and the true poses, and is no model."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import affinity

from tablehand.envs.expert import handling, keying
from tablehand.envs.robot.panda import FINGER_TRAVEL
from tablehand.envs.scene.data import Goal, SceneObject
from tablehand.envs.scene.dirt import is_long
from tablehand.envs.scene.grid import CELL_SIZE, ROBOT_BASE, TABLE_Z, Cell, Floats, to_cell, to_point, turned_axes
from tablehand.envs.scene.placement import listed_cell, rotation_of, world_hull
from tablehand.envs.sim.action import CLOSE, OPEN, Action, to_degrees
from tablehand.envs.tabletop import ListedObject, Tabletop

_STRAIGHT_YAW = 60
_YAWS = sorted(range(30, 90), key=lambda yaw: abs(yaw - _STRAIGHT_YAW))
_HOVER_CELLS = 10
_ABOVE_RELEASE = 5
_RELEASE_GAP = 0.005
_WIPING_Z = 17
_LONG_STROKE_CELLS, _ROUND_STROKE_CELLS = 26, 16
_MIN_REACH, _MAX_REACH = 0.26, 0.78
# Seen from above, with the fingers closing along Y.
_FINGER = shapely.box(-0.011, FINGER_TRAVEL - 0.001, 0.011, FINGER_TRAVEL + 0.024)
_OPEN_FINGERS = _FINGER.union(affinity.rotate(_FINGER, 180, origin=(0, 0)))
_HAND = shapely.box(-0.035, -0.11, 0.035, 0.11)
# The arm does not descend exactly where it is sent.
_FINGER_MARGIN = 0.004
_HAND_ABOVE = 0.035


@dataclass(frozen=True)
class Step:
    """An action, and what it is for: `verb` is done to or at the scene's object `subject`."""

    action: Action
    verb: str
    subject: int


def next_goal(table: Tabletop) -> Goal | None:
    """The first unmet goal whose destination is not itself waiting to be moved."""
    unmet = [goal for goal in table.scene.goals if not table.is_met(goal)]
    waiting = {goal.move for goal in unmet}
    return next((goal for goal in unmet if goal.to not in waiting), None)


def plan(table: Tabletop, goal: Goal) -> list[Step]:
    """The steps that meet a goal from the table's present state."""
    steps = _whole_plan(table, goal)
    # Where a plan is carried out a step at a time, the arm stands at one of its own earlier steps.
    done = [n for n, step in enumerate(steps[:-1], start=1) if table.world.steps and _is_done(table, step)]
    return steps[max(done, default=0) :]


def _is_done(table: Tabletop, step: Step) -> bool:
    world = table.world
    offset = np.abs(np.subtract(to_cell(world.panda.position()), step.action[:3]))
    if step.verb == "approach":
        return world.panda.is_open and world.held() is None and not offset[:2].any() and offset[2] < _HOVER_CELLS * 3
    return step.verb in ("lift", "carry", "turn", "lower") and world.held() is not None and bool(offset.max() <= 1)


def _whole_plan(table: Tabletop, goal: Goal) -> list[Step]:
    world, item = table.world, table.scene.objects[goal.move]
    x, y, z = listed_cell(item, world.pose(goal.move))
    destination, to_pose = table.scene.objects[goal.to], world.pose(goal.to)
    to_x, to_y, _ = listed_cell(destination, to_pose)
    way = handling.transfer(world, goal) if item.mesh or destination.mesh else None
    fit = keying.fit(world, goal) if destination.geometry.key == item.shape and not way else None
    yaw = way.yaw if way else fit.grasp_yaw if fit else _grasp_yaw(table, goal.move)
    x, y, z = way.grasp if way else (x, y, z)
    steps: list[Step] = []

    def add(verb: str, subject: int, cell: Cell, gripper: int) -> None:
        steps.append(Step(Action(*cell, 0, 60, yaw, gripper), verb, subject))

    held = world.held()
    if held not in (None, goal.move):
        add("release", held, to_cell(world.panda.position()), OPEN)
    if held != goal.move:
        # From a low start the arm would travel at the hovering height, through whatever stands taller.
        clear_z = _travel_z(table, goal, at_least=z + _HOVER_CELLS)
        is_high = to_cell(world.panda.position())[2] >= clear_z
        add("approach", goal.move, (x, y, z + _HOVER_CELLS if is_high else clear_z), OPEN)
        add("grasp", goal.move, (x, y, z), CLOSE)

    if destination.geometry.kind == "area":
        start, end = _stroke(destination, (to_x, to_y), yaw)
        add("lift", goal.move, (x, y, _travel_z(table, goal)), CLOSE)
        add("lower", goal.to, start, CLOSE)
        add("wipe", goal.to, end, CLOSE)
        return steps

    surface = TABLE_Z if destination.geometry.kind == "container" else world_hull(destination, to_pose)[:, 2].max()
    gap = 0.025 if destination.geometry.kind == "container" else _RELEASE_GAP
    release_z = to_cell([0, 0, surface + gap + item.height / 2])[2]
    travel_z = _travel_z(table, goal, at_least=release_z + _ABOVE_RELEASE)
    if way:
        (to_x, to_y, release_z), travel_z = way.release, way.travel_z
    add("lift", goal.move, (x, y, travel_z), CLOSE)
    if fit:
        to_x, to_y, yaw = fit.x, fit.y, fit.yaw
    add("turn" if fit else "carry", goal.to, (to_x, to_y, travel_z), CLOSE)
    add("release", goal.move, (to_x, to_y, release_z), OPEN)
    if way:
        # A tall thing may have tipped against an open finger.
        add("leave", goal.move, (to_x, to_y, travel_z), OPEN)
    return steps


def _stroke(area: SceneObject, centre: tuple[int, int], yaw: int) -> tuple[Cell, Cell]:
    """The ends of a stroke from edge to edge: along a long area, and over any other with the sponge broadside on."""
    if is_long(area.geometry):
        heading, cells = area.yaw, _LONG_STROKE_CELLS
    else:
        heading, cells = to_degrees(yaw) + 90, _ROUND_STROKE_CELLS
    half = turned_axes(heading)[0] * cells * area.scale / 2
    # Toward the robot, so that the hand ends behind what it has wiped and does not hide it.
    start, end = sorted((_stroke_end(np.array(centre), side * half) for side in (1, -1)), reverse=True)
    return start, end


def _stroke_end(centre: Floats, offset: Floats) -> Cell:
    """The cell that is as far along the offset as the arm reaches."""
    for share in np.linspace(1, 0, 11):
        x, y = np.clip(np.rint(centre + share * offset), 0, 99).astype(int).tolist()
        if _MIN_REACH <= math.dist(to_point((x, y)), ROBOT_BASE[:2]) <= _MAX_REACH:
            break
    return x, y, _WIPING_Z


def _travel_z(table: Tabletop, goal: Goal, at_least: int = 0) -> int:
    """A height at which the carried object clears everything else."""
    tops = [entry.hull[:, 2].max() for entry in table.listed_objects() if entry.index != goal.move]
    clear_z = to_cell([0, 0, max(tops) + table.scene.objects[goal.move].height / 2 + 3 * CELL_SIZE])[2]
    return max(clear_z, at_least, _WIPING_Z + _HOVER_CELLS)


def _grasp_yaw(table: Tabletop, index: int) -> int:
    """The yaw nearest to straight at which the open fingers pass round the object, and the hand clears the rest."""
    pose = table.world.pose(index)
    if table.scene.objects[index].geometry.kind == "sponge":
        # Fingers that are off square to a long object would twist it.
        long_axis = np.argmax(table.scene.objects[index].geometry.footprint.bounds[2:])
        heading = math.degrees(math.atan2(*rotation_of(pose)[1::-1, long_axis]))
        offset = (heading + 90) % 180 - 90
        return _STRAIGHT_YAW if abs(offset) <= 16 else _STRAIGHT_YAW + round(offset / 3)
    entries = table.listed_objects()
    loose = _outlines(entry for entry in entries if table.scene.objects[entry.index].geometry.movable)
    tall = _outlines(entry for entry in entries if entry.hull[:, 2].max() > pose[2] + _HAND_ABOVE)
    centre = to_point(to_cell(pose[:3]))[:2]

    def overlap(yaw: int, margin: float = 0.0) -> float:
        fingers, hand = (
            affinity.translate(affinity.rotate(part, to_degrees(yaw), origin=(0, 0)), *centre)
            for part in (_OPEN_FINGERS.buffer(margin), _HAND)
        )
        return fingers.intersection(loose).area + hand.intersection(tall).area

    if overlap(_STRAIGHT_YAW) == 0:
        return _STRAIGHT_YAW
    return min(_YAWS, key=lambda yaw: (overlap(yaw), overlap(yaw, _FINGER_MARGIN)))


def _outlines(entries: Iterable[ListedObject]) -> shapely.Geometry:
    return shapely.union_all([shapely.LineString(entry.hull[:, :2]).convex_hull for entry in entries])
