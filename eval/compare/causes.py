"""Why an episode was lost, from its actions and the objects' true poses. No reply is read for its meaning."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import shapely

from tablehand.agent.models.interface import Limit
from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.dirt import swept_shares
from tablehand.envs.scene.grid import TABLE_Z, Floats
from tablehand.envs.scene.placement import world_hull
from tablehand.envs.sim.action import CLOSE, OPEN, Action
from tablehand.envs.sim.motion import Snapshot
from tablehand.envs.suites.by_look import SUITES as BY_LOOK
from tablehand.envs.tasks.wipe import WIPED
from tablehand.eval.record import EpisodeRecord, ResultRecord

GROUPS = {
    "format": ("invalid_reply", "gave_up"),
    "recognition": ("wrong_kind",),
    "spatial_reasoning": ("wrong_relation", "wrong_destination"),
    "precision": ("unreachable_pose", "missed_grasp", "dropped", "missed_placement", "out_of_steps", "out_of_plans"),
}
GROUP_OF = {cause: group for group, causes in GROUPS.items() for cause in causes}

_BY_OUTCOME = dict.fromkeys(("invalid_replies", *get_args(Limit)), "invalid_reply")
_BY_OUTCOME |= {"gave_up": "gave_up", "out_of_plans": "out_of_plans"}
# Metres. A grasp is meant for the nearest centre, and a placement for an object whose edge is this near.
_GRASP_REACH, _PLACING_REACH = 0.12, 0.06
_DEAD_ON, _GRASP_HEIGHT = 0.025, 0.2
_BRUSHED = 0.1
_LOW = TABLE_Z + 0.08


@dataclass(frozen=True)
class _Move:
    """An action, with what the gripper held and where the objects were before it, and when it was last empty."""

    action: Action
    result: ResultRecord
    held: int | None
    poses: Floats
    poses_when_empty: Floats
    is_grasp: bool
    # Closed fingers can catch an object that they brush. That says nothing of what the plan was after.
    is_snag: bool

    @property
    def taken(self) -> int | None:
        """The object that it took hold of, on purpose."""
        return None if self.is_snag or self.result.holding == self.held else self.result.holding

    @property
    def is_unreachable(self) -> bool:
        return self.result.status == "unreachable"


def cause_of(record: EpisodeRecord, motion: Sequence[Snapshot]) -> str:
    """The mistake at the furthest point that the episode reached. One that was made good later does not count."""
    scene, final = record.scene, motion[-1].poses
    moves = list(_moves(record, scene, motion))
    goal = next((each for each in scene.goals if _gap(scene, final, each.to, final[each.move]) > 0), scene.goals[0])
    ending = _BY_OUTCOME.get(record.outcome, "out_of_steps")
    if record.outcome == "wrong_placement" and record.wrong_placement:
        move, to = record.wrong_placement.move, record.wrong_placement.to
        goal = next((each for each in scene.goals if each.move == move), goal)
        cause = _at_destination(scene, goal, to) if move == goal.move else _wrong_object(scene, goal, move)
    elif _wiped_elsewhere(scene, motion[-1]):
        cause = "wrong_destination"
    elif all(move.taken != goal.move for move in moves):
        cause = _before_holding(scene, goal, moves) or ending
    else:
        cause = _in_the_way(scene, goal, moves, final) or _after_holding(scene, goal, moves) or ending
    # A twin that the instruction tells apart by its colour was not recognised.
    by_colour = record.suite == "precise" and (cause == "wrong_destination" or goal != scene.goals[0])
    by_look = by_colour or record.suite in BY_LOOK
    return "wrong_kind" if by_look and record.task != "wipe" and GROUP_OF[cause] == "spatial_reasoning" else cause


def _moves(record: EpisodeRecord, scene: Scene, motion: Sequence[Snapshot]) -> Iterator[_Move]:
    last_poses = {frame.step: frame.poses for frame in motion}
    held, step, was_open, is_shut = None, 0, True, False
    poses = when_empty = motion[0].poses
    for turn in record.turns:
        # After a miss, the rest of a plan moves an empty, closed gripper, which tries to grasp nothing.
        has_tried = False
        for result in turn.results:
            action, step = Action(*result.action), step + 1
            is_in_place = (was_open and _is_above_an_object(scene, poses, action)) or action.position[2] < _LOW
            is_grasp = action.gripper == CLOSE and held is None and not has_tried and is_in_place
            when_empty = poses if held is None else when_empty
            is_snag = is_shut and held is None and not is_grasp
            yield _Move(action, result, held, poses, when_empty, bool(is_grasp), is_snag)
            is_shut = is_shut if result.status == "unreachable" else action.gripper == CLOSE
            was_open = action.gripper == OPEN
            has_tried = (has_tried or is_grasp) and not was_open
            held, poses = result.holding, last_poses.get(step, poses)


def _before_holding(scene: Scene, goal: Goal, moves: Sequence[_Move]) -> str | None:
    others = {each.move for each in scene.goals} - {goal.move}
    tries = [
        (move, _grasped_at(scene, move.poses, move.action) if move.taken is None else move.taken)
        for move in moves
        if move.is_grasp or move.taken is not None
    ]
    tries = [(move, aim) for move, aim in tries if aim not in others]
    if right := [move for move, aim in tries if aim == goal.move]:
        return "unreachable_pose" if right[-1].is_unreachable else "missed_grasp"
    if wrong := [aim for _, aim in tries if aim is not None]:
        return _wrong_object(scene, goal, wrong[0])
    if any(move.is_unreachable for move in moves):
        return "unreachable_pose"
    return "missed_grasp" if tries else None


def _in_the_way(scene: Scene, goal: Goal, moves: Sequence[_Move], final: Floats) -> str | None:
    """The cause if another object was left at the destination, which spoils the right one's delivery."""
    named = {index for each in scene.goals for index in (each.move, each.to)}
    for held in (move.held for move in moves):
        if held is not None and held not in named and _gap(scene, final, goal.to, final[held]) == 0:
            return _wrong_object(scene, goal, held)
    return None


def _after_holding(scene: Scene, goal: Goal, moves: Sequence[_Move]) -> str | None:
    carrying = [move for move in moves if move.held == goal.move]
    if scene.objects[goal.to].geometry.kind == "area":
        return _while_wiping(scene, goal, carrying)
    # A last carry that the limit cut short says less than the one before it.
    last = next((move for move in reversed(carrying) if move.result.holding != goal.move), None)
    if last is None:
        return "unreachable_pose" if any(move.is_unreachable for move in carrying) else None
    if last.result.dropped == goal.move:
        return "dropped"
    if (aim := _placed_at(scene, goal, last)) is not None:
        return _at_destination(scene, goal, aim)
    return "unreachable_pose" if any(move.is_unreachable for move in carrying) else "dropped"


def _while_wiping(scene: Scene, goal: Goal, carrying: Sequence[_Move]) -> str | None:
    low = [move for move in carrying if move.action.position[2] < _LOW or move.result.swept]
    strokes = [(move, aim) for move in low if (aim := _placed_at(scene, goal, move)) is not None]
    wanted = {each.to for each in scene.goals}
    for move, aim in strokes:
        if aim not in wanted and _gap(scene, move.poses, aim, move.action.position) == 0:
            return _at_destination(scene, goal, aim)
    reached = [aim for move, aim in strokes if not move.is_unreachable]
    if goal.to not in reached and any(move.is_unreachable for move in carrying):
        return "unreachable_pose"
    if carrying and carrying[-1].result.dropped == goal.move:
        return "dropped"
    if reached:
        return "missed_placement"
    let_go = next((move for move in reversed(carrying) if move.result.holding != goal.move), None)
    if let_go is None:
        return None
    return "missed_placement" if _placed_at(scene, goal, let_go) == goal.to else "dropped"


def _wiped_elsewhere(scene: Scene, last: Snapshot) -> bool:
    """Whether another area lost the episode by itself, or was swept more than the named one and not just brushed."""
    named, other = swept_shares(scene, last.dirt) or (0.0, 0.0)
    return other >= WIPED or other > max(named, _BRUSHED)


def _wrong_object(scene: Scene, goal: Goal, index: int) -> str:
    return "wrong_relation" if index in scene.twins(goal.move) else "wrong_kind"


def _at_destination(scene: Scene, goal: Goal, aim: int) -> str:
    mistake = "wrong_destination" if aim in scene.twins(goal.to) else "wrong_kind"
    return "missed_placement" if aim == goal.to else mistake


def _is_above_an_object(scene: Scene, poses: Floats, action: Action) -> bool:
    aim = _grasped_at(scene, poses, action)
    return aim is not None and action.position[2] - poses[aim][2] <= _GRASP_HEIGHT


def _grasped_at(scene: Scene, poses: Floats, action: Action) -> int | None:
    distance, index = min((math.dist(action.position[:2], pose[:2]), n) for n, pose in enumerate(poses))
    return index if distance <= _GRASP_REACH else None


def _placed_at(scene: Scene, goal: Goal, move: _Move) -> int | None:
    """The object whose centre the action names, or else a destination that it is over or beside."""
    point = move.action.position
    distances = {n: math.dist(point[:2], pose[:2]) for n, pose in enumerate(move.poses) if n != goal.move}
    if distances[nearest := min(distances, key=distances.__getitem__)] <= _DEAD_ON:
        return nearest
    gaps = {n: _gap(scene, move.poses, n, point) for n in (goal.to, *scene.twins(goal.to)) if n in distances}
    # What is let go less than halfway there has been dropped, however near the edge.
    carried = math.dist(point[:2], move.poses_when_empty[goal.move][:2])
    near = [n for n, gap in gaps.items() if gap <= _PLACING_REACH and distances[n] < carried]
    return min(near, key=lambda n: (gaps[n] > 0, n != goal.to), default=None)


def _gap(scene: Scene, poses: Floats, index: int, point: Floats) -> float:
    """The distance from a point to an object's edge, seen from above. It is 0 over the object."""
    outline = shapely.LineString(world_hull(scene.objects[index], poses[index])[:, :2]).convex_hull
    return float(outline.distance(shapely.Point(point[:2])))
