"""What a run is waiting for, worked out from its ledger entries."""

from bt_exec.drivers.rows import Entry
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
        self._has_ended = False

    def note(self, entry: Entry) -> None:
        match entry.kind, entry.data:
            case kind, {"key": str(key), "tool": tool} if kind in _CALL_WAITS:
                self._open[key] = _CALL_WAITS[kind].format(tool=tool)
            case "call.done" | "call.refused" | "call.withdrawn", {"key": str(key)}:
                self._open.pop(key, None)
            case "request.opened", {"request": str(request), "role": role, "expires": expires}:
                self._open.pop(entry.data.get("key", ""), None)
                self._open[request] = f"{role} to answer request {request} by {moment(expires)}"
            case kind, {"request": str(request)} if kind.startswith("request."):
                self._open.pop(request, None)
            case "run.suspended", _:
                self._open["suspension"] = "its suspension to end"
            case "run.resumed", _:
                self._open.pop("suspension", None)
            case "simplex.switched" | "simplex.followed", {"switch": str(name)}:
                self._on_fallback[name] = None
            case "simplex.returned", {"switch": str(name)}:
                self._on_fallback.pop(name, None)
            case "run.parked", _:
                self._open["parking"] = "a definition that it fits, or to be cancelled"
            case "run.unparked", _:
                self._open.pop("parking", None)
            case "run.ended", _:
                self._has_ended = True

    def sentences(self) -> list[str]:
        if self._has_ended:
            return []
        waits = self._open.values() or ["a time, a signal or a change in the world"]
        switched = [f"The fallback of '{name}' has control." for name in self._on_fallback]
        return switched + [f"It is waiting for {what}." for what in waits]
