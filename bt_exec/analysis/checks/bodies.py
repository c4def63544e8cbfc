"""The code that may do I/O: tools, reasoners, and what only they use."""

import ast
import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

from bt_exec.analysis.checks.sources import Definition, Source, first_line, names_in
from bt_exec.model.unit import Unit

_DECLARERS = ("tool", "tier")
_CALLED_BY_DRIVERS = ("reasoner", "fallback", "simulate", "reconcile", "listener")


class Bodies:
    def __init__(self, unit: Unit) -> None:
        given = [code for each in _performers(unit) for code in _code_of(each)]
        self._names = {(each.__module__, each.__qualname__) for each in given}
        self._lines = {
            (each.__module__, each.__code__.co_firstlineno)
            for each in given
            if inspect.isfunction(each)
        }

    def holds(self, source: Source, node: ast.AST) -> bool:
        module = source.module.__name__
        if isinstance(node, ast.ClassDef):
            return (module, node.name) in self._names
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_known = (module, first_line(node)) in self._lines
            # A tool of another unit in the same module is a tool too.
            return is_known or any(map(_declares, node.decorator_list))
        return False

    def inside(self, source: Source, node: ast.AST) -> list[ast.AST]:
        """The parts of `node` that only a driver runs, or that the executive never does."""
        if isinstance(node, Definition) and self.holds(source, node):
            return [*node.body]
        if isinstance(node, ast.If) and _is_never_taken(node.test):
            return [*node.body]
        if isinstance(node, ast.Call) and (_declares(node) or _method_of(node) == "prompt"):
            named = [k for k in node.keywords if k.arg in _CALLED_BY_DRIVERS and _is_lazy(k.value)]
            return [*filter(_is_lazy, node.args), *named]
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            return (
                [node.value] if (source.module.__name__, node.value.lineno) in self._lines else []
            )
        return []


def _performers(unit: Unit) -> Iterator[Any]:
    for tool in unit.tools.values():
        yield from (tool.function, tool.reconcile, tool.simulate)
        if tool.prompt:
            tier = tool.prompt.answered_by()
            yield from (tier.reasoner, tier.fallback, tier.simulate, tool.prompt.simulate)
            yield tool.prompt.listener


def _code_of(performer: Any) -> Iterator[Any]:
    """An object that acts as a tool is I/O through and through, so its whole class is."""
    while isinstance(performer, partial):
        performer = performer.func
    if inspect.ismethod(performer):
        owner = performer.__self__
        yield from (owner if isinstance(owner, type) else type(owner)).__mro__
    elif inspect.isfunction(performer):
        yield from (performer, inspect.unwrap(performer))
    elif performer is not None:
        yield from type(performer).__mro__


def _method_of(node: ast.AST) -> str:
    called = node.func if isinstance(node, ast.Call) else node
    return called.attr if isinstance(called, ast.Attribute) else ""


def _declares(node: ast.AST) -> bool:
    return _method_of(node) in _DECLARERS


def _is_never_taken(test: ast.expr) -> bool:
    return ast.unparse(test) in ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


def _is_lazy(given: ast.expr) -> bool:
    """It hands over a function, and runs nothing as the module is imported."""
    return isinstance(given, ast.Lambda) or bool(names_in(given))
