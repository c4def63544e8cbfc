"""Fail over from a dependency, and back: a circuit breaker.

    closed -- failures in a row --> open -- cool-down --> half-open -- probe, fail back --> closed
                                      ^--------- either fails ---+

The state is in the world, and each probe is a short response of its own, so an outage of any
length leaves no run waiting.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from py_trees.composites import Selector
from py_trees.decorators import Inverter
from pydantic import BaseModel

import bt_exec as bt
from reflexes.wiring import Scopes, Where, duration, every_signal, marker, require_world

State = Literal["closed", "open", "half-open"]


class Circuit(BaseModel):
    state: State = "closed"
    failures: int = 0
    closed_at: datetime | None = None
    next_probe: datetime | None = None


class Circuits(BaseModel):
    """The part of a world that `circuit_breaker` needs."""

    circuits: bt.Table[str, Circuit] = bt.Table()

    def circuit(self, name: str) -> Circuit:
        return self.circuits.get(name, Circuit())


def circuit_breaker(
    unit: bt.Unit,
    name: str,
    *,
    failures: Iterable[type[bt.Signal]],
    successes: Iterable[type[bt.Signal]],
    probe: bt.Behaviour,
    fail_over: bt.Behaviour | None = None,
    fail_back: bt.Behaviour | None = None,
    threshold: int = 3,
    cool_down: timedelta | float = 60,
    closes: Scopes = (),
    where: Where = every_signal,
    priority: int = 500,
) -> bt.Reflex:
    """Hold from `threshold` failures in a row until a probe passes. The world inherits `Circuits`.

        circuit_breaker(
            unit, "database", failures=[CheckFailed], successes=[CheckPassed], probe=bt.Act(ping),
            fail_over=bt.Act(route, {"to": "standby"}), fail_back=bt.Act(route, {"to": "primary"}),
        )

    Outcomes serve as signals too: `failures=[query.refused, query.in_doubt]`, which includes
    what the gate refuses. Each cool-down starts when `fail_over` or the last probe has settled,
    well or badly, so they never overlap. The circuit closes once `fail_back` is done.
    """
    require_world(unit, Circuits, name)
    pause = duration(cool_down, f"reflex {name}: cool_down")
    if not isinstance(threshold, int) or threshold < 1:
        raise bt.DefinitionError(f"reflex {name}: threshold is {threshold!r}. Give 1 or more.")
    mark = marker(unit, f"{name}: circuit")

    def is_closed(world: Circuits) -> bool:
        return world.circuit(name).state == "closed"

    def is_time_to_probe(world: Circuits, clock: bt.Clock) -> bool:
        due = world.circuit(name).next_probe
        return due is not None and clock.reached(due)

    def counts(world: Circuits, signal: bt.Signal, envelope: bt.Envelope) -> bool:
        # A late report of the last outage must not begin another.
        closed_at = world.circuit(name).closed_at
        is_news = closed_at is None or envelope.time >= closed_at
        return is_news and is_closed(world) and where(signal)

    def count_failure(world: Circuits, signal: bt.Signal, envelope: bt.Envelope) -> None:
        if counts(world, signal, envelope):
            circuit = world.circuits.setdefault(name, Circuit())
            circuit.failures += 1
            if circuit.failures >= threshold:
                circuit.state = "open"

    def count_success(world: Circuits, signal: bt.Signal, envelope: bt.Envelope) -> None:
        if counts(world, signal, envelope) and name in world.circuits:
            world.circuits[name].failures = 0

    for failure in failures:
        unit.reducer(on=failure)(count_failure)
    for success in successes:
        unit.reducer(on=success)(count_success)

    @unit.reducer(on=mark.done)
    def change_state(world: Circuits, signal: bt.Outcome, now: datetime) -> None:
        circuit = world.circuits.setdefault(name, Circuit())
        circuit.state = signal.arguments.state
        circuit.next_probe = now + pause if circuit.state == "open" else None
        if circuit.state == "closed":
            circuit.failures, circuit.closed_at = 0, now

    def enter(state: State) -> bt.Behaviour:
        return bt.Act(mark, {"state": state}, name=state)

    # A probe that fails is no fault of the response, which is then not listed as failed.
    still_down = Inverter("still down", probe)
    recover = bt.Steps(*filter(None, [fail_back]), enter("closed"), name="recover")
    trial = bt.Finally(
        bt.Steps(enter("half-open"), Selector("probe", True, [still_down, recover])),
        bt.Fallback(bt.Condition(is_closed), enter("open")),
    )
    unit.reflex(f"{name}: probe", when=is_time_to_probe, do=trial, priority=priority)
    return unit.reflex(
        name,
        when=lambda world: not is_closed(world),
        closes=closes,
        do=bt.Finally(fail_over, enter("open")) if fail_over else enter("open"),
        priority=priority,
    )
