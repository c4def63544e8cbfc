"""What each type of signal can touch. Two signals that touch nothing in common may change places.

It errs toward too much: a function that does more with the world than name its fields touches all.
"""

from collections.abc import Iterator

from pydantic import BaseModel

from bt_exec.kernel.build.program import Program, Route
from bt_exec.model.binding import Bound
from bt_exec.model.field_use import fields_named

Footprint = frozenset[tuple[str, str]]
"""Each part is a sort of thing and its name, as in ("field", "compromised")."""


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
    if route.buffers or route.is_sampled:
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
    named = [fields_named(bound, world) for bound in functions if bound]
    used = set[str]().union(*filter(None, named))
    # A validator of the whole world may tie any field to any other.
    is_tied = bool(used and world.__pydantic_decorators__.model_validators)
    return set(world.model_fields) if is_tied or None in named else used
