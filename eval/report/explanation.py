"""What went wrong in a lost episode, in a sentence or two."""

import math
from collections.abc import Sequence

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.dirt import swept_shares
from tablehand.envs.sim.action import Action
from tablehand.envs.sim.motion import Snapshot
from tablehand.envs.tasks.wipe import WIPED
from tablehand.eval.record import EpisodeRecord
from tablehand.eval.report.causes import Mistake

# Metres above an object's centre, from which a grasp's height is worth telling.
_TOO_HIGH = 0.025
_ENDINGS = {
    "invalid_replies": "Three replies in a row held no valid plan",
    "output_limit": "A reply met the token limit",
    "context_limit": "The turns outgrew the model's context",
    "content_filter": "A content filter stopped a reply",
    "moderation": "The server's moderation refused a turn",
    "gave_up": "It sent an empty plan",
    "out_of_plans": "No further plan was allowed",
}


def explain(record: EpisodeRecord, motion: Sequence[Snapshot], goal: Goal, mistake: Mistake) -> str:
    scene, step = record.scene, mistake.step
    piece, place = _name(scene, goal.move), _name(scene, goal.to)
    it = f"At action {step} it" if step else "It"
    if mistake.moved is not None:
        taken, placed = _name(scene, mistake.moved, goal.move), record.wrong_placement
        then = f" It brought that to {_name(scene, placed.to)}." if placed and placed.move == mistake.moved else ""
        return f"{it} went for {taken}, but the one to move was {piece}.{then}"
    if mistake.reached is not None:
        wrong = _name(scene, mistake.reached, goal.to)
        if scene.objects[mistake.reached].geometry.kind == scene.objects[goal.to].geometry.kind == "area":
            return f"{it} wiped {wrong}, but the one to wipe was {place}."
        return f"{it} brought {piece} to {wrong}, but the destination was {place}."
    end = _ending(record, motion, goal)
    if mistake.cause == "missed_grasp" and step:
        return f"{it} closed the gripper {_grasp_error(record, motion, goal, step)}, and never held it."
    if mistake.cause == "unreachable_pose":
        return f"Action {step} asked for a pose that the arm cannot reach. {end}"
    if mistake.cause == "dropped" and step:
        has_slipped = record.results[step - 1].dropped == goal.move
        return f"{it} {'lost its grip on' if has_slipped else 'let go of'} {piece}, away from {place}. {end}"
    if mistake.cause == "missed_placement":
        return f"It got {piece} to {place}, but that did not meet the goal. {end}"
    return f"{_ENDINGS.get(record.outcome, 'The actions ran out')}. {end}"


def _name(scene: Scene, index: int, unlike: int | None = None) -> str:
    description = scene.objects[index].description
    is_alike = unlike is not None and scene.objects[unlike].description == description
    return f"another {description}" if is_alike else f"the {description}"


def _ending(record: EpisodeRecord, motion: Sequence[Snapshot], goal: Goal) -> str:
    scene, last = record.scene, motion[-1]
    piece, place = _name(scene, goal.move).capitalize(), _name(scene, goal.to)
    if not record.results:
        return "No action was executed."
    if scene.objects[goal.to].geometry.kind == "area" and (shares := swept_shares(scene, last.dirt)):
        needed = f", and {WIPED:.0%} is needed" if shares[0] < WIPED else ""
        return f"It swept {shares[0]:.0%} of the dirt on {place}{needed}."
    if record.results[-1].holding == goal.move:
        return f"{piece} was still in the gripper."
    distance = math.dist(last.poses[goal.move][:2], last.poses[goal.to][:2])
    return f"{piece} ended {_length(distance)} from the centre of {place}."


def _grasp_error(record: EpisodeRecord, motion: Sequence[Snapshot], goal: Goal, step: int) -> str:
    centre = next((frame for frame in reversed(motion) if frame.step < step), motion[0]).poses[goal.move]
    asked = Action(*record.results[step - 1].action).position
    above = f" and {_length(asked[2] - centre[2])} above" if asked[2] - centre[2] > _TOO_HIGH else ""
    return f"{_length(math.dist(asked[:2], centre[:2]))} beside{above} the centre of {_name(record.scene, goal.move)}"


def _length(metres: float) -> str:
    return f"{100 * metres:.{int(metres < 0.1)}f} cm"
