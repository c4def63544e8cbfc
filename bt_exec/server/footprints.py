"""What each type of signal can touch. Two signals that touch nothing in common may change places.

It errs toward too much: a function that does more with the world than name its fields touches all.
"""

import dis
import inspect
from collections.abc import Iterator
from itertools import pairwise

from pydantic import BaseModel

from bt_exec.kernel.program import Program, Route
from bt_exec.model.binding import Bound, required_parameters

Footprint = frozenset[tuple[str, str]]
"""Each part is a sort of thing and its name, as in ("field", "compromised")."""

_WORLDS = frozenset({"world", "before"})
_ON_A_VARIABLE = {*dis.haslocal, *dis.hasfree}
_BEFORE_AN_ATTRIBUTE = ("COPY", "EXTENDED_ARG")


def footprints(program: Program) -> dict[str, Footprint]:
    return {kind: frozenset(_parts(program, kind, route)) for kind, route in program.routes.items()}


def _parts(program: Program, kind: str, route: Route) -> Iterator[tuple[str, str]]:
    world = program.unit.world
    changed = _fields_used(world, *(f for r in route.reducers for f in (r.apply, r.order_key)))
    read = _fields_used(world, *(f for t in route.triggers for f in (t.when, t.key, t.start)))
    yield "type", kind
    yield from (("field", name) for name in changed | read)
    yield from (("order", reducer.order) for reducer in route.reducers if reducer.order)
    yield from (("tree", trigger.tree.name) for trigger in route.triggers)
    if route.mailboxes or route.is_sampled:
        # It means one thing to a run that has started, and another to one that starts after it.
        yield from (("tree", name) for name in program.trees)
    for name, reflex in program.reflexes.items():
        if name in route.trips or changed & _fields_used(world, reflex.when, reflex.onset):
            yield "reflex", name
    for name, tracker in program.trackers.items():
        checks = tracker.world_checks.values()
        if tracker.hears("signal", kind) or changed & _fields_used(world, *checks):
            yield "property", name


def _fields_used(world: type[BaseModel], *functions: Bound | None) -> set[str]:
    fields = set(world.model_fields)
    used: set[str] = set()
    for bound in functions:
        if bound and bound.takes & _WORLDS:
            used.update(_attributes_named(bound, world))
    # A validator of the whole world may tie any field to any other.
    is_tied = bool(used and world.__pydantic_decorators__.model_validators)
    return used if used <= fields and not is_tied else fields


def _attributes_named(bound: Bound, world: type[BaseModel]) -> Iterator[str]:
    """An empty name stands for any other use of the world, such as passing it on."""
    function = bound.function
    if not inspect.isfunction(function) or hasattr(function, "__wrapped__"):
        yield ""
        return
    parameters = required_parameters(function)
    names = {p.name for p in parameters if p.name in _WORLDS or p.annotation is world}
    if len(names) < len(bound.takes & _WORLDS):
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
