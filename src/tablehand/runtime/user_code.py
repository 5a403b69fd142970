"""A user's own model or agent class: finding it by its dotted name, and building it."""

import inspect
import pkgutil
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from tablehand.errors import InputError, TablehandError
from tablehand.text.escaping import one_line

# By the id of the object that each guards. An entry lasts while a thread holds its lock or waits for it.
_locks: "WeakValueDictionary[int, threading.RLock]" = WeakValueDictionary()
_finding_lock = threading.Lock()


@contextmanager
def exit_as_error() -> Iterator[None]:
    """Turn `sys.exit()` in a user's code into an error. It would end the command as if all had been played."""
    try:
        yield
    except SystemExit as error:
        frames = traceback.extract_tb(error.__traceback__)
        # The built-in exit() has a frame of its own.
        caller = next(frame for frame in reversed(frames) if not frame.filename.startswith("<frozen"))
        code = "" if error.code is None else one_line(repr(error.code), 200)
        raise TablehandError(f"{caller.filename}, line {caller.lineno}, called sys.exit({code}).") from error


@contextmanager
def exclusive_use(player: object) -> Iterator[None]:
    """Wait until no other thread uses this model or agent, unless it `is_concurrent`."""
    if player is None or getattr(player, "is_concurrent", False):
        yield
        return
    with _finding_lock:
        lock = _locks.setdefault(id(player), threading.RLock())
    with lock:
        yield


def look_in_working_folder() -> None:
    """Put the working folder on `sys.path`. A console script, unlike `python`, does not look there."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def import_target(target: str, group: str) -> Any:
    """Import the class that a dotted name gives. `group` is model or agent, for the error's advice."""
    if not target.startswith("tablehand."):
        look_in_working_folder()
    try:
        # First, since resolve_name would report a module that fails to import as a missing attribute.
        try:
            with exit_as_error():
                import_module(target.rpartition(".")[0])
        except ModuleNotFoundError as error:
            if not target.startswith(f"{error.name}."):
                raise
        return pkgutil.resolve_name(target)
    except Exception as error:  # Importing runs the user's code.
        cause = one_line(str(error), 200).removesuffix(".")
        raise InputError(f"Cannot import {target}: {cause}. Write {group}._target_ as module.ClassName.") from None


def construct(target: str, group: str, arguments: Mapping[str, object], offered: Mapping[str, object] = {}) -> Any:
    """Build a user's class with `arguments`, and with those of `offered` that have a value and that it takes."""
    factory = import_target(target, group)
    try:
        signature = inspect.signature(factory)
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values())
        taken = {k: v for k, v in offered.items() if v is not None and (takes_any or k in signature.parameters)}
        signature.bind(**arguments, **taken)
    except TypeError as error:
        raise InputError(f"{target} does not fit the {group}.* settings: {error}.") from None
    with exit_as_error():
        return factory(**arguments, **taken)


def target_of(instance: object) -> str:
    return f"{type(instance).__module__}.{type(instance).__qualname__}"
