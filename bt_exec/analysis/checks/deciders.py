"""The functions that the kernel calls in a step, such as rules, wherever they are defined."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType

from bt_exec.model.binding import name_of
from bt_exec.model.unit import Unit


def deciders(unit: Unit) -> dict[FunctionType, str]:
    """Each with the declaration that it serves. A decorator's function brings the one it wraps."""
    found: dict[FunctionType, str] = {}
    for where, pending in _declared(unit):
        while pending:
            each = pending.pop()
            if isinstance(each, partial):
                pending += [each.func, *each.args, *each.keywords.values()]
            elif inspect.ismethod(each):
                pending.append(each.__func__)
            elif inspect.isfunction(each) and each not in found:
                found[each] = where
                for cell in each.__closure__ or ():
                    with suppress(ValueError):  # An empty cell.
                        pending.append(cell.cell_contents)
    return found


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
