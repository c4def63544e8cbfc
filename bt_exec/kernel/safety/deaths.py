"""Sets aside a tool that seems to kill the process, so that it cannot keep the unit down.

Nothing says which attempt in flight was to blame, so each of their tools is suspected until one of
its attempts ends. Responses and immediate calls are neither suspected nor held: to do without a
brake is worse than to die again.
"""

from collections.abc import Iterable

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, DeathsRecord, SwitchRecord, encode
from bt_exec.kernel.work import notices, wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.notices import Switched

MOST_IN_A_ROW = 5


def count(txn: Transaction, in_flight: Iterable[CallRecord]) -> None:
    """A process has died with these in flight. One death may be reported call by call."""
    for call in in_flight:
        deaths = txn.meta.deaths.get(call.tool) or DeathsRecord()
        if call.lane != "ordinary" or (deaths.latest and (call.sent or 0) <= deaths.latest):
            continue
        deaths.count, deaths.latest = deaths.count + 1, txn.meta.seq
        txn.meta.deaths[call.tool] = deaths
        if deaths.count == MOST_IN_A_ROW:
            del txn.meta.deaths[call.tool]
            _set_aside(txn, call.tool)


def is_set_aside(txn: Transaction, tool: str) -> bool:
    return tool in txn.meta.set_aside


def rearm(txn: Transaction, tool: str, by: str) -> None:
    txn.meta.set_aside.remove(tool)
    txn.meta.deaths.pop(tool, None)
    txn.view.delete(keys.set_aside(tool))
    txn.record(facts.ToolRearmed(tool=tool, by=by))
    wakeups.changed(txn, keys.set_aside(tool))


def _set_aside(txn: Transaction, tool: str) -> None:
    if is_set_aside(txn, tool):
        return
    why = (
        f"the tool is set aside: it was in flight at {MOST_IN_A_ROW} deaths of the process in a row"
    )
    txn.record(facts.ToolSetAside(tool=tool, deaths=MOST_IN_A_ROW))
    txn.meta.set_aside.append(tool)
    switch = SwitchRecord(tool, back="rearm", is_engaged=True, engaged_at=txn.now, why=why)
    txn.view.put(keys.set_aside(tool), encode(switch))
    notices.send(txn, Switched, None, switch=tool, reason=why)
