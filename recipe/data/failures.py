"""Plans that go wrong on purpose, so that a demonstration can show how to go on."""

import math
from collections.abc import Sequence

from tablehand.envs.expert.planner import Step
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.layout import Rng
from tablehand.envs.sim.action import OPEN, Action, ActionResult
from tablehand.envs.tabletop import Tabletop

FAILURES = ("missed_grasp", "drop", "wrong_object")
_MISS_CELLS = 7


def failed_plan(failure: str, steps: Sequence[Step], table: Tabletop, goal: Goal, rng: Rng, rules: str) -> list[Action]:
    """The actions of `steps`, which would have met the goal, changed so that they fail in this way."""
    taking = [step.action for step in steps if step.verb in ("approach", "grasp", "lift")]
    onward = [step.action for step in steps[len(taking) :]]
    start, direction = taking[-1], rng.uniform(0, 2 * math.pi)
    if failure == "drop":
        share = rng.uniform(0.2, 0.7)
        x, y = (round(a + share * (b - a)) for a, b in zip(start[:2], onward[0][:2], strict=True))
        return [*taking, onward[0]._replace(x=x, y=y, z=max(start.z, onward[0].z), gripper=OPEN)]
    if failure == "wrong_object":
        x, y, _ = rng.choice([entry.cell for entry in table.listed_objects() if entry.index != goal.move])
        if rules == "strict":
            # To deliver it would end the episode, so it is put back.
            taking = [action._replace(x=x, y=y) for action in taking]
            grasp = next(action for action in taking if action.gripper != OPEN)
            return [*taking, grasp._replace(gripper=OPEN)]
    else:
        x, y = start.x + round(_MISS_CELLS * math.cos(direction)), start.y + round(_MISS_CELLS * math.sin(direction))
    return [*(action._replace(x=x, y=y) for action in taking), *onward]


def reflection(results: Sequence[ActionResult], goal: Goal) -> str:
    """What a reply says of a plan that went wrong. Empty if there was none."""
    held = {result.holding for result in results} - {None}
    if not held:
        return "The grasp missed." if results else ""
    return "It landed elsewhere." if goal.move in held else "That was the wrong one."
