"""Ways to single out one of several look-alikes by where it stands. Each has a margin, so it has one reading."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import shapely

from tablehand.envs.layout import Dice
from tablehand.envs.relations import RELATIONS, axis_of
from tablehand.envs.scene import SceneObject

# The index among the look-alikes, and the words that follow the noun.
Choice = tuple[int, str]

_ORDINALS = ("second", "third")
# In cells.
_RANK_GAP, _NEARER, _ON_THE_LINE, _OFF_THE_LINE = 6, 7, 4, 9
_NEARER_RATIO = 1.3


def by_rank(dice: Dice, alikes: Sequence[SceneObject]) -> Choice | None:
    """Never the first or the last, which a plain relation would name."""
    side, rank = dice.choice(RELATIONS), dice.choice(range(1, len(alikes) - 1))
    values = [item.at[axis_of(side)] for item in alikes]
    if min(after - before for before, after in pairwise(sorted(values))) < _RANK_GAP:
        return None
    order = sorted(range(len(values)), key=values.__getitem__, reverse=side in ("right", "front"))
    return order[rank], f"that is {_ORDINALS[rank - 1]} from the {side}"


def nearest(alikes: Sequence[SceneObject], anchor: SceneObject, name: str) -> Choice | None:
    """Both from centre to centre and from edge to edge."""
    centres = [math.dist(item.at, anchor.at) for item in alikes]
    edges = [100 * item.footprint.distance(anchor.footprint) for item in alikes]
    best = int(np.argmin(centres))
    is_clear = all(
        each[other] >= max(each[best] + _NEARER, each[best] * _NEARER_RATIO)
        for each in (centres, edges)
        for other in range(len(alikes))
        if other != best
    )
    return (best, f"that is nearest the {name}") if is_clear else None


def between(dice: Dice, alikes: Sequence[SceneObject], ends: Sequence[SceneObject]) -> Choice | None:
    """Between two of `ends`, which are named by their colours."""
    for first, second in dice.shuffled(combinations(ends, 2)):
        line = shapely.LineString([first.at, second.at])
        others = {n: shapely.Point(item.at) for n, item in enumerate(alikes) if item not in (first, second)}
        near = [n for n, point in others.items() if line.distance(point) < _OFF_THE_LINE]
        if len(near) == 1 and line.distance(point := others[near[0]]) <= _ON_THE_LINE:
            names = (f"the {end.color} {noun(end)}" for end in dice.shuffled((first, second)))
            if 0.25 < line.project(point, normalized=True) < 0.75:
                return near[0], f"that is between {' and '.join(names)}"
    return None


def noun(item: SceneObject) -> str:
    return "area" if item.geometry.kind == "area" else item.geometry.label
