"""Which partition a signal is for, by the unit's declaration."""

from typing import NamedTuple
from uuid import UUID

from bt_exec.drivers.temporalio.names import DEFAULT
from bt_exec.kernel.build.program import Program, Route
from bt_exec.kernel.state import signal_buffer
from bt_exec.ledger.events import SignalReceived
from bt_exec.model import cloudevent
from bt_exec.model.errors import DefinitionError, Error, brief, describe
from bt_exec.model.exposure import hiding_secrets
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Outcome, Signal

LONGEST_NAME = 100


class Routed(NamedTuple):
    """`partition` is None for all of them."""

    signal: SignalReceived
    partition: str | None
    is_protective: bool = False


class Router:
    def __init__(self, program: Program) -> None:
        self._routes = program.routes
        self._partitioning = program.unit.partitioning
        self._protective = _protective(program.routes)
        signals = self._partitioning.everywhere if self._partitioning else ()
        self.everywhere = {signal.__signal_type__: self._orders(signal) for signal in signals}
        """For each type that goes to every partition, the orders of its reducers."""
        self.orders = _orders_with_alarms(program.routes) | self.everywhere
        """The same, with the types that bear on an alarm, which new code may send everywhere."""

    @hiding_secrets
    def route(self, received: SignalReceived) -> Routed:
        """What no partition would accept goes to the default one, whose kernel records why."""
        signal = read_signal(self._routes, received)
        if not isinstance(signal, Signal):
            return Routed(received, DEFAULT)
        if signal.__signal_type__ in self.everywhere:
            return Routed(received, None, is_protective=True)
        try:
            name = _name(self._partitioning.by(signal)) if self._partitioning else DEFAULT
        except Exception as error:
            problem = f"it has no partition: {describe(error)}"
            return Routed(SignalReceived(received.text, problem), DEFAULT)
        return Routed(received, name, signal.__signal_type__ in self._protective)

    def _orders(self, signal: type[Signal]) -> list[str]:
        route = self._routes.get(signal.__signal_type__)
        orders = [reducer.order for reducer in route.reducers] if route else []
        if not orders or None in orders:
            raise DefinitionError(
                f"partition: {signal.__name__} goes everywhere, so it needs a reducer, and each of "
                "its reducers an order=. A partition that starts later hears the newest of each."
            )
        return [order for order in orders if order]


@hiding_secrets
def read_signal(routes: dict[str, Route], received: SignalReceived) -> Signal | str | None:
    """The signal, or why it is invalid, or None if the unit does not listen to it."""
    try:
        if received.problem:
            return received.problem
        event = cloudevent.parse(received.text)
        route = routes.get(event.type)
        if route is None or issubclass(route.signal, Notice | Outcome):
            return None
        may_send = event.source in (route.signal.__signal_sources__ or [event.source])
        return signal_buffer.validated(route.signal, event.data) if may_send else None
    except Exception as error:
        return str(error) if isinstance(error, cloudevent.InvalidSignal) else describe(error)


def _protective(routes: dict[str, Route]) -> set[str]:
    """With the other side of their orders, lest a refused all-clear be resent after an alarm."""
    reducers = [(kind, reducer) for kind, route in routes.items() for reducer in route.reducers]
    alarms = {kind for kind, route in routes.items() if route.is_protective}
    orders = {reducer.order for kind, reducer in reducers if kind in alarms and reducer.order}
    return alarms | {kind for kind, reducer in reducers if reducer.order in orders}


def _orders_with_alarms(routes: dict[str, Route]) -> dict[str, list[str]]:
    reducers = [reducer for route in routes.values() for reducer in route.reducers]
    alarms = {reducer.order for reducer in reducers if reducer.protective}
    orders = {
        kind: [each.order for each in route.reducers if each.order and each.order in alarms]
        for kind, route in routes.items()
    }
    return {kind: names for kind, names in orders.items() if names}


def _name(value: object) -> str:
    if value is None:
        return DEFAULT
    name = str(value)
    if not (isinstance(value, str | int | UUID) and name.isprintable()) or len(name) > LONGEST_NAME:
        raise Error(f"{brief(repr(value), 60)} is not a name of up to {LONGEST_NAME} characters")
    return name
