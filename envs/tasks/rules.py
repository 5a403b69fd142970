"""The two sets of rules, and the wrong placement that sets them apart."""

from dataclasses import dataclass

from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.sim.state import TableState
from tablehand.envs.tasks.base import lies_within
from tablehand.envs.tasks.wipe import WIPED

# Under the first, a wrong placement loses the episode. Under the second, it can be undone.
RULES = ("strict", "original")
# Raise it with any change that can give the same actions another verdict, and the runs' FORMAT_VERSION with it.
JUDGE_VERSION = 2


@dataclass(frozen=True)
class WrongPlacement:
    """A mistake: after the action `step`, from 1, the object `move` was in or on `to`, or had wiped it."""

    step: int
    move: int
    to: int


def placements(state: TableState, scene: Scene) -> set[Goal]:
    """Each object that rests in or on a destination, and each area that is half wiped, whether asked for or not."""
    sponges = [goal.move for goal in scene.goals if goal.move in scene.indexes_of("sponge")]
    wiped = [area for area in scene.indexes_of("area") if state.swept_share(area) >= WIPED]
    resting = [index for index, item in enumerate(scene.objects) if item.geometry.movable and state.lies_free(index)]
    placed = {Goal(move, to) for move in resting for to in _destinations_under(state, scene, move)}
    return placed | {Goal(sponge, area) for sponge in sponges for area in wiped}


def wrong_placement(state: TableState, scene: Scene, at_start: set[Goal]) -> WrongPlacement | None:
    """The first placement that no goal asks for, and that was not there from the start."""
    made, allowed = placements(state, scene), {*scene.goals, *at_start}
    areas, extra = set(scene.indexes_of("area")), [(each.move, each.to) for each in made - allowed]
    # An object that is in its right place may also touch a neighbour.
    in_place = {each.move for each in made & allowed}
    wrong = [(move, to) for move, to in extra if to not in areas and move not in in_place]
    # Any sponge may wipe an area that a goal names.
    wrong += [(move, to) for move, to in extra if to in areas - {goal.to for goal in scene.goals}]
    return WrongPlacement(state.frame.step, *min(wrong)) if wrong else None


def _destinations_under(state: TableState, scene: Scene, move: int) -> set[int]:
    """What an object lies in or on. A box always counts, and a piece does where the scene asks for a stack."""
    boxes, pieces = scene.indexes_of("container", "sorter"), scene.indexes_of("piece")
    destinations = boxes + pieces if any(goal.to in pieces for goal in scene.goals) else boxes
    supports, item, pose = state.supports(move), scene.objects[move], state.pose(move)
    # What leans with an edge on the table has not been placed.
    below = {index for index in destinations if index in supports and None not in supports}
    return below | {box for box in boxes if lies_within(item, pose, scene.objects[box], state.pose(box))}
