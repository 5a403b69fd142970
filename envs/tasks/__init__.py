"""The tasks, one file each."""

from tablehand.envs.tasks.base import Task
from tablehand.envs.tasks.pick import PICK
from tablehand.envs.tasks.sort import SORT
from tablehand.envs.tasks.stack import STACK
from tablehand.envs.tasks.wipe import WIPE

TASKS: dict[str, Task] = {task.name: task for task in (PICK, STACK, SORT, WIPE)}
TASK_BY_DESTINATION = {task.to: task for task in TASKS.values()}
