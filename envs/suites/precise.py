"""The precise suite: more look-alikes, relations between objects, colours that only the image shows, and yaw."""

import math
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import shapely

from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.layout import Assets, Rng, added, any_cells, any_yaw, scatter, scene_of
from tablehand.envs.scene.placement import listed_cell, pose_on
from tablehand.envs.scene.reference import ORDINALS, Reference
from tablehand.envs.scene.relations import RELATIONS, axis_of
from tablehand.envs.scene.shapes import ORIGINAL_PIECES, SHAPES
from tablehand.envs.suites.base import SuiteSpec
from tablehand.envs.tasks.stack import STACKING_SCALE

_RELATIONS = {
    "pick": ("rank", "nearest", "between", "on_top"),
    "stack": ("rank", "nearest", "between"),
    "sort": ("rank", "nearest", "between", "on_top"),
    "wipe": ("rank", "nearest", "between"),
}
_SORTERS = ("cube sorter", "prism sorter")
_SMALL = 0.75
# Only colours that nobody would call by another one's name.
_COLOURS = ("red", "green", "blue", "yellow", "purple", "gray", "black", "white")
_TRIES_ON_A_SIDE = 6
# Each relation has a margin, in cells, so that it has one reading.
_RANK_GAP, _NEARER, _ON_THE_LINE, _OFF_THE_LINE = 6, 7, 4, 9
_NEARER_RATIO = 1.3

Objects = list[SceneObject]
# A look-alike that a relation could name: its index among them, and how.
Choice = tuple[int, Reference]


def draw(suite: SuiteSpec, key: str, task: str, cycle: int) -> tuple[Scene, tuple[str, ...]]:
    turn = cycle + suite.tasks.index(task)
    rng, relation = Rng(f"{suite.name}/{key}"), _RELATIONS[task][turn % len(_RELATIONS[task])]
    others, alikes = _choose_objects(rng, suite.assets, task, relation)
    is_two_steps = task == "stack" and turn % 2 == 1
    while not (laid := _lay_out(rng, relation, others, alikes)):
        pass
    others, alikes, (chosen, which) = laid
    target, noun = len(others) + chosen, alikes[chosen].geometry.noun
    to, second = (*rng.shuffled(range(len(others))), 0)[:2]
    there = _by_color(others[to]) if others[1:] else Reference(others[to].geometry.noun)
    named, place = f"the {noun} that is {_in_words(which)}", f"the {there.look}"
    instruction = {
        "pick": f"Take {named}, and put it into {place}.",
        "stack": f"Take {named}, and stand it on {place}.",
        "sort": f"Take {named}, and turn it so that it drops through the hole of the shape sorter.",
        "wipe": f"Wipe {named}.",
    }[task]
    goals = [Goal((to, target), (there, which)) if task == "wipe" else Goal((target, to), (which, there))]
    if is_two_steps:
        instruction += f" Then stand the {others[second].description} on the {noun} that you moved."
        goals.append(Goal((second, target), (_by_color(others[second]), Reference("it"))))
    scene = scene_of(task, instruction, [*others, *alikes], *goals)
    return scene, (relation, *["two_steps"] * is_two_steps)


_ASSETS = Assets(ORIGINAL_PIECES, ("round area", "star area"), _COLOURS)
PRECISE = SuiteSpec("precise", tuple(_RELATIONS), _ASSETS, draw, has_directions=True)


def _by_color(item: SceneObject) -> Reference:
    return Reference(item.geometry.noun, item.color)


def _related(item: SceneObject, relation: str, *anchors: Reference, rank: int = 1) -> Reference:
    return Reference(item.geometry.noun, relation=relation, rank=rank, anchors=anchors)


def _in_words(which: Reference) -> str:
    if which.relation in RELATIONS:
        return f"{ORDINALS[which.rank - 1]} from the {which.relation}"
    if which.relation == "on":
        return f"on top of the {which.anchors[0].color} one"
    anchors = " and ".join(f"the {each.look}" for each in which.anchors)
    return f"{which.relation}{' from' * (which.relation == 'farthest')} {anchors}"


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
        return several(3, other_piece, STACKING_SCALE), several(count, piece, STACKING_SCALE)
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
        choices = [(2 + n, _related(each, "on", _by_color(each))) for n, each in enumerate((first, second))]
        return others, [first, second, *map(_stacked, alikes[2:], (first, second))], rng.choice(choices)
    placed = (_in_a_triangle if relation == "between" else scatter)(rng, [*others, *alikes])
    if not placed:
        return None
    others, alikes = placed[: len(others)], placed[len(others) :]
    if relation == "rank":
        choices = _by_rank(rng, alikes)
    elif relation == "between":
        choices = _between(rng, alikes, placed[:3])
    else:
        anchor = rng.choice(others)
        choices = _by_distance(alikes, anchor, _by_color(anchor) if others[1:] else Reference(anchor.geometry.noun))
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


def _by_rank(rng: Rng, alikes: Objects) -> list[Choice]:
    """The second and third from a side: never the first or the last, which a plain relation would name."""
    side = rng.choice(RELATIONS)
    values = [item.at[axis_of(side)] for item in alikes]
    if min(after - before for before, after in pairwise(sorted(values))) < _RANK_GAP:
        return []
    order = sorted(range(len(values)), key=values.__getitem__, reverse=side in ("right", "front"))
    return [(index, _related(alikes[index], side, rank=rank)) for rank, index in enumerate(order[1:-1], start=2)]


def _by_distance(alikes: Objects, anchor: SceneObject, name: Reference) -> list[Choice]:
    """The nearest and the farthest, both from centre to centre and from edge to edge."""
    centres = [math.dist(item.at, anchor.at) for item in alikes]
    edges = [100 * item.footprint.distance(anchor.footprint) for item in alikes]
    nearest, *middle, farthest = np.argsort(centres).tolist()
    pairs = [*((nearest, other) for other in middle), *((other, farthest) for other in middle)]
    distances = [(each[near], each[far]) for each in (centres, edges) for near, far in pairs]
    if all(far >= max(near + _NEARER, near * _NEARER_RATIO) for near, far in distances):
        return [(nearest, _related(alikes[0], "nearest", name)), (farthest, _related(alikes[0], "farthest", name))]
    return []


def _between(rng: Rng, alikes: Objects, ends: Objects) -> list[Choice]:
    """The look-alikes that stand between two of `ends`, which are named by their colours."""
    found = {}
    for first, second in rng.shuffled(combinations(ends, 2)):
        line = shapely.LineString([first.at, second.at])
        others = {n: shapely.Point(item.at) for n, item in enumerate(alikes) if item not in (first, second)}
        near = [n for n, point in others.items() if line.distance(point) < _OFF_THE_LINE]
        if len(near) == 1 and line.distance(point := others[near[0]]) <= _ON_THE_LINE:
            names = map(_by_color, rng.shuffled((first, second)))
            if 0.25 < line.project(point, normalized=True) < 0.75:
                found[near[0]] = _related(alikes[0], "between", *names)
    return list(found.items())
