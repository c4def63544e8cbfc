"""Which fields of the world, or of a state, a function uses, as far as its code shows."""

import dis
import inspect
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import pairwise
from types import CodeType

from pydantic import BaseModel

from bt_exec.model.binding import Bound, required_parameters

_WORLDS = frozenset({"world", "before"})
_ON_A_VARIABLE = {*dis.haslocal, *dis.hasfree}
_SEE_EVERY_VARIABLE = frozenset({"locals", "vars", "eval", "exec"})
_BEFORE_AN_ATTRIBUTE = ("COPY", "EXTENDED_ARG")


def fields_named(
    bound: Bound, world: type[BaseModel], offers: Set[str] = _WORLDS
) -> set[str] | None:
    """None if it does more with the world, which it gets as these offers, than name its fields."""
    used = set(_attributes_named(bound, world, offers)) if bound.takes & offers else set()
    return used if used <= world.model_fields.keys() else None


def only_assigned(bound: Bound) -> set[str]:
    """The attributes that its own code sets and never reads, by name or through `setattr`."""
    code = _instructions(bound.function.__code__) if inspect.isfunction(bound.function) else []
    read = {name for operation, name in code if operation in ("LOAD_ATTR", "LOAD_METHOD")}
    return {name for operation, name in code if operation in ("STORE_ATTR", "LOAD_CONST")} - read


@lru_cache(1024)
def _instructions(code: CodeType) -> list[tuple[str, str]]:
    return [(i.opname, i.argval) for i in dis.get_instructions(code) if isinstance(i.argval, str)]


def _attributes_named(bound: Bound, world: type[BaseModel], offers: Set[str]) -> Iterator[str]:
    """An empty name stands for any other use of the world, such as passing it on."""
    function = bound.function
    is_plain = inspect.isfunction(function) and not hasattr(function, "__wrapped__")
    if not (is_plain and _SEE_EVERY_VARIABLE.isdisjoint(function.__code__.co_names)):
        yield ""
        return
    parameters = required_parameters(function)
    names = {p.name for p in parameters if p.name in offers or p.annotation is world}
    if len(names) < len(bound.takes & offers):
        names = {p.name for p in parameters}
    code = (i for i in dis.get_instructions(function) if i.opname not in _BEFORE_AN_ATTRIBUTE)
    for this, following in pairwise(code):
        if this.opcode in _ON_A_VARIABLE:
            # Since Python 3.13, one instruction may name two variables.
            *first, last = this.argval if isinstance(this.argval, tuple) else [this.argval]
            if names.intersection(first):
                yield ""
            if last in names:
                yield following.argval if following.opname.endswith("_ATTR") else ""
