"""Short ways to say things to the refund desk, and to read what it did."""

from pydantic_core import to_json

import bt_exec as bt
from trees.refund_desk import unit
from trees.refund_desk.desk import RefundRequested


def request(order="A", amount=10, reason="late"):
    return RefundRequested(order=order, amount=amount, reason=reason)


def desk(*signals, **options):
    sim = bt.Simulator(unit, **options)
    for signal in signals:
        sim.send(signal)
    return sim


def statuses(sim):
    return {run.key: run.status for run in sim.runs()}


def truth(sim):
    """Each attempt's tool, with a question mark if it had no effect."""
    return " ".join(attempt.tool + ("" if attempt.landed else "?") for attempt in sim.attempts)


def everything(sim):
    state = list(sim._state.scan(""))
    return to_json([list(sim.ledger()), state, sim.attempts, sim.now])
