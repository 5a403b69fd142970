"""A reply of the same four fields in half the tokens, laid out so that a small model can learn it.

It first copies the object list under SIP's names, whatever the prompt called the objects. All that follows is then the
same under every prompt, and each step is a lookup or a single comparison.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from tablehand.envs.expert.short_plan import short_plan
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.grid import Cell
from tablehand.envs.scene.relations import axis_of, word_for, worded_for
from tablehand.envs.suites.wordings import noun_of, relation_to_twin
from tablehand.envs.tabletop import ListedObject, Tabletop
from tablehand.prompts.names import Names, by_kind

_ENDINGS = {"container": "drop in", "sorter": "drop in", "piece": "stack on", "area": "wipe"}


def brief_reply(table: Tabletop, viewpoint: str, reflection: str = "") -> str:
    """The expert's brief reply in a spatial episode. `reflection` says what went wrong on the turn before."""
    scene, objects = table.scene, table.listed_objects()
    (goal,), names = scene.goals, brief_names(objects)
    now = {entry.index: placed(names[entry.index], entry.cell) for entry in objects}
    # The instruction refers to the start.
    seen = [now[entry.index] + (f" was {_xy(entry.start)}" if table.world.steps else "") for entry in objects]
    comparisons = [comparison(scene, objects, index, viewpoint) for index in (goal.move, goal.to)]
    reasoning = [reflection, restatement(scene, viewpoint), *comparisons]
    return json.dumps(
        {
            "visual_state_description": "; ".join(seen),
            "reasoning_and_reflection": " ".join(filter(None, reasoning)),
            "language_plan": f"Grasp {now[goal.move]}; {_ENDINGS[scene.objects[goal.to].geometry.kind]} {now[goal.to]}",
            "executable_plan": [step.action for step in short_plan(table, goal)],
        },
        separators=(",", ":"),
    )


def brief_kind(label: str) -> str:
    """An object's label without an area's outline, which no instruction names."""
    return "area" if label.endswith(" area") else label


def brief_names(objects: Sequence[ListedObject]) -> Names:
    return by_kind([replace(entry, label=brief_kind(entry.label)) for entry in objects])


def placed(name: str, cell: Cell) -> str:
    return f"{name} {_xy(cell)}"


def restatement(scene: Scene, viewpoint: str) -> str:
    """The instruction in fixed words, however it was worded."""
    (goal,) = scene.goals
    move, to = (" ".join(filter(None, [relation_to_twin(scene, i), noun_of(scene, i)])) for i in (goal.move, goal.to))
    return worded_for(f"Move {move} to {to}.", viewpoint)


def comparison(scene: Scene, objects: Sequence[ListedObject], index: int, viewpoint: str) -> str:
    """Which twin is the front or the rear one. Empty for left and right, which follow from the list's order."""
    relation, label = relation_to_twin(scene, index), scene.objects[index].geometry.label
    if relation is None or axis_of(relation) == 1:
        return ""
    first, second = (entry for entry in objects if entry.label == label)
    chosen, ordinal = (first, "first") if first.index == index else (second, "second")
    size = "larger" if relation == "front" else "smaller"
    rule = f"The {word_for(relation, viewpoint)} {brief_kind(label)} has {size} X"
    return f"{rule}: {first.start[0]} or {second.start[0]}, so {chosen.start[0]}, {ordinal}."


def _xy(cell: Cell) -> str:
    return f"{cell[0]},{cell[1]}"
