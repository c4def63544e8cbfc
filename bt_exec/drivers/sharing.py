"""Tells whether a function shares something that works on only one event loop, such as a client."""

import dis
import gc
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from inspect import iscoroutinefunction
from logging import Logger
from types import CodeType, FunctionType, ModuleType

from bt_exec.model.partials import underlying

MOST_OBJECTS = 5_000

_CACHED_FUNCTION = type(cache(print))


def shares_an_async_object(function: object) -> bool:
    """Whether its closure or globals lead to a library's object with async methods, or may."""
    own = _package_of(underlying(function))
    found, waiting = {id(function): function}, [function]
    while waiting:
        each = waiting.pop()
        kind: type = type(each)
        if _is_bound_to_a_loop(kind, own) or _may_keep_one(each, own):
            return True
        for part in _parts_of(each, own):
            if id(part) not in found and (gc.is_tracked(part) or type(part) is ContextVar):
                found[id(part)] = part
                waiting.append(part)
        if len(found) > MOST_OBJECTS:
            return True
    return False


@lru_cache(1024)
def _is_bound_to_a_loop(kind: type, own: str) -> bool:
    """The application's own classes are judged by what they hold. Ours work on any loop."""
    return any(
        name == "__await__" or iscoroutinefunction(member)
        for base in kind.__mro__
        if _is_a_librarys(base, own) and _package_of(base) != "bt_exec"
        for name, member in vars(base).items()
    )


def _may_keep_one(value: object, own: str) -> bool:
    """A client that is made on first use is not there to be seen yet."""
    if type(value) is FunctionType and not _is_a_librarys(value, own):
        return any(each.opname == "STORE_GLOBAL" for each in dis.get_instructions(value))
    is_cached = type(value) is _CACHED_FUNCTION and not _is_a_librarys(value, own)
    return is_cached or type(value) is ContextVar


def _parts_of(value: object, own: str) -> Iterable[object]:
    kind = type(value)
    if type(value) is FunctionType:
        named = () if _is_a_librarys(value, own) else _named_by(value, own)
        return [*named, value.__closure__, value.__defaults__, value.__kwdefaults__]
    is_a_librarys_class = issubclass(kind, type) and _is_a_librarys(value, own)
    if is_a_librarys_class or issubclass(kind, ModuleType | Logger):
        return ()
    return () if _package_of(kind) == "bt_exec" else gc.get_referents(value)


def _named_by(function: FunctionType, own: str) -> Iterator[object]:
    """The globals that it names, and what it may name in the application's other modules."""
    names, seen = _names_in(function.__code__), set()
    spaces = [function.__globals__, {name: sys.modules.get(name) for name in names}]
    while spaces:
        for value in map(spaces.pop().get, names):
            if not isinstance(value, ModuleType):
                yield value
            elif value not in seen and not _is_a_library(value.__name__.partition(".")[0], own):
                seen.add(value)
                spaces.append(vars(value))


def _names_in(code: CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


def _package_of(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]


def _is_a_librarys(value: object, own: str) -> bool:
    return _is_a_library(_package_of(value), own)


def _is_a_library(package: str, own: str) -> bool:
    if package == "bt_exec" or package in sys.stdlib_module_names:
        return True
    # As in site-packages and dist-packages.
    return package != own and "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))
