"""Hashes of a model or an agent that is given as an object, by which a run refuses to resume with another one.

An object is hashed by all that it holds. What it has gathered while playing is left out: see `playing`.
"""

import copyreg
import hashlib
import io
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from tablehand.runtime.user_code import target_of
from tablehand.storage.code_fingerprint import LIBRARY_FOLDERS, source_fingerprint
from tablehand.storage.files import fingerprint
from tablehand.storage.function_source import attributes_from_calls, body_of, bound_values, global_values
from tablehand.text.redaction import without_logins
from tablehand.text.secret_settings import secrecy

# The hash of each of an object's parts, by name.
_Parts = dict[str, str]

_PLAIN = (str, int, float, complex, type(None), PurePath)
_MAX_DEPTH = 60
# Of a large tensor about this many numbers are hashed, evenly spread. All of a model's weights would take minutes.
_TENSOR_SAMPLE = 2**16
# Objects of these packages are the means of running, and hold counters and IDs that differ in each process.
_MACHINERY = {"asyncio", "concurrent", "logging", "multiprocessing", "queue", "tempfile", "threading", "tqdm"}
# An attribute that a constructor sets from one of these, called without arguments, is new in each object.
_EVER_NEW = {"time", "time_ns", "monotonic", "perf_counter", "now", "utcnow", "today", "uuid1", "uuid4", "getpid"}
_EVER_NEW |= {"Random", "RandomState", "default_rng", "mkdtemp"}


class _Played(NamedTuple):
    """An object that has changed while playing, with its parts before and after."""

    reference: Callable[[], object]
    before: _Parts
    after: _Parts

    def undone(self, parts: _Parts) -> _Parts:
        """The object's present parts without what playing did. Any other change is the user's, and stays."""
        names = self.before.keys() | self.after.keys()
        untouched = {name for name in names if parts.get(name) == self.after.get(name)}
        changed = {name: digest for name, digest in parts.items() if name not in untouched}
        return changed | {name: digest for name, digest in self.before.items() if name in untouched}


_played: dict[int, _Played] = {}


def instance_fingerprint(instance: object, group: str) -> dict[str, str]:
    """Hashes of an object's code and of each of its attributes, as entries of a run's fingerprints."""
    parts = _Hasher().parts(instance)
    # The second is for a class of an installed package, which otherwise counts only by its name.
    code = [
        parts.pop("(class)", None),
        {} if _is_in_script(type(instance)) else source_fingerprint(target_of(instance)),
    ]
    return {f"{group}_source": fingerprint(code)} | _as_arguments(parts, group)


def arguments_fingerprint(arguments: Mapping[str, object], group: str) -> dict[str, str]:
    """Hashes of those of a class's settings that `config.yaml` cannot hold, such as arrays."""
    unsaved = {name: value for name, value in arguments.items() if not _is_plain_data(value)}
    return _as_arguments(_Hasher().named(unsaved), group)


def _as_arguments(parts: _Parts, group: str) -> dict[str, str]:
    return {f"{group}_arguments[{name}]": fingerprint(digest) for name, digest in parts.items()}


@contextmanager
def playing(*players: object) -> Iterator[None]:
    """Whatever changes in these objects within the block is state, and their fingerprints stay what they were."""
    _forget_unused()
    before = _Hasher()
    before.digest(players)
    try:
        yield
    finally:
        _Hasher(before).digest(players)


class _Hasher:
    """Hashes objects, each once. Given the hasher of an `earlier` moment, it notes what has changed since."""

    def __init__(self, earlier: "_Hasher | None" = None) -> None:
        self._earlier = earlier
        # By id. The objects are kept, so that no other gets the same id.
        self._seen: dict[int, tuple[object, _Parts]] = {}
        self._digests: dict[int, str] = {}
        self._modules: dict[str, dict[str, str]] = {}
        self._depth = 0

    def digest(self, value: object) -> str:
        """An object's hash. A plain value stands for itself, which is quicker."""
        if isinstance(value, _PLAIN):
            return f"{type(value).__name__} {without_logins(str(value))}"
        if id(value) not in self._digests:
            # This stands in while its parts are hashed, which may refer back to it.
            self._digests[id(value)] = "itself"
            self._digests[id(value)] = fingerprint(sorted(self.parts(value).items()))
        return self._digests[id(value)]

    def named(self, values: Mapping[Any, object]) -> _Parts:
        """The hash of each value that is no credential."""
        return {
            name if isinstance(name, str) else self.digest(name): self.digest(value)
            for name, value in list(values.items())
            if not (isinstance(name, str) and secrecy(name, value) == "credential")
        }

    def parts(self, value: object) -> _Parts:
        """An object's parts, as they were before it played."""
        self._depth += 1
        parts = self._present_parts(value) if self._depth < _MAX_DEPTH else {}
        self._depth -= 1
        if self._earlier and id(value) in self._earlier._seen:
            before = self._earlier._seen[id(value)][1]
            _played.pop(id(value), None)
            if parts != before:
                _played[id(value)] = _Played(_reference_to(value), before, parts)
            parts = before
        elif (played := _played.get(id(value))) and played.reference() is value:
            parts = played.undone(parts)
        self._seen[id(value)] = value, parts
        return dict(parts)

    def _present_parts(self, value: Any) -> _Parts:
        if type(value) is dict:
            return self.named(value)
        if type(value) in (list, tuple):
            return {"(items)": fingerprint([self.digest(item) for item in list(value)])}
        if isinstance(value, set | frozenset):
            return {"(set)": fingerprint(sorted(self.digest(item) for item in list(value)))}
        if isinstance(value, bytes | bytearray):
            return {"(bytes)": hashlib.sha256(value).hexdigest()}
        if type(value) is np.ndarray:
            contents = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).hexdigest()
            return self.named({"shape": value.shape, "dtype": str(value.dtype), "contents": contents})
        if (torch := sys.modules.get("torch")) and isinstance(value, getattr(torch, "Tensor", ())):
            return self._tensor_parts(value)
        if isinstance(value, ModuleType):
            return self._module_parts(value.__name__)
        if isinstance(value, type):
            return self._class_parts(value)
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, MethodType | classmethod | staticmethod | property | cached_property):
            names = "__func__", "__self__", "fget", "fset", "func"
            return self.named({name: getattr(value, name, None) for name in names})
        return self._instance_parts(value)

    def _tensor_parts(self, tensor: Any) -> _Parts:
        parts = self.named({"shape": tuple(tensor.shape), "dtype": str(tensor.dtype)})
        with suppress(RuntimeError, TypeError, ValueError):  # It is sparse, or its numbers are not in memory.
            sample = tensor.detach().flatten()[:: tensor.numel() // _TENSOR_SAMPLE | 1].cpu().contiguous()
            parts["contents"] = hashlib.sha256(sample.view(sys.modules["torch"].uint8).numpy()).hexdigest()
        return parts

    def _module_parts(self, module: str) -> _Parts:
        """A library counts by its name, and a user's module by its files too."""
        if module not in self._modules:
            self._modules[module] = {} if _is_library(module) else source_fingerprint(module)
        return {"(module)": module, **self._modules[module]}

    def _class_parts(self, kind: type) -> _Parts:
        name = {"(name)": f"{kind.__module__}.{kind.__qualname__}"}
        if _is_library(kind.__module__):
            return name
        members = {key: member for key, member in vars(kind).items() if _is_written(key, member)}
        files = {} if _is_in_script(kind) else self._module_parts(kind.__module__)
        return name | files | self.named(members | {"(bases)": kind.__bases__})

    def _function_parts(self, function: FunctionType) -> _Parts:
        values = bound_values(function) | {"(name)": f"{function.__module__}.{function.__qualname__}"}
        if _is_library(function.__module__):
            return self.named(values)
        if not _is_in_script(function):
            return self.named(values) | self._module_parts(function.__module__)
        # The rest of a script or a notebook may change freely.
        return self.named(values | global_values(function) | {"(body)": body_of(function)})

    def _instance_parts(self, instance: object) -> _Parts:
        """An object's class and attributes, and anything else that pickle would store of it."""
        kind = type(instance)
        parts = {"(class)": self.digest(kind)}
        if str(kind.__module__).partition(".")[0] in _MACHINERY or isinstance(instance, io.IOBase):
            return parts
        attributes, contents = _pickled_form(instance)
        # A stored result of hash(), as transformers keeps, differs in each process.
        stored_hashes = {name for name in attributes if str(name).endswith("_hash") and type(attributes[name]) is int}
        ever_new = _ever_new_attributes(kind) | stored_hashes
        parts |= self.named({name: value for name, value in attributes.items() if name not in ever_new})
        return parts | ({"(contents)": self.digest(contents)} if contents else {})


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
    if (package := str(module).partition(".")[0]) == "__main__":
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or getattr(
        sys.modules.get(str(module)), "__file__", None
    )
    is_installed = isinstance(file, str) and not LIBRARY_FOLDERS.isdisjoint(Path(file).parts)
    return is_installed or package == "tablehand" or package in sys.stdlib_module_names


def _is_in_script(definition: type | FunctionType) -> bool:
    """Whether a class or a function has no module to be imported from, as in a notebook."""
    has_file = hasattr(sys.modules.get(definition.__module__), "__file__")
    return definition.__module__ == "__main__" or "<" in definition.__qualname__ or not has_file


def _is_written(name: str, member: object) -> bool:
    """Whether a member of a class is its author's work."""
    is_special = name.startswith("__") and name.endswith("__")
    return isinstance(member, FunctionType) if is_special else not name.startswith("_abc_")


def _is_plain_data(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain_data, value.values()))
    return all(map(_is_plain_data, value)) if isinstance(value, list | tuple) else isinstance(value, _PLAIN)


def _reference_to(value: object) -> Callable[[], object]:
    """A weak reference, so that a model's memory is freed. Lists and dicts allow none."""
    try:
        return weakref.ref(value)
    except TypeError:
        return lambda: value


def _forget_unused() -> None:
    for key, played in list(_played.items()):
        value = played.reference()
        # `value` and the call's argument are two references, and our own is the third.
        if value is None or (not isinstance(played.reference, weakref.ref) and sys.getrefcount(value) <= 3):
            _played.pop(key, None)
