"""Tells a function that is declared again, as when a notebook's cell runs twice, from another.

A name alone cannot: lambdas share one, and so do the closures and partials that a loop makes.
"""

import inspect
import re
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType

from bt_exec.model.binding import UNNAMED, Function
from bt_exec.model.partials import underlying

_DEEPEST = 6
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def is_declared_again(old: Function, new: Function) -> bool:
    was, now = (inspect.unwrap(underlying(each)) for each in (old, new))
    return _likeness(old) == _likeness(new) or _is_defined_again(was, now)


def _is_defined_again(old: object, new: object) -> bool:
    """A new `def` of a module's name. Two at different lines of one file are both meant."""
    if not (isinstance(old, FunctionType) and isinstance(new, FunctionType)):
        return False
    was, now = old.__code__, new.__code__
    if was.co_filename == now.co_filename and was.co_firstlineno != now.co_firstlineno:
        return False
    is_same_name = (old.__module__, old.__qualname__) == (new.__module__, new.__qualname__)
    is_global = now.co_qualname == now.co_name != UNNAMED
    # A loop makes its functions of one code, while a cell is compiled each time that it runs.
    return is_same_name and is_global and was is not now


def _likeness(value: object, depth: int = 0) -> object:
    """Equal for two values that the same code has made in the same way."""
    parts = _parts_of(value)
    if parts is None:
        return _ADDRESS.sub("", repr(value))
    inner = [_likeness(part, depth + 1) for part in parts] if depth < _DEEPEST else []
    return type(value).__qualname__, inner


def _parts_of(value: object) -> list[object] | None:
    match value:
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case FunctionType():
            parts: list[object] = [value.__module__, value.__qualname__, value.__code__]
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # It is still empty.
                    parts.append(cell.cell_contents)
            return [*parts, value.__defaults__, value.__kwdefaults__]
        case CodeType():
            return [value.co_code, repr(value.co_names), *value.co_consts]
        case dict():
            return [*value, *value.values()]
        case list() | tuple():
            return [*value]
    has_no_repr = type(value).__repr__ is object.__repr__
    return [*getattr(value, "__dict__", {}).values()] if has_no_repr else None
