"""Reading and checking a scene file."""

import math
import re
import reprlib
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tablehand.documents import read_document
from tablehand.envs.scene.camera import DAYLIGHT, FRONT, Camera, Light
from tablehand.envs.scene.colors import COLORS, Rgb
from tablehand.envs.scene.data import USUAL_ROOM, Goal, Room, Scene, SceneObject
from tablehand.envs.scene.grid import TABLE_MIDDLE
from tablehand.envs.scene.placement import starting_poses
from tablehand.envs.scene.shapes import ORIGINAL_SHAPES, SHAPES
from tablehand.envs.sim.action import ACTION_MAXIMA
from tablehand.envs.sim.kinematics import starting_joints
from tablehand.envs.tasks import TASKS, task_for
from tablehand.errors import InputError, check_range, unknown
from tablehand.text import one_line

FORMAT_VERSION = 1
MAX_OBJECTS = 32
MAX_INSTRUCTION_CHARS = 4000
# Above the tallest of the built-in objects.
_LOWEST_START = 40
_TASK_NAME = re.compile(r"(?!all$|first_plan$)\w[\w-]{0,39}")
_OPTIONAL_KEYS = ("goals", "camera", "light", "room", "start", "format_version")
_SYNONYMS = {"shape sorter": "sorter", "grey": "gray", "colour": "color"}
_Setting = TypeVar("_Setting", Camera, Light, Room)


def load_scene(path: Path | str) -> Scene:
    """Read a JSON or YAML scene file. Raises InputError, naming the file and the entry, if it is wrong."""
    document = read_document(Path(path), "scene file")
    try:
        return scene_from_dict(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def scene_from_dict(document: object, is_own_task: bool = False) -> Scene:
    """A checked scene, from the form of a scene file. With `is_own_task`, its task may have any short name."""
    fields = _fields(document, "the scene", ("task", "instruction", "objects"), _OPTIONAL_KEYS)
    if _number(fields.get("format_version", FORMAT_VERSION), "format_version") > FORMAT_VERSION:
        raise InputError("The scene was written for a newer tablehand. Upgrade to read it.")
    instruction = checked_instruction(fields["instruction"])
    entries = _list(fields["objects"], "objects", 1, MAX_OBJECTS)
    objects = tuple(_object(entry, f"objects[{index}]") for index, entry in enumerate(entries))
    starting_poses(objects)
    task = fields["task"] if is_own_task else _name(fields["task"], "task", TASKS)
    if not isinstance(task, str) or not _TASK_NAME.fullmatch(task):
        raise InputError(f"A task's name is 1 to 40 letters, digits, hyphens or underscores, not {reprlib.repr(task)}.")
    camera = _changed(FRONT, fields.get("camera", {}), "camera")
    if not camera.faces(TABLE_MIDDLE):
        raise InputError("The camera faces away from the table. Change its heading or its pitch.")
    scene = Scene(task, instruction, objects, (), camera, _changed(DAYLIGHT, fields.get("light", {}), "light"))
    start = _start(fields["start"]) if "start" in fields else None
    scene = replace(scene, room=_changed(USUAL_ROOM, fields.get("room", {}), "room"), start=start)
    entries = _list(fields.get("goals", []), "goals", 0, MAX_OBJECTS)
    return replace(scene, goals=tuple(_goal(entry, f"goals[{index}]", scene) for index, entry in enumerate(entries)))


def checked_instruction(text: object) -> str:
    if not isinstance(text, str) or not text.strip() or len(text) > MAX_INSTRUCTION_CHARS:
        raise InputError(f"The instruction must be text of 1 to {MAX_INSTRUCTION_CHARS} characters.")
    return one_line(text, MAX_INSTRUCTION_CHARS)


def _object(entry: object, where: str) -> SceneObject:
    fields = _fields(entry, where, ("shape", "color", "at"), ("yaw", "scale", "rgb", "original"))
    if not isinstance(original := fields.get("original", False), bool):
        raise InputError(f"{where}.original must be true or false, not {reprlib.repr(original)}.")
    shape = _name(fields["shape"], f"shape in {where}:", ORIGINAL_SHAPES if original else SHAPES)
    color = _name(fields["color"], f"color in {where}:", COLORS)
    at = tuple(_number(value, f"{where}.at") for value in _list(fields["at"], f"{where}.at", 2, 3))
    scale = _number(fields.get("scale", 1.0), f"{where}.scale")
    check_range(f"{where}.scale", scale, 0.25, 4)
    rgb = _rgb(fields["rgb"], f"{where}.rgb") if "rgb" in fields else None
    return SceneObject(shape, color, at, _number(fields.get("yaw", 0), f"{where}.yaw"), scale, rgb, original)


def _rgb(value: object, where: str) -> Rgb:
    red, green, blue = channels = [_number(each, where) for each in _list(value, where, 3, 3)]
    if not all(each in range(256) for each in channels):
        raise InputError(f"{where} must be three whole numbers from 0 to 255, not {reprlib.repr(value)}.")
    return int(red), int(green), int(blue)


def _start(value: object) -> tuple[int, ...]:
    numbers = [_number(each, "start") for each in _list(value, "start", 6, 6)]
    if not all(each in range(most + 1) for each, most in zip(numbers, ACTION_MAXIMA, strict=False)):
        raise InputError(f"start must be an action's X, Y, Z, Roll, Pitch and Yaw, not {reprlib.repr(value)}.")
    check_range("start's Z", numbers[2], _LOWEST_START, ACTION_MAXIMA[2])
    starting_joints(start := tuple(map(int, numbers)))
    return start


def _goal(entry: object, where: str, scene: Scene) -> Goal:
    fields, count = _fields(entry, where, ("move", "to"), ()), len(scene.objects)
    move, to = (_number(fields[key], f"{where}.{key}") for key in ("move", "to"))
    if move == to or not all(index in range(count) for index in (move, to)):
        raise InputError(f"{where} needs two different indexes into objects, from 0 to {count - 1}.")
    task_for(scene, goal := Goal(int(move), int(to)), where)
    return goal


def _changed(usual: _Setting, entry: object, where: str) -> _Setting:
    """The usual camera, light or room, with the fields that the entry gives."""
    if entry == {}:
        return usual
    adapter, values = TypeAdapter(type(usual)), asdict(usual)
    for key, value in _fields(entry, where, (), tuple(adapter.dump_python(usual))).items():
        name, is_vector = f"{where}.{key}", isinstance(values[key], tuple)
        values[key] = [_number(each, name) for each in _list(value, name, 3, 3)] if is_vector else _number(value, name)
    try:
        return adapter.validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = f"{where}.{first['loc'][0]}" + "".join(f"[{index}]" for index in first["loc"][1:])
        raise InputError(f"{name} {first['msg'].removeprefix('Input ')}, not {first['input']}.") from None


def _normal(word: object) -> str:
    spelled = " ".join(str(word).lower().replace("_", " ").replace("-", " ").split())
    return _SYNONYMS.get(spelled, spelled)


def _name(value: object, what: str, choices: Iterable[str]) -> str:
    for choice in choices:
        if _normal(choice) == _normal(value):
            return choice
    raise unknown(what, value, choices)


def _fields(entry: object, where: str, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(entry, dict):
        keys = ", ".join(required or optional)
        raise InputError(f"Expected {where} to be a mapping with {keys}, not {reprlib.repr(entry)}.")
    fields = {_name(key, f"key in {where}:", required + optional): value for key, value in entry.items()}
    if len(fields) < len(entry):
        raise InputError(f"A key is given twice in {where}, in different spellings. Keep one.")
    fields = {key: value for key, value in fields.items() if value is not None}
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"Add the missing {' and '.join(missing)} to {where}.")
    return fields


def _list(value: object, where: str, shortest: int, longest: int) -> list[Any]:
    if not isinstance(value, list) or not shortest <= len(value) <= longest:
        length = f"{shortest} to {longest}" if shortest < longest else longest
        raise InputError(f"{where} must be a list of {length} entries, not {reprlib.repr(value)}.")
    return value


def _number(value: object, where: str) -> float:
    try:
        number = float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else math.nan
    except (ValueError, OverflowError):
        number = math.nan
    if not abs(number) < 1e6:
        raise InputError(f"{where} must be a number, not {reprlib.repr(value)}.")
    return int(number) if number.is_integer() else number
