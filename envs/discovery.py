"""Finding the tasks and the suites in their packages, so that a new one is only a new file."""

from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from tablehand.errors import TablehandError


def discover(package: str, kind: type, first: Sequence[str]) -> dict[str, Any]:
    """The instances of `kind` in a package's modules, by their `name`: those in `first`, then the rest from A to Z."""
    found: dict[str, Any] = {}
    for module in iter_modules(import_module(package).__path__, f"{package}."):
        for value in vars(import_module(module.name)).values():
            name = getattr(value, "name", "") if isinstance(value, kind) else None
            if name and found.setdefault(name, value) is not value:
                raise TablehandError(f"{module.name} has a second {kind.__name__} named {name}. Rename one.")
    return {name: found[name] for name in [*first, *sorted(found)]}
