"""A user's own task: one Python file with `scene(random)` and, if it has a rule of its own, `is_won(objects)`."""

import math
import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType

from tablehand.envs.scene.asset import MeshError
from tablehand.envs.scene.data import Scene
from tablehand.envs.scene.grid import CELL_SIZE, to_point
from tablehand.envs.scene.placement import rotation_of
from tablehand.envs.scene_file import scene_from_dict
from tablehand.envs.sim.state import TableState
from tablehand.errors import InputError
from tablehand.storage.documents import read_text
from tablehand.text.escaping import one_line

_TRIES = 100


def is_task_file(suite: str) -> bool:
    return suite.lower().endswith(".py")


def source_of(path: str) -> str:
    return read_text(Path(path).expanduser(), "task file")


def draw(path: str, key: str) -> tuple[Scene, Callable[[TableState], bool] | None]:
    """A scene from a task file, and its own rule if it has one. A scene that cannot stand is drawn again."""
    source, rng = source_of(path), random.Random(f"own/{key}")
    module = _load(path, source)
    has_rule = hasattr(module, "is_won")
    for _ in range(_TRIES):
        with _explained(path):
            document = module.scene(rng)
        try:
            if not isinstance(document, dict):
                kind = type(document).__name__
                raise InputError(f"scene must return a dict with the keys of a scene file, not {kind}.")
            folder = Path(path).expanduser().parent
            scene = scene_from_dict({"task": Path(path).stem, **document}, is_own_task=True, folder=folder)
        except MeshError as error:
            raise InputError(f"{path}: {error}") from None
        except InputError as error:
            problem = error
            continue
        if not scene.goals and not has_rule:
            raise InputError(f"{path} has no rule. Give its scene goals, or define is_won(objects).")
        # The source travels with it, so that a worker needs no file and an edit cannot change a run under way.
        return scene, partial(_is_won, path, source) if has_rule else None
    raise InputError(f"{path} gave no usable scene in {_TRIES} tries. The last: {problem}")


def _is_won(path: str, source: str, table: TableState) -> bool:
    objects = [_state(table, index) for index in range(len(table.objects))]
    is_won = _load(path, source).is_won
    with _explained(path):
        return bool(is_won(objects))


def _state(table: TableState, index: int) -> dict[str, object]:
    """One of the objects that `is_won` is given."""
    item, pose = table.objects[index], table.pose(index)
    rotation = rotation_of(pose)
    return {
        "shape": item.shape,
        "color": item.color,
        "at": ((pose[:3] - to_point((0, 0, 0))) / CELL_SIZE).tolist(),
        "yaw": math.degrees(math.atan2(rotation[1, 0], rotation[0, 0])),
        "is_upright": bool(rotation[2, 2] > 0.95),
        "is_free": not item.geometry.movable or table.lies_free(index),
        "swept": table.swept_share(index) if item.geometry.kind == "area" else 0.0,
    }


@lru_cache(maxsize=8)
def _load(path: str, source: str) -> ModuleType:
    # Dataclasses look their module up by its name, so that must be one that exists.
    module = ModuleType(__name__)
    module.__file__ = str(Path(path).expanduser())
    with _explained(path):
        exec(compile(source, path, "exec"), vars(module))
    if not callable(getattr(module, "scene", None)):
        raise InputError(f"{path} defines no function scene(random). Add one.")
    return module


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # A user's code can raise anything.
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        where = f"{path}, line {line}" if line else path
        raise InputError(f"{where}: {type(error).__name__}: {one_line(str(error), 300)}") from None
