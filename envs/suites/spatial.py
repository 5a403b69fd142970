"""The spatial suite: two like objects, told apart by left, right, front or rear."""

from tablehand.envs.scene.colors import ORIGINAL_COLORS
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.layout import Assets, Rng
from tablehand.envs.scene.relations import RELATIONS
from tablehand.envs.scene.shapes import ORIGINAL_AREAS, ORIGINAL_PIECES
from tablehand.envs.suites.base import SuiteSpec
from tablehand.envs.tasks import ORIGINAL_TASKS, TASKS


def draw(suite: SuiteSpec, key: str, task: str, cycle: int) -> tuple[Scene, tuple[str, ...]]:
    rng = Rng(f"{suite.name}/{key}")
    # Any four cycles in a row pair every task with every first relation.
    first = RELATIONS[(cycle + suite.tasks.index(task)) % len(RELATIONS)]
    count = TASKS[task].num_relations
    relations = (first, *(rng.choice(RELATIONS) for _ in range(count - 1)))[:count]
    return TASKS[task].draw(rng, suite.assets, relations), relations


# Published scores rest on these scenes, and one more colour to draw from would change them all.
_ASSETS = Assets(ORIGINAL_PIECES, ORIGINAL_AREAS, tuple(color for color in ORIGINAL_COLORS if color != "orange"))
SPATIAL = SuiteSpec("spatial", ORIGINAL_TASKS, _ASSETS, draw, has_directions=True)


def suite_of_one(task: str) -> SuiteSpec:
    """Scenes like these of one task alone, as a suite of the task's name."""
    return SuiteSpec(task, (task,), _ASSETS, draw, has_directions=True, is_benchmark=False)
