"""How a step names a call or a request before it exists: by its run's key or id, and its tool."""

from collections.abc import Sequence
from typing import Any, Self, TypeVar

from pydantic import Field

from bt_exec.analysis.scenario.values import Part, ToolName
from bt_exec.drivers.simulator.flights import Flight
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.model.errors import Error, brief
from bt_exec.query.rows import Request

T = TypeVar("T")


class NothingThere(Error):
    """What a step names does not exist at that moment."""


class Which(Part):
    """What is left out matches any. `nth` picks among those that match: the oldest is 1."""

    run: str | None = None
    tool: ToolName | None = None
    nth: int = Field(default=1, ge=1, strict=True)

    @classmethod
    def of(cls, simulator: Simulator, it: Flight | Request, /, **fields: Any) -> Self:
        """The step that picks exactly this open attempt or request."""
        name = name_of(simulator, it.run)
        peers = simulator.in_flight() if isinstance(it, Flight) else simulator._requests()
        alike = [peer for peer in peers if (peer.run, peer.tool) == (it.run, it.tool)]
        return cls(run=name, tool=it.tool, nth=alike.index(it) + 1, **fields)

    def _pick(self, simulator: Simulator, what: str, among: Sequence[tuple[str, Any, T]]) -> T:
        """`among` holds a run's id, a tool's name and the thing."""
        run = self.run and id_of(simulator, self.run)
        found = [it for id, tool, it in among if run in (None, id) and self.tool in (None, tool)]
        if len(found) >= self.nth:
            return found[self.nth - 1]
        others = [f"{tool or 'one'} of {simulator.run(id).key or id}" for id, tool, _ in among[:10]]
        raise NothingThere(f"no such {what}. There is: {brief(', '.join(others)) or 'none'}")

    def _flight(self, simulator: Simulator) -> Flight:
        flights = [(flight.run, flight.tool, flight) for flight in simulator.in_flight()]
        return self._pick(simulator, "manual attempt is in flight", flights)

    def _request(self, simulator: Simulator, requests: list[Request]) -> str:
        return self._pick(simulator, "request is open", [(r.run, r.tool, r.id) for r in requests])

    def _named(self, otherwise: str = "the call") -> str:
        number = f" (number {self.nth})" if self.nth > 1 else ""
        return f"{self.tool or otherwise}{number}" + (f" for {self.run}" if self.run else "")


def name_of(simulator: Simulator, run_id: str) -> str:
    """Its key, if that means this run."""
    key = simulator.run(run_id).key
    return key if key and simulator.run(key).id == run_id else run_id


def id_of(simulator: Simulator, run: str) -> str:
    try:
        return simulator.run(run).id
    except Error as error:
        raise NothingThere(str(error)) from None
