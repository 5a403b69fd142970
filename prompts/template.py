"""Loading and filling a Jinja template, with each mistake reported by its line."""

import posixpath
import traceback
from collections.abc import Mapping
from pathlib import Path

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tablehand.errors import InputError, unknown
from tablehand.storage.documents import read_text

BUILT_IN = Path(__file__).with_name("templates")
_BUILT_IN_FILES = {path.name: path for path in sorted(BUILT_IN.glob("*.j2"))}
# The name under which an action format's template is loaded.
_ACTION_FORMAT = "<action format>"


def own_files(main: Path) -> dict[str, str]:
    """The text of a template and of the user's files that it names in any branch, by their paths from its folder."""
    files = {main.name: read_text(main, "template")}
    waiting = [("", main.name)]
    while waiting:
        parent, file = waiting.pop(0)
        try:
            names = meta.find_referenced_templates(jinja2.Environment().parse(files[file]))
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{main.parent / file}, line {error.lineno}: {error.message}") from None
        for name in (_resolved(written, parent) for written in names if written):
            path = main.parent / name
            # A template can come with a stranger's checkpoint, and what it includes is sent to a server.
            is_beside = name.startswith("./") and ".." not in Path(name).parts
            if is_beside and name[2:] not in files and path.is_file():
                files[name[2:]] = read_text(path, "template")
                waiting.append((name, name[2:]))
    return files


def _resolved(name: str, parent: str) -> str:
    """A built-in template's name, or else ./ and a path from the main template's folder."""
    if name in _BUILT_IN_FILES or name.startswith("/"):
        return name
    return "./" + posixpath.normpath(posixpath.join(posixpath.dirname(parent), name))


class _Environment(ImmutableSandboxedEnvironment):
    def join_path(self, template: str, parent: str) -> str:
        if template == "base.j2":
            return template if parent == _ACTION_FORMAT else _ACTION_FORMAT
        return _resolved(template, parent)


class Template:
    """A Jinja template, which may extend or include the built-in ones and the user's files beside it.

    `action_format` is the text of a template that extends base.j2, and that all others extend in its place.
    """

    def __init__(self, path: Path, action_format: str = '{% extends "base.j2" %}') -> None:
        self._path, self._action_format = path, action_format
        self._user_files = {f"./{name}": text for name, text in own_files(path).items()}
        self._sources = {str(path.parent / name): text for name, text in self._user_files.items()}
        self._user_paths = set(self._sources)
        loader, strict = jinja2.FunctionLoader(self._load), jinja2.StrictUndefined
        self._environment = _Environment(loader=loader, undefined=strict, trim_blocks=True, lstrip_blocks=True)

    @property
    def sources(self) -> list[str]:
        """The text of the template, of the user's files that it names, and of the built-in ones that it has needed."""
        return list(self._sources.values())

    def fill(self, variables: Mapping[str, object]) -> str:
        try:
            return self._environment.get_template("").render(variables).strip()
        except InputError:
            raise
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{error.filename or self._path}, line {error.lineno}: {error.message}") from None
        except Exception as error:  # A template is a small program, and can raise anything.
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._user_paths
            ]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self._path
            hint = f" The variables are: {', '.join(variables)}." if isinstance(error, jinja2.UndefinedError) else ""
            raise InputError(f"{place}: {str(error).rstrip('.')}.{hint}") from None

    def check_names(self, variables: Mapping[str, object]) -> None:
        """Find the mistakes that filling would miss: those in a branch not taken, and blocks that replace nothing."""
        tree = self._environment.parse(self._sources[str(self._path)])
        undeclared = meta.find_undeclared_variables(tree) - {*variables, "super", "self"}
        declared = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
        for name in tree.find_all(nodes.Name):
            if name.name in undeclared - declared:
                raise InputError(f"{self._path}, line {name.lineno}: {unknown('variable', name.name, variables)}")
        others = [self._environment.parse(source) for path, source in self._sources.items() if path != str(self._path)]
        inherited = [block.name for other in others for block in other.find_all(nodes.Block)]
        for block in tree.body if tree.find(nodes.Extends) else ():
            if isinstance(block, nodes.Block) and block.name not in inherited:
                problem = unknown("block", block.name, dict.fromkeys(inherited))
                raise InputError(f"{self._path}, line {block.lineno}: {problem}")

    def _load(self, name: str) -> tuple[str, str, None]:
        """A template's text and its file. The main one has the empty name."""
        if name == "":
            return self._sources[str(self._path)], str(self._path), None
        if name == _ACTION_FORMAT:
            self._sources[name] = self._action_format
            return self._action_format, name, None
        if name in self._user_files:
            # Jinja drops a file's last line break, and the one after the tag, which would join two lines.
            return self._user_files[name] + "\n", str(self._path.parent / name), None
        if (path := _BUILT_IN_FILES.get(name)) is None:
            problem = f"No file of that name, written out in quotes, is in {self._path.absolute().parent} or below it."
            choices = unknown("built-in template", name.removeprefix("./"), _BUILT_IN_FILES)
            raise jinja2.TemplateNotFound(name, f"{choices} {problem}")
        self._sources[str(path)] = source = read_text(path, "template")
        return source, str(path), None
