"""What a run is waiting for, worked out from its ledger entries and its details."""

from bt_exec.query.facts import CLOSES_A_REQUEST, SETTLES_A_CALL
from bt_exec.query.rows import Entry
from bt_exec.query.runs import RunDetails
from bt_exec.views.text import moment

_CALL_WAITS = {
    "call.proposed": "{tool} to reach the gate",
    "call.resumed": "{tool} to reach the gate",
    "call.held": "the gate to let {tool} through",
    "call.sent": "the outcome of {tool}",
    "call.reconciling": "the receiver to say whether {tool} happened",
    "call.delayed": "the next try of {tool}",
    "call.in_doubt": "a person to say whether {tool} happened",
}


class Waits:
    """Give it a run's entries in order."""

    def __init__(self) -> None:
        self._open: dict[str, str] = {}
        self._on_fallback: dict[str, None] = {}

    def note(self, entry: Entry) -> None:
        match entry.kind, entry.data:
            case kind, {"key": str(key), "tool": tool} if kind in _CALL_WAITS:
                self._open[key] = _CALL_WAITS[kind].format(tool=tool)
            case kind, {"key": str(key)} if kind in SETTLES_A_CALL:
                self._open.pop(key, None)
            case "request.opened", {"request": str(request), "role": role, "expires": expires}:
                self._open.pop(entry.data.get("key", ""), None)
                self._open[request] = f"{role} to answer request {request} by {moment(expires)}"
            case kind, {"request": str(request)} if kind in CLOSES_A_REQUEST:
                self._open.pop(request, None)
            case "job.cancelling", {"node": str(node)}:
                self._open[node] = f"the job {node} to end"
            case "job.ended" | "run.escalated", {"node": str(node)}:
                self._open.pop(node, None)
            case "simplex.switched" | "simplex.followed", {"switch": str(name)}:
                self._on_fallback[name] = None
            case "simplex.returned", {"switch": str(name)}:
                self._on_fallback.pop(name, None)

    def sentences(self, run: RunDetails) -> list[str]:
        if run.has_ended:
            return []
        told = [f"The fallback of '{name}' has control." for name in self._on_fallback]
        waits, due = [*self._open.values()], run.next_timer
        if run.is_suspended_by_a_reflex or run.suspended_by is not None:
            waits.append("its suspension to end")
        if run.is_parked:
            waits.append("a definition that it fits, or to be cancelled")
        if not waits and (due is None or run.is_watching):
            waits.append("a signal or a change in the world")
        told += [f"It is waiting for {what}." for what in waits]
        if due is not None and not run.is_parked and run.suspended_by is None:
            told.append(
                f"{'Its next timer is at' if waits else 'It is waiting until'} {moment(due)}."
            )
        return told
