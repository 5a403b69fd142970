"""What an object consists of, as far as it can change what a model or an agent does."""

import copyreg
import hashlib
import io
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from tablehand.storage.code_fingerprint import LIBRARY_FOLDERS, source_fingerprint
from tablehand.storage.function_source import attributes_from_calls, body_of, bound_values, global_values

# Of a large tensor about this many numbers are hashed, evenly spread. All of a model's weights would take minutes.
_TENSOR_SAMPLE = 2**16
# Objects of these packages are the means of running, and hold counters and IDs that differ in each process.
_MACHINERY = {"asyncio", "concurrent", "logging", "multiprocessing", "queue", "tempfile", "threading", "tqdm"}
# An attribute that a constructor sets from one of these, called without arguments, is new in each object.
_EVER_NEW = {"time", "time_ns", "monotonic", "perf_counter", "now", "utcnow", "today", "uuid1", "uuid4", "getpid"}
_EVER_NEW |= {"Random", "RandomState", "default_rng", "mkdtemp"}


def parts_of(value: Any) -> Mapping[Any, object]:
    """An object's parts by name, one level deep. Lists, tuples and sets have no names, and are left to the caller."""
    if type(value) is dict:
        return value
    if isinstance(value, bytes | bytearray):
        return {"(bytes)": hashlib.sha256(value).hexdigest()}
    if type(value) is np.ndarray:
        contents = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).hexdigest()
        return {"shape": value.shape, "dtype": str(value.dtype), "contents": contents}
    if (torch := sys.modules.get("torch")) and isinstance(value, getattr(torch, "Tensor", ())):
        return _tensor_parts(value)
    if isinstance(value, ModuleType):
        return _module_parts(value.__name__)
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, MethodType | classmethod | staticmethod | property | cached_property):
        return {name: getattr(value, name, None) for name in ("__func__", "__self__", "fget", "fset", "func")}
    return _instance_parts(value)


def is_in_script(definition: type | FunctionType) -> bool:
    """Whether a class or a function has no module to be imported from, as in a notebook."""
    has_file = hasattr(sys.modules.get(definition.__module__), "__file__")
    return definition.__module__ == "__main__" or "<" in definition.__qualname__ or not has_file


def _tensor_parts(tensor: Any) -> dict[str, object]:
    parts: dict[str, object] = {"shape": tuple(tensor.shape), "dtype": str(tensor.dtype)}
    # An odd step, so that the sample does not stay in the same few columns.
    step = tensor.numel() // _TENSOR_SAMPLE | 1
    with suppress(RuntimeError, TypeError, ValueError):  # It is sparse, or its numbers are not in memory.
        sample = tensor.detach().flatten()[::step].cpu().contiguous()
        parts["contents"] = hashlib.sha256(sample.view(sys.modules["torch"].uint8).numpy()).hexdigest()
    return parts


def _module_parts(name: str) -> dict[str, object]:
    """A library counts by its name, and a user's module by its files too."""
    return {"(name)": name, "(files)": None if _is_library(name) else source_fingerprint(name)}


def _class_parts(kind: type) -> dict[str, object]:
    parts: dict[str, object] = {"(name)": f"{kind.__module__}.{kind.__qualname__}"}
    if _is_library(kind.__module__):
        return parts
    if not is_in_script(kind):
        parts["(module)"] = sys.modules[kind.__module__]
    members = {name: member for name, member in vars(kind).items() if _is_written(name, member)}
    return parts | members | {"(bases)": kind.__bases__}


def _function_parts(function: FunctionType) -> dict[str, object]:
    parts = bound_values(function) | {"(name)": f"{function.__module__}.{function.__qualname__}"}
    if _is_library(function.__module__):
        return parts
    if not is_in_script(function):
        return parts | {"(module)": sys.modules[function.__module__]}
    # The rest of a script or a notebook may change freely.
    return parts | global_values(function) | {"(body)": body_of(function)}


def _instance_parts(instance: object) -> dict[str, object]:
    """An object's class and attributes, and anything else that pickle would store of it."""
    kind = type(instance)
    parts: dict[str, object] = {"(class)": kind}
    if str(kind.__module__).partition(".")[0] in _MACHINERY or isinstance(instance, io.IOBase):
        return parts
    attributes, contents = _pickled_form(instance)
    ever_new = _ever_new_attributes(kind)
    for name, value in attributes.items():
        # A stored result of hash(), as transformers keeps, differs in each process.
        is_stored_hash = str(name).endswith("_hash") and type(value) is int
        if name not in ever_new and not is_stored_hash:
            parts[name] = value
    if contents:
        parts["(contents)"] = contents
    return parts


def _pickled_form(instance: Any) -> tuple[dict[str, object], list[object]]:
    """An object's attributes, and its other contents. A class's `__getstate__` decides which count."""
    try:
        reducer = copyreg.dispatch_table.get(type(instance))
        reduced = reducer(instance) if reducer else instance.__reduce_ex__(4)
        if isinstance(reduced, str):  # The name of a built-in function, or of a wrapped one.
            return {}, [reduced, getattr(instance, "__wrapped__", None)]
        arguments, (state, items, entries) = reduced[1], (*reduced[2:], None, None, None)[:3]
        contents = [argument for argument in arguments if argument is not type(instance)]
        contents += [*(items or ()), *([dict(entries)] if entries else ())]
    except Exception:  # A class may refuse in any way. Locks, files and connections do.
        return dict(getattr(instance, "__dict__", {})), []
    if isinstance(state, dict):
        return dict(state), contents
    if isinstance(state, tuple) and len(state) == 2 and all(isinstance(part, dict | None) for part in state):
        return {**(state[0] or {}), **(state[1] or {})}, contents  # The second has its slots.
    return {}, contents if state is None else [*contents, state]


def _ever_new_attributes(kind: type) -> set[str]:
    constructors = [vars(base).get("__init__") for base in kind.__mro__ if not _is_library(base.__module__)]
    return {
        attribute
        for constructor in constructors
        if isinstance(constructor, FunctionType)
        for attribute, called in attributes_from_calls(constructor)
        if called in _EVER_NEW
    }


def _is_library(module: str | None) -> bool:
    """Whether a module is installed, Python's or ours, and so not the user's work."""
    package = str(module).partition(".")[0]
    if package == "__main__":
        return False
    # A namespace package has no file of its own.
    file = _file_of(package) or _file_of(str(module))
    is_installed = isinstance(file, str) and not LIBRARY_FOLDERS.isdisjoint(Path(file).parts)
    return is_installed or package == "tablehand" or package in sys.stdlib_module_names


def _file_of(module: str) -> object:
    return getattr(sys.modules.get(module), "__file__", None)


def _is_written(name: str, member: object) -> bool:
    """Whether a member of a class is its author's work."""
    is_special = name.startswith("__") and name.endswith("__")
    return isinstance(member, FunctionType) if is_special else not name.startswith("_abc_")
