"""Scripts that each make one kind of mistake. They check the causes that `tablehand compare` gives.

python benchmarks/faults.py [EPISODES]
"""

import json
import math
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np
import shapely

from tablehand.agent.actions.waypoints import WAYPOINTS
from tablehand.agent.baselines import scripted_policy
from tablehand.agent.loop import play
from tablehand.envs.expert import planner
from tablehand.envs.scene.data import Goal
from tablehand.envs.scene.layout import Rng
from tablehand.envs.sim.action import OPEN, Action
from tablehand.envs.suites.suite import Suite
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks import TASK_CAUSES
from tablehand.eval.record import episode_record
from tablehand.eval.report.causes import GROUP_OF, cause_of
from tablehand.prompts.config import PromptingConfig
from tablehand.prompts.prompter import Prompter

# The causes that the four original tasks share.
FAULTS = [cause for cause in GROUP_OF if cause not in TASK_CAUSES]
# There is one sponge, and one sorter.
_NO_TWIN = {"wrong_relation": "wipe", "wrong_destination": "sort"}


def faulty_reply(fault: str, table: Tabletop) -> str:
    """One faulty plan. Asked again, it gives up."""
    if fault == "invalid_reply":
        return "The cube, I think."
    return json.dumps({"executable_plan": [] if table.world.steps or fault == "gave_up" else _plan(fault, table)})


def _plan(fault: str, table: Tabletop) -> list[Action]:
    scene, (goal,), rng = table.scene, table.scene.goals, Rng(f"{fault}/{table.scene}")
    if fault == "wrong_relation":
        goal = Goal((*scene.twins(goal.move), goal.to))
    if fault == "wrong_destination":
        goal = Goal((goal.move, *scene.twins(goal.to)))
    steps = [step.action for step in planner.plan(table, goal)]
    taking, onward, turn = steps[:3], steps[3:], rng.uniform(0, 2 * math.pi)
    if fault == "wrong_kind":
        x, y = scene.objects[(*scene.twins(goal.to), goal.to)[0]].at
        return [*(each._replace(x=x, y=y) for each in taking), *onward]
    if fault == "unreachable_pose":
        beyond = [each._replace(x=99, z=90) for each in steps]
        return rng.choice([beyond, taking + beyond[3:]])
    if fault == "missed_grasp":
        # Along X the fingers are narrow, and the sponge is long.
        cells = rng.uniform(*((9, 11) if scene.task == "wipe" else (5, 7)))
        cells *= -1 if taking[0].x > 50 else 1  # Inward, so that it stays in reach.
        return [*(_shifted(each._replace(yaw=60), cells, 0) for each in taking), *onward]
    if fault == "dropped":
        share = rng.uniform(0.1, 0.4)
        way = share * np.subtract(scene.objects[goal.to].at, scene.objects[goal.move].at)
        return [*taking, _shifted(taking[-1], *way)._replace(gripper=OPEN)]
    if fault == "missed_placement":
        return [*taking, *(_shifted(each, *_miss(table, goal, turn)) for each in onward)]
    if fault == "out_of_plans":
        return rng.choice([taking[:1], taking])
    if fault == "out_of_steps":
        return [*rng.choice([[], taking]), *(taking[-1]._replace(z=50 + n % 2) for n in range(15))]
    return steps


def _miss(table: Tabletop, goal: Goal, turn: float) -> list[float]:
    """An offset that ends on the sorter's lid, beside an area's dirt, or just outside anything else."""
    target = table.scene.objects[goal.to]
    if target.geometry.kind == "area":
        turn = math.radians(target.yaw + math.copysign(90, math.sin(turn)))
    along = np.array([math.cos(turn), math.sin(turn)])
    if target.geometry.kind in ("sorter", "area"):
        return list(9 * along)
    outline = target.footprint.convex_hull
    return list(along * next(n for n in count() if outline.distance(shapely.Point(target.xy + along * n / 100)) > 0.03))


def _shifted(action: Action, x: float, y: float) -> Action:
    return action._replace(x=min(max(round(action.x + x), 0), 100), y=min(max(round(action.y + y), 0), 100))


def causes_given(fault: str, episodes: int, split: str = "dev") -> Counter[str]:
    """An episode that is won in spite of the fault counts as `won`."""
    suite, prompter = Suite(split=split), Prompter(PromptingConfig(n_shots=0), WAYPOINTS)
    policy = scripted_policy(fault, prompter, partial(faulty_reply, fault))
    specs = islice((spec for spec in map(suite.episode, count()) if spec.scene.task != _NO_TWIN.get(fault)), episodes)
    specs = (replace(spec, max_plans=1 if fault == "out_of_plans" else None) for spec in specs)
    return Counter(
        "won" if each.success else cause_of(episode_record(each, policy), each.frames) for each in play(specs, policy)
    )


if __name__ == "__main__":
    for name in FAULTS:
        print(name, dict(causes_given(name, int(sys.argv[1]) if sys.argv[1:] else 48, "test")), flush=True)
