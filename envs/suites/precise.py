"""The precise suite: more look-alikes, relations between objects, colours that only the image shows, and yaw."""

from collections.abc import Sequence
from dataclasses import replace

from tablehand.envs.layout import Dice, any_yaw, scatter, scene_of
from tablehand.envs.placement import listed_cell, pose_on
from tablehand.envs.scene import Scene, SceneObject
from tablehand.envs.shapes import PIECES, SHAPES
from tablehand.envs.suites import phrases, selectors
from tablehand.envs.suites.selectors import Choice, noun

_RELATIONS = {
    "pick": ("rank", "nearest", "between", "on_top"),
    "stack": ("rank", "nearest", "between"),
    "sort": ("rank", "nearest", "between", "on_top"),
    "wipe": ("rank", "nearest", "between"),
}
_KEYED = [shape for shape in SHAPES.values() if shape.key]
_SMALL, _STACKING_SCALE = 0.75, 1.25


def draw(key: str, task: str, turn: int) -> tuple[Scene, tuple[str, ...]]:
    dice, relation = Dice(f"precise/{key}"), _RELATIONS[task][turn % len(_RELATIONS[task])]
    others, alikes = _cast(dice, task, relation)
    is_two_steps = task == "stack" and turn % 2 == 1
    while not (laid := _lay_out(dice, relation, others, alikes)):
        pass
    others, alikes, (chosen, which) = laid
    target, named = len(others) + chosen, f"the {noun(alikes[chosen])} {which}"
    to, second = (*dice.shuffled(range(len(others))), 0)[:2]
    place, goals = f"the {others[to].color} {noun(others[to])}", [(target, to)]
    instruction = {
        "pick": f"Take {named}, and put it into {place}.",
        "stack": f"Take {named}, and stand it on {place}.",
        "sort": f"Take {named}, and turn it so that it drops through the hole of the shape sorter.",
        "wipe": f"Wipe {named}.",
    }[task]
    if is_two_steps:
        instruction += f" Then stand the {others[second].color} {noun(others[second])} on the {noun(alikes[chosen])}"
        instruction += " that you moved."
        goals.append((second, target))
    scene = scene_of(task, instruction, [*others, *alikes], *([(to, target)] if task == "wipe" else goals))
    return scene, (relation, *["two_steps"] * is_two_steps)


def _cast(dice: Dice, task: str, relation: str) -> tuple[list[SceneObject], list[SceneObject]]:
    """The other objects, and the look-alikes. Each has a colour of its own."""
    colours = dice.shuffled(colour for colour in phrases.COLOURS if (task, colour) != ("wipe", "yellow"))

    def several(count: int, shape: str, scale: float = 1.0) -> list[SceneObject]:
        return [SceneObject(shape, colours.pop(), (), any_yaw(dice), scale) for _ in range(count)]

    piece, other_piece, *_ = dice.shuffled(PIECES)
    # Between two of three there is no choice to make.
    count = 4 if relation in ("between", "on_top") else dice.choice((3, 4))
    if task == "pick":
        return several(3, "container", _SMALL), several(count, piece)
    if task == "stack":
        return several(3, other_piece, _STACKING_SCALE), several(count, piece, _STACKING_SCALE)
    if task == "sort":
        sorter = dice.choice(_KEYED)
        return several(1, sorter.name), several(count, str(sorter.key))
    sponge = SceneObject("sponge", "yellow", (), any_yaw(dice))
    return [sponge], several(count, dice.choice(("round area", "star area")), _SMALL)


def _lay_out(
    dice: Dice, relation: str, others: Sequence[SceneObject], alikes: Sequence[SceneObject]
) -> tuple[list[SceneObject], list[SceneObject], Choice] | None:
    """None if the relation singles out nothing in this layout."""
    standing = alikes[:2] if relation == "on_top" else alikes
    loads = [0.0] * len(others) + [item.height for item in alikes[len(standing) :]]
    placed = scatter(dice, [*others, *standing], loads)
    others, standing = placed[: len(others)], placed[len(others) :]
    choice: Choice | None
    if relation == "on_top":
        lower = dice.choice((0, 1))
        choice = 2 + lower, f"that is on top of the {standing[lower].color} one"
        standing += map(_stacked, alikes[2:], list(standing))
    elif relation == "rank":
        choice = selectors.by_rank(dice, standing)
    elif relation == "between":
        choice = selectors.between(dice, standing, others if len(others) > 1 else standing)
    else:
        anchor = dice.choice(others)
        choice = selectors.nearest(standing, anchor, f"{anchor.color} {noun(anchor)}" if others[1:] else noun(anchor))
    return choice and (others, standing, choice)


def _stacked(item: SceneObject, lower: SceneObject) -> SceneObject:
    """Square on the lower one, so that the fingers pass both."""
    above = replace(item, at=lower.at, yaw=lower.yaw)
    return replace(above, at=listed_cell(above, pose_on(above, pose_on(lower)[2] + lower.height / 2)))
