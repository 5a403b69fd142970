"""Random layouts in which every object is apart, in view and in reach."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from tablehand.envs.scene.camera import FRONT
from tablehand.envs.scene.colors import are_alike
from tablehand.envs.scene.data import Goal, Scene, SceneObject
from tablehand.envs.scene.grid import ROBOT_BASE, TABLE_MAX, is_in_reach
from tablehand.envs.scene.placement import pose_on, world_hull
from tablehand.envs.scene.relations import choose, is_clear

T = TypeVar("T")
Cells = Iterable[tuple[float, ...]]

X_CELLS, Y_CELLS = range(27, 79), range(12, 87)
# The hand must also get to the sides of an object.
_REACH_MARGINS = (0.02, 0.05)
_MIN_GAP = 0.03
# Open fingers, at any yaw, stay within this distance of the point between them.
_FINGER_RADIUS = 0.07
# Beside the sorter there must also be room for the hand, and for the wrist, which trails toward the base.
_HAND_RADIUS, _WRIST_LENGTH = 0.125, 0.13
_VIEW_MARGIN_PIXELS, _GAP_PIXELS = 6, 5
_TRIES_PER_GROUP = 30


class Rng:
    """A random generator that is the same in every Python version, as it rests on `random()` alone."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random

    def choice(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self._random()

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self._random())


@dataclass(frozen=True)
class Assets:
    """The names of the shapes and colours that a suite draws from."""

    pieces: tuple[str, ...]
    areas: tuple[str, ...]
    colors: tuple[str, ...]


@dataclass(frozen=True)
class Group:
    """One object or, with a relation, two like ones that the relation tells apart. `like` lends them its mesh."""

    shape: str
    relation: str | None = None
    scale: float = 1.0
    max_yaw: int = 180
    color: str | None = None
    like: SceneObject | None = None


def draw_scene(rng: Rng, assets: Assets, task: str, instruction: str, move: Group, to: Group) -> Scene:
    """Lay out two groups. The goal is to take the named object of one to the named object of the other."""
    movers: list[_Spot] = []
    while not movers:
        destinations = _draw_group(rng, assets, to, [])
        movers = _draw_group(rng, assets, move, destinations) if destinations else []
    objects = [spot.item for spot in movers + destinations]
    goal = Goal((_named(move, movers), len(movers) + _named(to, destinations)))
    return scene_of(task, instruction, objects, goal)


def scatter(rng: Rng, items: Sequence[SceneObject], headroom: Sequence[float] = ()) -> list[SceneObject]:
    """The items at random places, with their own yaws. `headroom` keeps metres in view above the first."""
    spots: list[_Spot] = []
    while len(spots) < len(items):
        item, above = items[len(spots)], (*headroom, *[0.0] * len(items))[len(spots)]
        spot = _first_free(spots, item, any_cells(rng), above)
        spots = [*spots, spot] if spot else []
    return [spot.item for spot in spots]


def added(placed: Sequence[SceneObject], item: SceneObject, cells: Cells) -> list[SceneObject] | None:
    """The placed objects and one more, on the first of the cells that has room for it. None if none has."""
    spot = _first_free(list(map(_Spot, placed)), item, filter(_is_in_reach, cells))
    return [*placed, spot.item] if spot else None


def any_cells(rng: Rng) -> Iterator[tuple[int, int]]:
    return (_draw_cells(rng, None)[0] for _ in range(_TRIES_PER_GROUP))


def any_yaw(rng: Rng, limit: int = 180) -> int:
    return rng.choice(range(-limit, limit))


def distinct_colors(rng: Rng, colors: Sequence[str], count: int) -> list[str]:
    """Random colours, of which no two might be called by one name."""
    chosen: list[str] = []
    while len(chosen) < count:
        left = [each for each in colors if not any(are_alike(each, other) for other in chosen)]
        chosen = [*chosen, rng.choice(left)] if left else []
    return chosen


def scene_of(task: str, instruction: str, objects: Sequence[SceneObject], *goals: Goal) -> Scene:
    """A scene with its objects sorted, which hides the order they were drawn in. `goals` index into `objects`."""
    order = sorted(range(len(objects)), key=lambda index: objects[index].at[1:])
    new_indexes = {old: new for new, old in enumerate(order)}
    sorted_goals = tuple(goal.renumbered(new_indexes) for goal in goals)
    return Scene(task, instruction, tuple(objects[index] for index in order), sorted_goals)


@dataclass(frozen=True)
class _Spot:
    """An object at a place that is being tried."""

    item: SceneObject
    headroom: float = 0.0

    @cached_property
    def silhouette(self) -> BaseGeometry:
        hull = world_hull(self.item, pose_on(self.item))
        return shapely.LineString(FRONT.project([*hull, *np.add(hull, (0, 0, self.headroom))])).convex_hull

    def is_usable(self) -> bool:
        left, top, right, bottom = shapely.bounds(self.silhouette)
        in_view = min(left, top, FRONT.width - right, FRONT.height - bottom) >= _VIEW_MARGIN_PIXELS
        return bool(in_view) and np.abs(self.item.footprint.bounds[1::2]).max() < TABLE_MAX[1] - 0.01

    def is_apart_from(self, other: "_Spot") -> bool:
        return (
            self.item.at[1] != other.item.at[1]
            and self.item.footprint.distance(other.item.footprint) >= _MIN_GAP
            and self.silhouette.distance(other.silhouette) >= _GAP_PIXELS
            and self._can_be_grasped_beside(other)
            and other._can_be_grasped_beside(self)
        )

    def _can_be_grasped_beside(self, other: "_Spot") -> bool:
        if not self.item.geometry.movable or other.item.geometry.is_flat:
            return True
        centre = self.item.xy
        if other.item.geometry.kind != "sorter":
            return other.item.footprint.distance(shapely.Point(centre)) >= _FINGER_RADIUS
        to_base = ROBOT_BASE[:2] - centre
        wrist = centre + to_base * _WRIST_LENGTH / np.linalg.norm(to_base)
        return other.item.footprint.distance(shapely.LineString([centre, wrist])) >= _HAND_RADIUS


def _first_free(spots: Sequence[_Spot], item: SceneObject, cells: Cells, headroom: float = 0.0) -> _Spot | None:
    tries = (_Spot(replace(item, at=cell), headroom) for cell in cells)
    return next((each for each in tries if each.is_usable() and all(map(each.is_apart_from, spots))), None)


def _is_in_reach(cell: Sequence[float]) -> bool:
    return is_in_reach(cell, _REACH_MARGINS)


def _named(group: Group, spots: list[_Spot]) -> int:
    return 0 if group.relation is None else choose(group.relation, spots[0].item.at, spots[1].item.at)


def _draw_group(rng: Rng, assets: Assets, group: Group, placed: list[_Spot]) -> list[_Spot]:
    """A group's places, or none on failure. Twins are drawn and rejected together, so that one rule places both."""
    for _ in range(_TRIES_PER_GROUP):
        spots: list[_Spot] = []
        for cell in _draw_cells(rng, group.relation):
            taken = [spot.item.color for spot in placed + spots]
            color = group.color or rng.choice([color for color in assets.colors if color not in taken])
            yaw = any_yaw(rng, group.max_yaw)
            item = SceneObject(group.shape, color, cell, yaw, group.scale)
            spot = _Spot(replace(group.like, at=cell, yaw=yaw) if group.like else item)
            if not (spot.is_usable() and all(spot.is_apart_from(other) for other in placed + spots)):
                break
            spots.append(spot)
        else:
            return spots
    return []


def _draw_cells(rng: Rng, relation: str | None) -> list[tuple[int, int]]:
    while True:
        cells = [(rng.choice(X_CELLS), rng.choice(Y_CELLS)) for _ in range(1 if relation is None else 2)]
        if all(map(_is_in_reach, cells)) and (relation is None or is_clear(relation, *cells)):
            return cells
