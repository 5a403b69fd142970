"""The spatial suite: two like objects, told apart by left, right, front or rear."""

from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Rng
from tablehand.envs.scene.relations import RELATIONS
from tablehand.envs.tasks import TASKS


def draw(key: str, task: str, turn: int) -> tuple[Scene, tuple[str, ...]]:
    rng = Rng(f"spatial/{key}")
    # Any 16 episodes in a row pair every task with every first relation.
    first = RELATIONS[turn % len(RELATIONS)]
    relations = (first, *(rng.choice(RELATIONS) for _ in range(TASKS[task].num_relations - 1)))
    return TASKS[task].draw(rng, relations), relations
