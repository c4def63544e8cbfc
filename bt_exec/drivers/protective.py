"""Which signals may be a reason not to make a call, so that calls wait until they are read."""

import dis
from collections.abc import Iterable
from inspect import Parameter
from itertools import pairwise

import msgspec

from bt_exec.kernel.program import Program, Route
from bt_exec.model.binding import Bound, required_parameters
from bt_exec.model.signal import Envelope, Outcome, Signal

_NOT_THE_WORLD = ("signal", "envelope", "now", "clock", "switches")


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
    return Sieve(route for route in routes if route.reducers or route.mailboxes or route.trips)


def _from_outside(program: Program) -> list[Route]:
    return [route for route in program.routes.values() if not issubclass(route.signal, Outcome)]


def _may_close(program: Program, route: Route) -> bool:
    """Where the code does not show it, a reflex that names what it relies on is believed."""
    fields = set(program.unit.world.model_fields)
    for reducer in route.reducers:
        written = _fields_used(reducer.apply, fields)
        for reflex in program.reflexes.values():
            if reflex.declared.closes:
                read = _fields_used(reflex.when, fields)
                if written is not None and read is not None:
                    if written & read:
                        return True
                elif written != set() and not reflex.declared.relies_on:
                    return True
    return False


def _fields_used(bound: Bound, fields: set[str]) -> set[str] | None:
    """None if the function does more with the world than name its fields."""
    code = getattr(bound.function, "__code__", None)
    worlds = {each.name for each in required_parameters(bound.function) if _may_be_the_world(each)}
    if code is None or not worlds <= set(code.co_varnames) - set(code.co_cellvars):
        return None
    used = set()
    # `world.count += 1` copies the world on the way to its field.
    for load, use in pairwise(it for it in dis.get_instructions(code) if it.opname != "COPY"):
        if "LOAD_FAST" in load.opname:
            # Since Python 3.13 one instruction may load two names.
            *under, top = load.argval if isinstance(load.argval, tuple) else [load.argval]
            names_a_field = "_ATTR" in use.opname and use.argval in fields
            if worlds & {*under} or (top in worlds and not names_a_field):
                return None
            if top in worlds:
                used.add(use.argval)
    return used


def _may_be_the_world(parameter: Parameter) -> bool:
    kind = parameter.annotation
    is_another = isinstance(kind, type) and issubclass(kind, Signal | Envelope)
    return not is_another and parameter.name not in _NOT_THE_WORLD
