"""The functions that the kernel calls in a step, such as rules, wherever they are defined."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType

from bt_exec.analysis.checks.agents import open_to_outsiders
from bt_exec.kernel.build.program import Program
from bt_exec.model.binding import name_of
from bt_exec.model.unit import Unit


def deciders(program: Program) -> dict[FunctionType, str]:
    """Each with the declaration that it serves."""
    found: dict[FunctionType, str] = {}
    for where, given in (*_declared(program.unit), *_of_open_nodes(program)):
        for function in functions_in(given):
            found.setdefault(function, where)
    return found


def functions_in(given: Iterable[object]) -> list[FunctionType]:
    """A decorator's function brings the one it wraps."""
    found: list[FunctionType] = []
    pending = [*given]
    while pending:
        each = pending.pop()
        if isinstance(each, partial):
            pending += [each.func, *each.args, *each.keywords.values()]
        elif inspect.ismethod(each):
            pending.append(each.__func__)
        elif inspect.isfunction(each) and each not in found:
            found.append(each)
            for cell in each.__closure__ or ():
                with suppress(ValueError):  # An empty cell.
                    pending.append(cell.cell_contents)
    return found


def _of_open_nodes(program: Program) -> Iterator[tuple[str, list[object]]]:
    """`unit.gateway` builds no node in its module, which may well hold the outside agent too."""
    for site, _ in open_to_outsiders(program):
        yield site.path, [bound.function for bound in site.functions]
    for name, tree in program.trees.items():
        if tree.is_of_sessions:
            yield f"gateway {name}", [tree.declaration.build]  # It holds `around`.


def _declared(unit: Unit) -> Iterator[tuple[str, list[object]]]:
    for reducer in unit.reducers:
        yield f"reducer {name_of(reducer.function)}", [reducer.function, reducer.order_key]
    for name, rule in unit.rules.items():
        yield f"rule {name}", [rule.function]
    for name, reflex in unit.reflexes.items():
        yield f"reflex {name}", [reflex.when, reflex.onset]
    for name, tree in unit.trees.items():
        yield f"tree {name}", [tree.when, tree.key, tree.start]
    for name, tool in unit.tools.items():
        terms = tool.grant, tool.changes, tool.verify, tool.undo_with, tool.shows
        yield f"the contract of {name}", [*terms, *tool.spends.values()]
