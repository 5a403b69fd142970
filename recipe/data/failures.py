"""Plans that go wrong on purpose, so that a demonstration can show how to go on."""

import math
from collections.abc import Sequence

from tablehand.envs.expert import planner
from tablehand.envs.scene.layout import Rng
from tablehand.envs.sim.action import OPEN, Action, ActionResult
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks.common.steps import Step

# Of a plan with a grasp. Any other plan goes "astray".
FAILURES = ("missed_grasp", "drop", "wrong_object")
_MISS_CELLS = 7


def failed_plan(steps: Sequence[Step], table: Tabletop, rng: Rng, rules: str) -> tuple[str, list[Action]]:
    """A way to fail, and the actions of `steps`, which would have met a goal, changed so that they fail in it."""
    actions, grasp = [step.action for step in steps], _grasp_of(steps)
    if grasp is None:
        end = actions[-1]
        x, y = _beside(end, rng.uniform(0, 2 * math.pi), 2 * _MISS_CELLS)
        return "astray", [*actions[:-1], end._replace(x=x, y=y)]
    # All up to the grasp, and the lift that follows it.
    lifted = steps.index(grasp) + 2
    taking, onward = actions[:lifted], actions[lifted:]
    failure, start, direction = rng.choice(FAILURES), taking[-1], rng.uniform(0, 2 * math.pi)
    if failure == "drop":
        share = rng.uniform(0.2, 0.7)
        x, y = (round(a + share * (b - a)) for a, b in zip(start[:2], onward[0][:2], strict=True))
        return failure, [*taking, onward[0]._replace(x=x, y=y, z=max(start.z, onward[0].z), gripper=OPEN)]
    if failure == "wrong_object":
        x, y, _ = rng.choice([entry.cell for entry in table.listed_objects() if entry.index != grasp.subject])
        if rules == "strict":
            # To deliver it would end the episode, so it is put back.
            onward = [grasp.action._replace(x=x, y=y, gripper=OPEN)]
    else:
        x, y = _beside(start, direction, _MISS_CELLS)
    return failure, [*(action._replace(x=x, y=y) for action in taking), *onward]


def reflection(results: Sequence[ActionResult], table: Tabletop) -> str:
    """What a reply says of a plan that went wrong. Empty if there was none."""
    goal = planner.next_goal(table)
    if not results or not goal:
        return ""
    held = {result.holding for result in results} - {None}
    if held:
        return "That was the wrong one." if held.isdisjoint(goal.objects[:1]) else "It landed elsewhere."
    return "The grasp missed." if _grasp_of(planner.plan(table, goal)) else "That went astray."


def _grasp_of(steps: Sequence[Step]) -> Step | None:
    return next((step for step in steps if step.verb == "grasp"), None)


def _beside(action: Action, direction: float, cells: int) -> tuple[int, int]:
    """The X and Y that lie so many cells from an action's, within the grid."""
    x, y = action.x + round(cells * math.cos(direction)), action.y + round(cells * math.sin(direction))
    return min(max(x, 0), 100), min(max(y, 0), 100)
