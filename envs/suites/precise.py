"""The precise suite: more look-alikes, relations between objects, colours that only the image shows, and yaw."""

from dataclasses import replace
from itertools import combinations

from tablehand.envs.scene.data import Scene, SceneObject
from tablehand.envs.scene.layout import Assets, Rng, added, any_cells, any_yaw, scatter, scene_of
from tablehand.envs.scene.placement import listed_cell, pose_on
from tablehand.envs.scene.shapes import ORIGINAL_PIECES, SHAPES
from tablehand.envs.suites import selectors
from tablehand.envs.suites.base import SuiteSpec
from tablehand.envs.suites.selectors import Choice, noun

_RELATIONS = {
    "pick": ("rank", "nearest", "between", "on_top"),
    "stack": ("rank", "nearest", "between"),
    "sort": ("rank", "nearest", "between", "on_top"),
    "wipe": ("rank", "nearest", "between"),
}
_SORTERS = ("cube sorter", "prism sorter")
_SMALL, _STACKING_SCALE = 0.75, 1.25
# Only colours that nobody would call by another one's name.
_COLOURS = ("red", "green", "blue", "yellow", "purple", "gray", "black", "white")
_TRIES_ON_A_SIDE = 6
Objects = list[SceneObject]


def draw(suite: SuiteSpec, key: str, task: str, cycle: int) -> tuple[Scene, tuple[str, ...]]:
    turn = cycle + suite.tasks.index(task)
    rng, relation = Rng(f"{suite.name}/{key}"), _RELATIONS[task][turn % len(_RELATIONS[task])]
    others, alikes = _choose_objects(rng, suite.assets, task, relation)
    is_two_steps = task == "stack" and turn % 2 == 1
    while not (laid := _lay_out(rng, relation, others, alikes)):
        pass
    others, alikes, (chosen, which) = laid
    target, named = len(others) + chosen, f"the {noun(alikes[chosen])} {which}"
    to, second = (*rng.shuffled(range(len(others))), 0)[:2]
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


_ASSETS = Assets(ORIGINAL_PIECES, ("round area", "star area"), _COLOURS)
PRECISE = SuiteSpec("precise", tuple(_RELATIONS), _ASSETS, draw, has_directions=True)


def _choose_objects(rng: Rng, assets: Assets, task: str, relation: str) -> tuple[Objects, Objects]:
    """The other objects, and the look-alikes. Each has a colour of its own."""
    colours = rng.shuffled(colour for colour in assets.colors if (task, colour) != ("wipe", "yellow"))

    def several(count: int, shape: str, scale: float = 1.0) -> Objects:
        return [SceneObject(shape, colours.pop(), (), any_yaw(rng), scale) for _ in range(count)]

    piece, other_piece, *_ = rng.shuffled(assets.pieces)
    # Of three, only one is neither first nor last.
    count = rng.choice((3, 4)) if relation == "nearest" else 4
    if task == "pick":
        return several(3, "container", _SMALL), several(count, piece)
    if task == "stack":
        return several(3, other_piece, _STACKING_SCALE), several(count, piece, _STACKING_SCALE)
    if task == "sort":
        sorter = SHAPES[rng.choice(_SORTERS)]
        return several(1, sorter.name), several(count, str(sorter.key))
    sponge = SceneObject("sponge", "yellow", (), any_yaw(rng))
    return [sponge], several(count, rng.choice(assets.areas), _SMALL)


def _lay_out(rng: Rng, relation: str, others: Objects, alikes: Objects) -> tuple[Objects, Objects, Choice] | None:
    """Places and a target. None unless the relation could name two look-alikes, so that no place gives it away."""
    if relation == "on_top":
        headroom = [0.0] * len(others) + [item.height for item in alikes[2:]]
        *others, first, second = scatter(rng, [*others, *alikes[:2]], headroom)
        choices = [(2 + n, f"that is on top of the {each.color} one") for n, each in enumerate((first, second))]
        return others, [first, second, *map(_stacked, alikes[2:], (first, second))], rng.choice(choices)
    placed = (_in_a_triangle if relation == "between" else scatter)(rng, [*others, *alikes])
    if not placed:
        return None
    others, alikes = placed[: len(others)], placed[len(others) :]
    if relation == "rank":
        choices = selectors.by_rank(rng, alikes)
    elif relation == "between":
        choices = selectors.between(rng, alikes, placed[:3])
    else:
        anchor = rng.choice(others)
        choices = selectors.by_distance(
            alikes, anchor, f"{anchor.color} {noun(anchor)}" if others[1:] else noun(anchor)
        )
    return (others, alikes, rng.choice(choices)) if len(choices) > 1 else None


def _in_a_triangle(rng: Rng, items: Objects) -> Objects | None:
    """A layout with the first three items at the corners, and the next two on two of the sides."""
    corners = scatter(rng, items[:3])
    sides = rng.shuffled(combinations(corners, 2))
    placed: Objects | None = corners
    for item, (start, end) in zip(items[3:5], sides, strict=False):
        shares = [rng.uniform(0.3, 0.7) for _ in range(_TRIES_ON_A_SIDE)]
        cells = [tuple(round(a + share * (b - a)) for a, b in zip(start.at, end.at, strict=True)) for share in shares]
        placed = placed and added(placed, item, cells)
    for item in items[5:]:
        placed = placed and added(placed, item, any_cells(rng))
    return placed


def _stacked(item: SceneObject, lower: SceneObject) -> SceneObject:
    """The item standing square on the lower one, so that the fingers pass both."""
    above = replace(item, at=lower.at, yaw=lower.yaw)
    return replace(above, at=listed_cell(above, pose_on(above, pose_on(lower)[2] + lower.height / 2)))
