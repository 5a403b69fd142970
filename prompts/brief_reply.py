"""A reply of the same four fields in half the tokens, laid out so that a small model can learn it.

It first lists what each object is, whatever the prompt called it. All that follows is then the same under every prompt,
and each step is a lookup or a single comparison.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from tablehand.envs.expert import planner
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.naming import fits, look_of, lying_of, references_of
from tablehand.envs.scene.reference import ORDINALS, Reference
from tablehand.envs.scene.relations import DISTANCES, RELATIONS, axis_of, word_for
from tablehand.envs.tabletop import ListedObject, Tabletop
from tablehand.envs.tasks import task_for
from tablehand.prompts.demonstration import reply_fields


def brief_reply(
    table: Tabletop, viewpoint: str, prompt: str, reflection: str = "", colors: Mapping[int, str] | None = None
) -> str:
    """The reply for the next goal. `reflection` says what went wrong, and the prompt misnames `colors`."""
    scene, objects, colors = table.scene, table.listed_objects(), colors or {}
    entries = {entry.index: entry for entry in objects}
    reasoning, in_words, steps = [reflection, restatement(scene, viewpoint)], "", []

    def placed(index: int, named: Reference) -> str:
        item = scene.objects[index]
        # The grasp depends on how the sponge lies, so that is said right before it.
        lying = lying_of(item) if item.geometry.kind == "sponge" and prompt == "op_closeups" else named.lying
        look = Reference(item.geometry.noun, named.color and colors.get(index, item.color), lying)
        return f"{look.look} {_place(entries[index])}"

    if goal := planner.next_goal(table):
        by_role = {}
        for role, index, named in zip(goal.roles, goal.objects, references_of(scene, goal), strict=True):
            reasoning.append(comparison(scene, objects, index, named, viewpoint))
            by_role[role] = placed(index, named)
        in_words, steps = task_for(scene, goal).brief_summary.format(**by_role), planner.brief_plan(table, goal)
    fields = reply_fields(description(scene, objects, prompt, colors), reasoning, in_words, steps)
    return json.dumps(fields, separators=(",", ":"))


def needs_look(scene: Scene) -> bool:
    """Whether the instruction names a colour, or how an area lies."""
    named = [each for goal in scene.goals for one in references_of(scene, goal) for each in (one, *one.anchors)]
    return any(each.color or each.lying for each in named)


def description(scene: Scene, objects: Sequence[ListedObject], prompt: str, colors: Mapping[int, str]) -> str:
    """Each object's look and place. Where only the image tells what it is, the place also comes first."""
    entries = []
    for number, entry in enumerate(objects, start=1):
        look = look_of(scene.objects[entry.index])
        look = replace(look, color=colors.get(entry.index, look.color))
        where = "" if prompt in ("sip", "op_closeups") else f"at {','.join(map(str, entry.start))} "
        what = look.look if prompt == "op_closeups" or needs_look(scene) else look.noun
        entries.append(f"{number} {where}{what} {_place(entry)}")
    return "; ".join(entries)


def restatement(scene: Scene, viewpoint: str) -> str:
    """The instruction in fixed words, however it was worded."""
    sentences = []
    for goal in scene.goals:
        words = (said(named, viewpoint) for named in references_of(scene, goal))
        sentences.append(task_for(scene, goal).restatement.format(**dict(zip(goal.roles, words, strict=True))))
    return " ".join(sentences)


def said(named: Reference, viewpoint: str) -> str:
    if named.anchors:
        return f"{named.look} {named.relation} {' and '.join(each.look for each in named.anchors)}"
    rank = ORDINALS[named.rank - 1] if named.rank > 1 else ""
    return " ".join(filter(None, (rank, named.relation and word_for(named.relation, viewpoint), named.look)))


def comparison(scene: Scene, objects: Sequence[ListedObject], index: int, named: Reference, viewpoint: str) -> str:
    """How a relation picks the object from those of its look, by where they started. Empty if there is no relation."""
    if not named.relation:
        return ""
    alike = [entry for entry in objects if fits(named, scene.objects[entry.index])]
    start = f"Of {named.look} {' or '.join(map(_start, alike))},"
    if (direction := DISTANCES.get(named.relation, named.relation)) not in RELATIONS:
        anchors = (next(each for each in objects if fits(one, scene.objects[each.index])) for one in named.anchors)
        others = " and ".join(f"{one.look} {_start(each)}" for one, each in zip(named.anchors, anchors, strict=True))
        return f"{start} {named.relation} {others}: {next(_start(each) for each in alike if each.index == index)}."
    axis, is_larger = axis_of(direction), direction in ("right", "front")
    # The list is in the order of Y.
    rule = (("smaller X", "larger X"), ("first", "last"))[axis][is_larger]
    order = sorted(alike, key=lambda entry: entry.start[axis], reverse=is_larger)[: named.rank]
    return f"{start} {word_for(named.relation, viewpoint)} is {rule}: {' then '.join(map(_start, order))}."


def _start(entry: ListedObject) -> str:
    return f"{entry.start[0]},{entry.start[1]}"


def _place(entry: ListedObject) -> str:
    """The instruction refers to the start."""
    return _start(entry) + (f" now {entry.cell[0]},{entry.cell[1]}" if entry.cell[:2] != entry.start[:2] else "")
