"""Which signals may be a reason not to make a call, so that calls wait until they are read."""

from collections.abc import Iterable

import msgspec

from bt_exec.kernel.build.program import Program, Route
from bt_exec.model.field_use import fields_named
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Outcome


class _Head(msgspec.Struct):
    type: str
    source: str


class _Stored(msgspec.Struct):
    text: str


_head_of = msgspec.json.Decoder(_Head).decode
_stored_of = msgspec.json.Decoder(_Stored).decode


class Sieve:
    """Tells the signals of some routes from the rest, without reading their data."""

    def __init__(self, routes: Iterable[Route]) -> None:
        signals = (route.signal for route in routes)
        self._sources = {each.__signal_type__: each.__signal_sources__ for each in signals}

    def __bool__(self) -> bool:
        return bool(self._sources)

    def catches(self, text: str) -> bool:
        if not self._sources:
            return False
        try:
            head = _head_of(text)
        except (ValueError, RecursionError):
            return False
        sources = self._sources.get(head.type)
        return sources is not None and (not sources or head.source in sources)


def text_in(stored: str) -> str:
    """Of a `SignalReceived`, from its fields as JSON."""
    try:
        return _stored_of(stored).text
    except ValueError:
        return ""


def protective_signals(program: Program) -> Sieve:
    """Those that are declared so, and those whose reducers feed a reflex that closes a scope."""
    routes = _from_outside(program)
    return Sieve(route for route in routes if route.is_protective or _may_close(program, route))


def informative_signals(program: Program) -> Sieve:
    """After a time down, any of these may be a reason not to make a call queued before it."""
    routes = _from_outside(program)
    return Sieve(route for route in routes if route.reducers or route.buffers or route.trips)


def _from_outside(program: Program) -> list[Route]:
    return [
        route for route in program.routes.values() if not issubclass(route.signal, Notice | Outcome)
    ]


def _may_close(program: Program, route: Route) -> bool:
    """Where the code does not show it, a reflex that names what it relies on is believed."""
    world = program.unit.world
    for reducer in route.reducers:
        written = fields_named(reducer.apply, world)
        for reflex in program.reflexes.values():
            if reflex.declared.closes:
                read = fields_named(reflex.when, world)
                if written is not None and read is not None:
                    if written & read:
                        return True
                elif written != set() and not reflex.declared.relies_on:
                    return True
    return False
