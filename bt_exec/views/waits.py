"""What a run is waiting for, worked out from its ledger entries and its details."""

from collections.abc import Iterable

from bt_exec.query.facts import SETTLES_A_CALL
from bt_exec.query.rows import Entry, Request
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
        self._on_fallback: dict[str, str] = {}
        """The name of each such Simplex, by its path."""
        self._at_rest: set[str] = set()

    def note(self, entry: Entry) -> None:
        match entry.kind, entry.data:
            case kind, {"key": str(key), "tool": tool} if kind in _CALL_WAITS:
                self._open[key] = _CALL_WAITS[kind].format(tool=tool)
            case kind, {"key": str(key)} if kind in SETTLES_A_CALL:
                self._open.pop(key, None)
            case "request.opened", {"key": str(key)}:
                self._open.pop(key, None)
            case "job.cancelling", {"node": str(node)}:
                self._open[node] = f"the job {node} to end"
            case "job.ended" | "run.escalated", {"node": str(node)}:
                self._open.pop(node, None)
            case "simplex.switched" | "simplex.followed", {"switch": str(name), "node": node}:
                self._on_fallback[node] = name
                self._at_rest.discard(node)
            case "simplex.returned", {"node": node}:
                self._on_fallback.pop(node, None)
            case "run.ticked", {"statuses": dict(statuses)}:
                self._follow(statuses)

    def _follow(self, statuses: dict[str, str]) -> None:
        """A Simplex that finishes, or is stopped from above and begins anew, records no return."""
        for node in [*self._on_fallback]:
            if statuses.get(f"{node}/advanced") in ("R", "S"):
                del self._on_fallback[node]
            elif statuses.get(node) == "R":
                self._at_rest.discard(node)
            elif node in statuses:
                self._at_rest.add(node)

    def sentences(self, run: RunDetails, requests: Iterable[Request]) -> list[str]:
        """`requests` are its open ones, which know of yeses that were carried over."""
        if run.has_ended:
            return []
        names = (name for node, name in self._on_fallback.items() if node not in self._at_rest)
        told = [f"The fallback of '{name}' has control." for name in dict.fromkeys(names)]
        waits, due = [*self._open.values(), *map(_answer_to, requests)], run.next_timer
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


def _answer_to(request: Request) -> str:
    who, notes = " or ".join(request.roles), []
    if request.people > 1:
        names = f": {', '.join(request.approved_by)}" if request.approved_by else ""
        notes.append(f"approved by {len(request.approved_by)} of {request.people}{names}")
    if request.passes_to and request.passes_at:
        notes.append(f"it passes to {request.passes_to} at {moment(request.passes_at)}")
    elif request.passes_to:
        notes.append(f"it has passed to {request.passes_to}")
    more = f" ({'; '.join(notes)})" if notes else ""
    return f"{who} to answer request {request.id} by {moment(request.expires)}{more}"
