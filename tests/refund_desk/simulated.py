"""The desk on the simulator."""

from datetime import UTC, datetime, timedelta

import bt_exec as bt
from trees.refund_desk import unit

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
INSTANT = timedelta(microseconds=1)


class Desk(bt.Simulator):
    def __init__(self, *signals):
        super().__init__(unit, start=NOON)
        for signal in signals:
            self.send(signal)

    def calls(self, order=None):
        """The tools that were tried, in order: all, or those for one order."""
        run = order and self.run(order).id
        return " ".join(a.tool for a in self.attempts if run in (None, a.run))

    def outcome(self, order="A"):
        run = self.run(order)
        return run.mode, run.status, self.calls(order)

    def paid(self):
        return [(p.order, str(p.amount)) for p in self.landed(unit.tools["pay"])]

    def request_for(self, order="A"):
        [request] = [request for request in self.approvals() if request.key == order]
        return request.id

    def reasons_ignored(self):
        return [entry.data["reason"] for entry in self.ledger(kind="signal.ignored")]


def proposal(amount, decision="pay"):
    return {"decision": decision, "amount": amount, "why": "so it seems"}
