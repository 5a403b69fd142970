"""The tasks, one file each. Any `Task` that a module of this package defines is in `TASKS`."""

from tablehand.envs.discovery import discover
from tablehand.envs.scene.data import Goal, Scene
from tablehand.envs.scene.placement import describe
from tablehand.envs.tasks.base import Task
from tablehand.errors import InputError

# EmbodiedBench's.
ORIGINAL_TASKS = ("pick", "stack", "sort", "wipe")
TASKS: dict[str, Task] = discover(__name__, Task, first=ORIGINAL_TASKS)


def task_for(scene: Scene, goal: Goal, where: str = "A goal") -> Task:
    """The task whose rule judges a goal: the scene's own if it moves these kinds, or else the original that does."""
    tasks = [TASKS[name] for name in (scene.task, *ORIGINAL_TASKS) if name in TASKS]
    for task in tasks:
        if (task.move, task.to) == (scene.objects[goal.move].geometry.kind, scene.objects[goal.to].geometry.kind):
            return task
    rules = ", ".join(dict.fromkeys(f"{task.move} to {task.to}" for task in tasks))
    pair = f"{describe(scene.objects, goal.move)} to {describe(scene.objects, goal.to)}"
    raise InputError(f"{where} moves {pair}, for which there is no rule. The rules are: {rules}.")
