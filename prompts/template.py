"""Loading and filling a Jinja template, with each mistake reported by its line."""

import traceback
from collections.abc import Callable, Mapping
from pathlib import Path

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tablehand.documents import read_text
from tablehand.errors import InputError, unknown

BUILT_IN = Path(__file__).with_name("templates")


class _Loader(jinja2.BaseLoader):
    """Finds the template itself, and the built-in ones that it may extend or include."""

    def __init__(self, main: Path) -> None:
        self._main = main
        self.sources: dict[str, str] = {}

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        paths = {path.name: path for path in sorted(BUILT_IN.glob("*.j2"))}
        path = self._main if template == "" else paths.get(template)
        if path is None:
            raise jinja2.TemplateNotFound(template, str(unknown("built-in template", template, paths)))
        self.sources[str(path)] = source = read_text(path, "template")
        return source, str(path), lambda: True


class Template:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._loader = _Loader(path)
        self._environment = ImmutableSandboxedEnvironment(
            loader=self._loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )

    @property
    def sources(self) -> list[str]:
        """The text of the template, and of those that filling it has needed."""
        return list(self._loader.sources.values())

    def fill(self, variables: Mapping[str, object]) -> str:
        try:
            return self._environment.get_template("").render(variables).strip()
        except InputError:
            raise
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{error.filename or self._path}, line {error.lineno}: {error.message}") from None
        except Exception as error:  # A template is a small program, and can raise anything.
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self._path)]
            line = f", line {frames[-1].lineno}" if frames else ""
            hint = f" The variables are: {', '.join(variables)}." if isinstance(error, jinja2.UndefinedError) else ""
            raise InputError(f"{self._path}{line}: {str(error).rstrip('.')}.{hint}") from None

    def check_names(self, variables: Mapping[str, object]) -> None:
        """Find the mistakes that filling would miss: those in a branch not taken, and blocks that replace nothing."""
        tree = self._environment.parse(self._loader.sources[str(self._path)])
        undeclared = meta.find_undeclared_variables(tree) - {*variables, "super", "self"}
        declared = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
        for name in tree.find_all(nodes.Name):
            if name.name in undeclared - declared:
                raise InputError(f"{self._path}, line {name.lineno}: {unknown('variable', name.name, variables)}")
        inherited = [
            block.name
            for path, source in self._loader.sources.items()
            if path != str(self._path)
            for block in self._environment.parse(source).find_all(nodes.Block)
        ]
        for block in tree.body if tree.find(nodes.Extends) else ():
            if isinstance(block, nodes.Block) and block.name not in inherited:
                problem = unknown("block", block.name, dict.fromkeys(inherited))
                raise InputError(f"{self._path}, line {block.lineno}: {problem}")
