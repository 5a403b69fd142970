"""What a Python function consists of: its source text, and the values that it takes from outside its body."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType


def body_of(function: FunctionType) -> object:
    """A function's source text or, where it has none of its own, its compiled code."""
    if source := _source(function):
        return source
    return [(code.co_code, code.co_names, _constants(code)) for code in _nested(function.__code__)]


def bound_values(function: FunctionType) -> dict[str, object]:
    """A function's defaults, and the variables of its closure."""
    values: dict[str, object] = {"(defaults)": function.__defaults__, **(function.__kwdefaults__ or {})}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            values[name] = cell.cell_contents
    return values


def global_values(function: FunctionType) -> dict[str, object]:
    """The global variables that a function names."""
    names = set[str]()
    for code in _nested(function.__code__):
        names |= set(code.co_names) - {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    if tree := _parsed(function):
        # The compiled code's names include those of attributes.
        names &= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}


def attributes_from_calls(function: FunctionType) -> Iterator[tuple[str, str]]:
    """Each attribute that a function sets from a call without arguments, with the name of what it calls."""
    for node in ast.walk(_parsed(function) or ast.Pass()):
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        pairs = [(target, node.value) for target in targets]
        if isinstance(targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
            pairs = list(zip(targets[0].elts, node.value.elts, strict=False))
        for target, value in pairs:
            for call in ast.walk(value):
                if isinstance(target, ast.Attribute) and isinstance(call, ast.Call) and not call.args + call.keywords:
                    yield target.attr, ast.unparse(call.func).rpartition(".")[2]


def _source(function: FunctionType) -> str | None:
    # That of a lambda is its whole line, and a function from `exec` or the plain Python prompt has none.
    if function.__code__.co_name != "<lambda>":
        with suppress(OSError):
            return inspect.getsource(function.__code__)
    return None


def _parsed(function: FunctionType) -> ast.AST | None:
    if source := _source(function):
        with suppress(SyntaxError):  # Its file has been edited since it ran.
            return ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _constants(code: CodeType) -> list[object]:
    return [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
