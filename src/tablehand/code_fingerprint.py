"""Hashes of a user's model or agent, by which a run refuses to resume once that has been edited. None of it is run."""

import ast
import dis
import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

from tablehand.files import file_fingerprint, fingerprint
from tablehand.redaction import without_secrets
from tablehand.user_code import look_in_working_folder, target_of

_LIBRARIES = {"site-packages", "dist-packages"}
_PLAIN = (str, int, float, Path)


def source_fingerprint(target: str, group: str = "model") -> dict[str, str]:
    """A hash of a class's module and of the user's modules that it imports, as an entry of a run's fingerprints."""
    package = target.partition(".")[0]
    if package == "tablehand" or (root := _root_of(package)) is None:
        return {}
    is_installed = root.name in _LIBRARIES or package in sys.stdlib_module_names
    waiting, files = [target], dict[str, str]()
    while waiting:
        parts = waiting.pop().split(".")
        if parts[0] == "tablehand" or (is_installed and parts[0] != package):
            continue
        for path in _files_of(root, parts):
            if (name := path.relative_to(root).as_posix()) not in files:
                files[name] = file_fingerprint(path)
                waiting += _imports(path, path.parent.relative_to(root).parts)
    return {f"{group}_source": fingerprint(sorted(files.items()))}


def instance_fingerprint(instance: object, group: str) -> dict[str, str]:
    """Hashes of the code of a model or agent that is given as an object, and of the plain arguments it has kept."""
    kind, target = type(instance), target_of(instance)
    code, assigned = _code_of(kind)
    kept = {name: getattr(instance, name, None) for name in _parameters(kind) if name not in assigned}
    arguments = without_secrets({name: str(value) for name, value in kept.items() if isinstance(value, _PLAIN)})
    # The rest of a script or a notebook may change freely.
    is_in_module = kind.__module__ != "__main__" and "<locals>" not in target
    source = source_fingerprint(target, group) if is_in_module else {f"{group}_source": fingerprint(code)}
    return source | ({f"{group}_arguments": fingerprint(arguments)} if arguments else {})


def _parameters(kind: type) -> list[str]:
    code = getattr(inspect.getattr_static(kind, "__init__"), "__code__", None)
    names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount] if code else ()
    return [prefix + name for name in names for prefix in ("", "_")]


def _code_of(kind: type) -> tuple[list[object], set[str]]:
    """A class's bytecode, with its module's functions and constants that it uses; and the names that hold state."""
    module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    waiting = [item for each in kind.__mro__ if each.__module__ == kind.__module__ for item in vars(each).items()]
    code, constants, assigned, seen = list[object](), dict[str, str](), set[str](), set[str]()
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, _PLAIN) and not name.startswith("__"):
            constants[name] = str(value)
        value = value.func if isinstance(value, cached_property) else getattr(value, "fget", value)
        value = inspect.unwrap(cast(Any, value)) if callable(value) or isinstance(value, classmethod) else value
        if inspect.isfunction(value) and value.__module__ == kind.__module__:
            defaults = *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()
            code.append([str(each) for each in defaults if isinstance(each, _PLAIN)])
            value = value.__code__
        for step in dis.get_instructions(value) if inspect.iscode(value) else ():
            if inspect.iscode(step.argval):
                waiting.append((name, step.argval))
            elif step.opname == "LOAD_GLOBAL" and step.argval not in seen:
                seen.add(step.argval)
                waiting.append((step.argval, module.get(step.argval)))
            elif step.opname in ("STORE_GLOBAL", "STORE_ATTR") and name != "__init__":
                assigned.add(step.argval)
            # A set's order differs between processes, and a code object shows its address.
            shown = sorted(map(repr, step.argval)) if isinstance(step.argval, frozenset) else repr(step.argval)
            code.append([step.opname, inspect.iscode(step.argval) or shown])
    return [code, without_secrets({name: each for name, each in constants.items() if name not in assigned})], assigned


def _root_of(package: str) -> Path | None:
    """The folder that a package is imported from, or None. Loading the model reports one that cannot be found."""
    look_in_working_folder()
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return None
    places = spec and [*(spec.submodule_search_locations or ()), spec.origin]
    return Path(places[0]).parent if places and places[0] else None


def _files_of(root: Path, parts: list[str]) -> Iterator[Path]:
    """The files that importing a dotted name would run."""
    for end in range(1, len(parts) + 1):
        stem = root.joinpath(*parts[:end])
        yield from filter(Path.is_file, (stem / "__init__.py", Path(f"{stem}.py")))


def _imports(path: Path, package: tuple[str, ...]) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, [*start, node.module, each.name])) for each in node.names)
