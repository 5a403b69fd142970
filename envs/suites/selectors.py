"""Ways to single out one of several look-alikes by where it stands. Each has a margin, so it has one reading.

Each gives every choice that it could make in a layout.
"""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np
import shapely

from tablehand.envs.scene.data import SceneObject
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.relations import RELATIONS, axis_of

# The index among the look-alikes, and the words that follow the noun.
Choice = tuple[int, str]

_ORDINALS = ("second", "third")
# In cells.
_RANK_GAP, _NEARER, _ON_THE_LINE, _OFF_THE_LINE = 6, 7, 4, 9
_NEARER_RATIO = 1.3


def by_rank(rng: Rng, alikes: Sequence[SceneObject]) -> list[Choice]:
    """The second and third from a side: never the first or the last, which a plain relation would name."""
    side = rng.choice(RELATIONS)
    values = [item.at[axis_of(side)] for item in alikes]
    if min(after - before for before, after in pairwise(sorted(values))) < _RANK_GAP:
        return []
    order = sorted(range(len(values)), key=values.__getitem__, reverse=side in ("right", "front"))
    return [(index, f"that is {rank} from the {side}") for index, rank in zip(order[1:-1], _ORDINALS, strict=False)]


def by_distance(alikes: Sequence[SceneObject], anchor: SceneObject, name: str) -> list[Choice]:
    """The nearest and the farthest, both from centre to centre and from edge to edge."""
    centres = [math.dist(item.at, anchor.at) for item in alikes]
    edges = [100 * item.footprint.distance(anchor.footprint) for item in alikes]
    nearest, *middle, farthest = np.argsort(centres).tolist()
    pairs = [*((nearest, other) for other in middle), *((other, farthest) for other in middle)]
    if all(
        each[far] >= max(each[near] + _NEARER, each[near] * _NEARER_RATIO)
        for each in (centres, edges)
        for near, far in pairs
    ):
        return [(nearest, f"that is nearest the {name}"), (farthest, f"that is farthest from the {name}")]
    return []


def between(rng: Rng, alikes: Sequence[SceneObject], ends: Sequence[SceneObject]) -> list[Choice]:
    """The look-alikes that stand between two of `ends`, which are named by their colours."""
    found = {}
    for first, second in rng.shuffled(combinations(ends, 2)):
        line = shapely.LineString([first.at, second.at])
        others = {n: shapely.Point(item.at) for n, item in enumerate(alikes) if item not in (first, second)}
        near = [n for n, point in others.items() if line.distance(point) < _OFF_THE_LINE]
        if len(near) == 1 and line.distance(point := others[near[0]]) <= _ON_THE_LINE:
            names = (f"the {end.color} {noun(end)}" for end in rng.shuffled((first, second)))
            if 0.25 < line.project(point, normalized=True) < 0.75:
                found[near[0]] = f"that is between {' and '.join(names)}"
    return list(found.items())


def noun(item: SceneObject) -> str:
    return "area" if item.geometry.kind == "area" else item.geometry.label
