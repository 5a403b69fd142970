"""The two sets of rules, and the wrong placement that sets them apart."""

from collections.abc import Iterator
from typing import NamedTuple

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.sim.world import World
from tablehand.envs.tasks.base import is_within
from tablehand.envs.tasks.wipe import WIPED

# Under the first, a wrong placement loses the episode. Under the second, it can be undone.
RULES = ("strict", "original")


class WrongPlacement(NamedTuple):
    """After the action `step`, from 1, the object `move` was in or on `to`, or had wiped it."""

    step: int
    move: int
    to: int


def placements(world: World, scene: Scene) -> set[Goal]:
    """Each object that rests in or on a destination, and each area that is half wiped, whether asked for or not."""
    movable = [index for index, item in enumerate(scene.objects) if item.geometry.movable]
    sponges = [goal.move for goal in scene.goals if scene.objects[goal.move].geometry.kind == "sponge"]
    areas = [index for index, item in enumerate(scene.objects) if item.geometry.kind == "area"]
    wiped = {Goal(sponge, area) for sponge in sponges for area in areas if world.swept_share(area) >= WIPED}
    return wiped | {Goal(move, to) for move in movable if world.lies_free(move) for to in _under(world, scene, move)}


def wrong_placement(world: World, scene: Scene, at_start: set[Goal]) -> WrongPlacement | None:
    """What stood so from the start is no placement. Nor is it wrong to touch a neighbour of the right destination."""
    made, allowed = placements(world, scene), {*scene.goals, *at_start}
    in_place = {each.move for each in made & allowed}
    for move, to in sorted((each.move, each.to) for each in made - allowed):
        is_area = scene.objects[to].geometry.kind == "area"
        if all(goal.to != to for goal in scene.goals) if is_area else move not in in_place:
            return WrongPlacement(world.steps, move, to)
    return None


def _under(world: World, scene: Scene, move: int) -> Iterator[int]:
    """A box is always a destination, and a piece is one where the scene asks for a stack."""
    is_stacking = any(scene.objects[goal.to].geometry.kind == "piece" for goal in scene.goals)
    supports, centre = world.supports(move), world.pose(move)[:3]
    for index, item in enumerate(scene.objects):
        # What leans with an edge on the table has not been placed.
        is_on = index in supports and None not in supports
        if item.geometry.kind in ("container", "sorter"):
            yield from [index] * (is_on or is_within(centre, item, world.pose(index)))
        elif item.geometry.kind == "piece" and is_stacking and is_on:
            yield index
