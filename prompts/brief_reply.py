"""A reply of the same four fields in half the tokens, laid out so that a small model can learn it.

It first lists what each object is, whatever the prompt called it. All that follows is then the same under every prompt,
and each step is a lookup or a single comparison.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace

from tablehand.envs.expert.listed_plan import ListedPlan, Situation, listed_plan
from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.naming import fits, references_of
from tablehand.envs.scene.reference import ORDINALS, Reference
from tablehand.envs.scene.relations import DISTANCES, RELATIONS, axis_of, word_for
from tablehand.envs.tabletop import ListedObject
from tablehand.envs.tasks import task_for
from tablehand.prompts.demonstration import reply_fields
from tablehand.prompts.looks import HIDDEN, Looks

# Cells. An estimated place wavers by less than this as the arm moves.
_MOVED = 3
# Distances are quoted in whole steps of this many cells.
_DISTANCE_STEP = 5


class Unteachable(Exception):
    """The list does not lead to the goal's object, so no reply can be both right and learnable."""


def brief_reply(now: Situation, goal: Goal, looks: Looks, viewpoint: str, prompt: str) -> str:
    """The reply for one goal. `looks` are what the model takes the objects for. Raises Unteachable."""
    scene, plan = now.scene, listed_plan(now, goal)
    tried = ", ".join(f"{grasp.x},{grasp.y} yaw {grasp.yaw}" for grasp in now.grasps)
    reasoning, references = [restatement(scene, viewpoint), tried and f"Tried {tried}."], references_of(scene, goal)
    if not goal.objects:
        absent = next(named for named in references if not any(fits(named, item) for item in scene.listed))
        in_words = f"Grasp nothing: no {absent.look}"
    elif now.listed.keys() >= set(goal.objects):
        in_words = plan_in_words(now, goal, looks, viewpoint, plan)
    elif now.earlier:
        in_words = "Look again"
    else:
        raise Unteachable
    fields = reply_fields(description(now, looks, prompt), reasoning, in_words, plan.actions)
    return json.dumps(fields, separators=(",", ":"))


def plan_in_words(now: Situation, goal: Goal, looks: Looks, viewpoint: str, plan: ListedPlan) -> str:
    """A reply's language plan, for a goal whose objects are all listed. Raises Unteachable."""
    task, roles = task_for(now.scene, goal), zip(goal.objects, references_of(now.scene, goal), strict=True)
    phrases = [_singled_out(now, index, named, looks, viewpoint, plan) for index, named in roles]
    return task.worded(task.brief_summary, goal, phrases, viewpoint)


def description(now: Situation, looks: Looks, prompt: str) -> str:
    """Each object's look and place. Where only the image shows it, the place also comes first, and the Yaw last."""
    entries = []
    for number, entry in enumerate(now.listed.values(), start=1):
        look, place = looks[entry.index], _xy(_start(now, entry))
        if not now.is_original and entry.cell[:2] != entry.start[:2]:
            place += f" now {_xy(entry.cell)}"
        if prompt == "op_closeups":
            entries.append(f"{number} {look.name} {place}")
        else:
            name = (
                replace(look, noun=now.scene.objects[entry.index].geometry.noun).name if prompt == "sip" else look.name
            )
            entries.append(f"{number} at {_xyz(entry)} {name} {place}" + (f" yaw {look.yaw}" if look.yaw else ""))
    return "; ".join(entries)


def restatement(scene: Scene, viewpoint: str) -> str:
    """The instruction in fixed words, however it was worded."""
    sentences = []
    for goal in scene.goals:
        task, phrases = task_for(scene, goal), [said(named, viewpoint) for named in references_of(scene, goal)]
        sentences.append(task.worded(task.restatement, goal, phrases, viewpoint))
    # The goals of "all the stars" have the same words.
    return " ".join(dict.fromkeys(sentences))


def said(named: Reference, viewpoint: str) -> str:
    if named.anchors:
        return f"{named.look} {named.relation} {' and '.join(anchor.look for anchor in named.anchors)}"
    rank = ORDINALS[named.rank - 1] if named.rank > 1 else ""
    return " ".join(filter(None, (rank, named.relation and word_for(named.relation, viewpoint), named.look)))


def finding(now: Situation, named: Reference, viewpoint: str) -> str:
    """The part of a reply that resolves a relation. Raises Unteachable if the list does not decide it."""
    words, chosen = _comparison(now, named)
    if not chosen:
        raise Unteachable
    return f"{said(named, viewpoint)}{words} {_xyz(chosen)}"


def _comparison(now: Situation, named: Reference) -> tuple[str, ListedObject | None]:
    """The words that lead up to the object which a relation picks from those of its look, and that object.

    It is None where the relation needs no comparison, or where the list leaves a tie.
    """
    alike = _alike(now, named)
    direction = DISTANCES.get(named.relation or "", named.relation)
    if direction in RELATIONS and len(alike) > 1:
        return _by_direction(now, alike, str(direction), named.rank)
    if direction not in ("nearest", "farthest", "between", "on"):
        return "", None
    anchors = [_start(now, entry) for anchor in named.anchors for entry in _alike(now, anchor)[:1]]
    if len(anchors) != len(named.anchors):
        raise Unteachable
    words = f" {' and '.join(map(_xy, anchors))}"
    if direction == "on":
        return f"{words}:", None
    point = [sum(values) // len(anchors) for values in zip(*anchors, strict=True)]
    words += f", middle {_xy(point)}" if direction == "between" else ""
    steps = [round(math.dist(_start(now, entry)[:2], point[:2]) / _DISTANCE_STEP) for entry in alike]
    quoted = (f"{_xy(_start(now, entry))} is {n * _DISTANCE_STEP}" for entry, n in zip(alike, steps, strict=True))
    rule, best = ("most", max(steps)) if direction == "farthest" else ("least", min(steps))
    chosen = alike[steps.index(best)] if steps.count(best) == 1 else None
    return f"{words}: {', '.join(quoted)}, {rule} {best * _DISTANCE_STEP} at", chosen


def _by_direction(
    now: Situation, alike: Sequence[ListedObject], direction: str, rank: int
) -> tuple[str, ListedObject | None]:
    axis, is_larger = axis_of(direction), direction in ("right", "front")
    # The list is in the order of Y.
    rule = (("smaller X", "larger X"), ("first", "last"))[axis][is_larger]
    order = sorted(alike, key=lambda entry: _start(now, entry)[axis] if axis == 0 else 0)
    order = order[::-1] if is_larger else order
    passed = "".join(f" {_xy(_start(now, entry))} then" for entry in order[: rank - 1])
    return f": {_either(now, alike)}, {rule}{passed}", order[rank - 1] if rank <= len(order) else None


def _singled_out(now: Situation, index: int, named: Reference, looks: Looks, viewpoint: str, plan: ListedPlan) -> str:
    """From the instruction's words for an object to its cell and Yaw."""
    entry, look, alike = now.listed[index], looks[index], _alike(now, named)
    if now.is_original and named.relation and len(alike) > 1 and any(map(_has_moved, alike)):
        # This protocol's prompt has no starting places, so the earlier grasps must tell which one was meant.
        words = f": {_either(now, alike)}, {'moved' if _has_moved(entry) else 'unmoved'}"
    else:
        words, chosen = _comparison(now, named)
        if chosen and chosen.index != index:
            raise Unteachable
    # The colour is the one in the list, which may be a near one.
    color = look.color if named.color or (look.color == HIDDEN and not words) else None
    was = f" {_xy(entry.start)} now" if not now.is_original and entry.cell[:2] != entry.start[:2] else ""
    yaw = f" #{list(now.listed).index(index) + 1} yaw {look.yaw}" if look.yaw and index in plan.aligned else ""
    remark = f", {plan.remarks[index]}" if index in plan.remarks else ""
    return f"{said(replace(named, color=color), viewpoint)}{words}{was} {_xyz(entry)}{yaw}{remark}"


def _alike(now: Situation, named: Reference) -> list[ListedObject]:
    return [entry for entry in now.listed.values() if fits(named, now.scene.objects[entry.index])]


def _either(now: Situation, entries: Sequence[ListedObject]) -> str:
    return " or ".join(_xy(_start(now, entry)) for entry in entries)


def _has_moved(entry: ListedObject) -> bool:
    return math.dist(entry.cell, entry.start) > _MOVED


def _start(now: Situation, entry: ListedObject) -> Sequence[int]:
    """The cell that the instruction refers to, as far as the prompt gives it."""
    return entry.cell if now.is_original else entry.start


def _xy(cell: Sequence[int]) -> str:
    return f"{cell[0]},{cell[1]}"


def _xyz(entry: ListedObject) -> str:
    return ",".join(map(str, entry.cell))
