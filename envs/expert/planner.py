"""The scripted expert. It knows the goals and the true poses, and is no model. Its moves are in each task's file."""

from itertools import zip_longest

from tablehand.envs.scene.data import Goal
from tablehand.envs.sim.action import CLOSE, OPEN, Action
from tablehand.envs.tabletop import Tabletop
from tablehand.envs.tasks import task_for
from tablehand.envs.tasks.common.steps import Step, hand_cell


def next_goal(table: Tabletop) -> Goal | None:
    """The first unmet goal that depends on no object which is itself waiting to be moved."""
    unmet = [goal for goal in table.scene.goals if not table.is_met(goal)]
    waiting = {index for goal in unmet for index in goal.objects[:1]}
    return next((goal for goal in unmet if waiting.isdisjoint(goal.objects[1:])), None)


def plan(table: Tabletop, goal: Goal) -> list[Step]:
    """The steps that meet a goal from the table's present state."""
    return task_for(table.scene, goal).expert(table.world, goal)


def brief_plan(table: Tabletop, goal: Goal) -> list[Step]:
    """The same plan, without the waypoints that the arm needs no telling of: it stays high, and descends last."""
    height, gripper = hand_cell(table.world)[2], OPEN if table.world.panda.is_open else CLOSE
    steps, kept = plan(table, goal), []
    for step, following in zip_longest(steps, steps[1:]):
        action = step.action
        is_on_the_way = following and _is_above(action, following.action) and action.z <= height
        if not is_on_the_way or action.gripper != gripper:
            kept.append(step)
            height, gripper = action.z, action.gripper
    return kept


def _is_above(action: Action, other: Action) -> bool:
    """Whether one pose is the other, raised."""
    return action.z >= other.z and action._replace(z=other.z, gripper=other.gripper) == other
