"""Why an episode was lost, from its actions and the objects' true poses. No reply is read for its meaning."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple, get_args

import shapely

from tablehand.agent.models.interface import Limit
from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.dirt import area_of_specks, swept_shares
from tablehand.envs.scene.grid import TABLE_Z, Floats
from tablehand.envs.scene.placement import world_hull
from tablehand.envs.sim.action import CLOSE, OPEN, Action
from tablehand.envs.sim.motion import Snapshot
from tablehand.envs.suites.by_appearance import SUITES as BY_APPEARANCE
from tablehand.envs.tasks.wipe import WIPED
from tablehand.eval.record import EpisodeRecord, ResultRecord

GROUPS = {
    "format": ("invalid_reply", "gave_up"),
    "recognition": ("wrong_kind",),
    "spatial_reasoning": ("wrong_relation", "wrong_destination"),
    "precision": ("unreachable_pose", "missed_grasp", "dropped", "missed_placement", "out_of_steps", "out_of_plans"),
}
GROUP_OF = {cause: group for group, causes in GROUPS.items() for cause in causes}


class Wording(NamedTuple):
    label: str
    meaning: str


# For people. Files keep the codes.
WORDING = {
    "format": Wording("No usable plan", "The replies ended the episode, and the arm made no mistake."),
    "recognition": Wording("Recognition", "It took one kind of object for another."),
    "spatial_reasoning": Wording("Spatial reasoning", "It knew the kind of object, and chose the wrong one of them."),
    "precision": Wording("Precision", "It chose no wrong object, and its moves did not do the job."),
    "invalid_reply": Wording("Unusable reply", "Three replies in a row were refused, or a limit or filter stopped it."),
    "gave_up": Wording("Gave up", "It sent an empty plan before the goal was met."),
    "wrong_kind": Wording("Wrong kind of object", "It went for, or delivered to, something of another shape or look."),
    "wrong_relation": Wording("Wrong one picked", "It went for an object of the right shape, but not the one named."),
    "wrong_destination": Wording(
        "Wrong destination", "It chose a destination of the right kind, but not the one named."
    ),
    "unreachable_pose": Wording("Out of reach", "The arm could not reach the pose of the grasp or of the delivery."),
    "missed_grasp": Wording("Missed grasp", "It closed on the right object, or on the bare table, and never held it."),
    "dropped": Wording("Dropped", "The object slipped, or was let go short of any destination."),
    "missed_placement": Wording("Missed placement", "It let go or wiped at the right place, and the goal was not met."),
    "out_of_steps": Wording("Out of actions", "It used all its actions, with no other mistake."),
    "out_of_plans": Wording("Out of plans", "It used all its plans, with no other mistake."),
}

_BY_OUTCOME = dict.fromkeys(("invalid_replies", *get_args(Limit)), "invalid_reply")
_BY_OUTCOME |= {"gave_up": "gave_up", "out_of_plans": "out_of_plans"}
# Metres. A grasp is meant for the nearest centre, and a placement for an object whose edge is this near.
_GRASP_REACH, _PLACING_REACH = 0.12, 0.06
_DEAD_ON, _GRASP_HEIGHT = 0.025, 0.2
_BRUSHED = 0.1
_LOW = TABLE_Z + 0.08


class Mistake(NamedTuple):
    """A cause and its evidence: the action at fault, from 1, and what was `moved` or `reached` against the goal."""

    cause: str
    step: int | None = None
    moved: int | None = None
    reached: int | None = None


@dataclass(frozen=True)
class _Move:
    """An action, with what the gripper held and where the objects were before it, and when it was last empty."""

    step: int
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
    return diagnose(record, motion)[1].cause


def diagnose(record: EpisodeRecord, motion: Sequence[Snapshot]) -> tuple[Goal, Mistake]:
    """The goal that was missed, and the mistake at the furthest point reached. One made good later does not count."""
    scene, final = record.scene, motion[-1].poses
    moves = list(_moves(record, scene, motion))
    goal = next((each for each in scene.goals if _gap(scene, final, each.to, final[each.move]) > 0), scene.goals[0])
    ending = Mistake(_BY_OUTCOME.get(record.outcome, "out_of_steps"))
    if record.outcome == "wrong_placement" and record.wrong_placement:
        step, move, to = astuple(record.wrong_placement)
        goal = next((each for each in scene.goals if each.move == move), goal)
        taken = next((each.step for each in moves if each.result.holding == move), step)
        found = _at_destination(scene, goal, to, step) if move == goal.move else _wrong_object(scene, goal, move, taken)
    elif _wiped_elsewhere(scene, motion[-1]):
        found = Mistake("wrong_destination", reached=_most_wiped_other(scene, motion[-1]))
    elif all(move.taken != goal.move for move in moves):
        found = _before_holding(scene, goal, moves) or ending
    else:
        found = _in_the_way(scene, goal, moves, final) or _after_holding(scene, goal, moves) or ending
    # A twin that the instruction tells apart by its colour was not recognised.
    by_colour = record.suite == "precise" and (found.cause == "wrong_destination" or goal != scene.goals[0])
    by_appearance = by_colour or record.suite in BY_APPEARANCE
    is_unrecognised = by_appearance and record.task != "wipe" and GROUP_OF[found.cause] == "spatial_reasoning"
    return goal, found._replace(cause="wrong_kind") if is_unrecognised else found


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
            yield _Move(step, action, result, held, poses, when_empty, bool(is_grasp), is_snag)
            is_shut = is_shut if result.status == "unreachable" else action.gripper == CLOSE
            was_open = action.gripper == OPEN
            has_tried = (has_tried or is_grasp) and not was_open
            held, poses = result.holding, last_poses.get(step, poses)


def _before_holding(scene: Scene, goal: Goal, moves: Sequence[_Move]) -> Mistake | None:
    others = {each.move for each in scene.goals} - {goal.move}
    tries = [
        (move, _grasped_at(scene, move.poses, move.action) if move.taken is None else move.taken)
        for move in moves
        if move.is_grasp or move.taken is not None
    ]
    tries = [(move, aim) for move, aim in tries if aim not in others]
    if right := [move for move, aim in tries if aim == goal.move]:
        return Mistake("unreachable_pose" if right[-1].is_unreachable else "missed_grasp", right[-1].step)
    if wrong := [(aim, move.step) for move, aim in tries if aim is not None]:
        return _wrong_object(scene, goal, *wrong[0])
    return _out_of_reach(moves) or (Mistake("missed_grasp", tries[-1][0].step) if tries else None)


def _in_the_way(scene: Scene, goal: Goal, moves: Sequence[_Move], final: Floats) -> Mistake | None:
    """The cause if another object was left at the destination, which spoils the right one's delivery."""
    named = {index for each in scene.goals for index in (each.move, each.to)}
    for held, step in ((move.held, move.step - 1) for move in moves):
        if held is not None and held not in named and _gap(scene, final, goal.to, final[held]) == 0:
            return _wrong_object(scene, goal, held, step)
    return None


def _after_holding(scene: Scene, goal: Goal, moves: Sequence[_Move]) -> Mistake | None:
    carrying = [move for move in moves if move.held == goal.move]
    if scene.objects[goal.to].geometry.kind == "area":
        return _while_wiping(scene, goal, carrying)
    # A last carry that the limit cut short says less than the one before it.
    last = next((move for move in reversed(carrying) if move.result.holding != goal.move), None)
    if last is None:
        return _out_of_reach(carrying)
    if last.result.dropped == goal.move:
        return Mistake("dropped", last.step)
    if (aim := _placed_at(scene, goal, last)) is not None:
        return _at_destination(scene, goal, aim, last.step)
    return _out_of_reach(carrying) or Mistake("dropped", last.step)


def _while_wiping(scene: Scene, goal: Goal, carrying: Sequence[_Move]) -> Mistake | None:
    low = [move for move in carrying if move.action.position[2] < _LOW or move.result.swept]
    strokes = [(move, aim) for move in low if (aim := _placed_at(scene, goal, move)) is not None]
    wanted = {each.to for each in scene.goals}
    for move, aim in strokes:
        if aim not in wanted and _gap(scene, move.poses, aim, move.action.position) == 0:
            return _at_destination(scene, goal, aim, move.step)
    reached = [aim for move, aim in strokes if not move.is_unreachable]
    if goal.to not in reached and (unreachable := _out_of_reach(carrying)):
        return unreachable
    if carrying and carrying[-1].result.dropped == goal.move:
        return Mistake("dropped", carrying[-1].step)
    if reached:
        return Mistake("missed_placement")
    let_go = next((move for move in reversed(carrying) if move.result.holding != goal.move), None)
    if let_go is None:
        return None
    return Mistake("missed_placement" if _placed_at(scene, goal, let_go) == goal.to else "dropped", let_go.step)


def _out_of_reach(moves: Sequence[_Move]) -> Mistake | None:
    return next((Mistake("unreachable_pose", move.step) for move in moves if move.is_unreachable), None)


def _wiped_elsewhere(scene: Scene, last: Snapshot) -> bool:
    """Whether another area lost the episode by itself, or was swept more than the named one and not just brushed."""
    named, other = swept_shares(scene, last.dirt) or (0.0, 0.0)
    return other >= WIPED or other > max(named, _BRUSHED)


def _most_wiped_other(scene: Scene, last: Snapshot) -> int:
    areas, others = area_of_specks(scene.objects), set(scene.indexes_of("area")) - {goal.to for goal in scene.goals}
    return min(others, key=lambda area: last.dirt[areas == area].sum())


def _wrong_object(scene: Scene, goal: Goal, index: int, step: int) -> Mistake:
    return Mistake("wrong_relation" if index in scene.twins(goal.move) else "wrong_kind", step, moved=index)


def _at_destination(scene: Scene, goal: Goal, aim: int, step: int) -> Mistake:
    if aim == goal.to:
        return Mistake("missed_placement", step)
    return Mistake("wrong_destination" if aim in scene.twins(goal.to) else "wrong_kind", step, reached=aim)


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
