"""What each box of a run shows, worked out from the run's entries in order.

The ledger has py_trees' statuses, which forget: stopping a branch also blanks the nodes in it that
had finished. A picture keeps their results until the branch is entered again.
"""

from collections.abc import Iterable

from bt_exec.kernel.build.site import within
from bt_exec.kernel.build.sketch import RECHECKS, Row
from bt_exec.query.facts import is_by_a_monitor
from bt_exec.query.rows import Entry
from bt_exec.views.diagram.boxes import approval_path, monitor_path, none_path
from bt_exec.views.diagram.model import Layer, Status

_BY_LETTER = {"R": Status.RUNNING, "S": Status.SUCCEEDED, "F": Status.FAILED}
_ANSWERS = {
    "request.approved": Status.SUCCEEDED,
    "request.edited": Status.SUCCEEDED,
    "request.rejected": Status.FAILED,
    "request.expired": Status.FAILED,
    "request.withdrawn": Status.STOPPED,
}
_FATES = {
    "call.in_doubt": Status.IN_DOUBT,
    "call.undone": Status.UNDONE,
    "call.done": None,
    "call.refused": None,
}
_OF_A_CANCEL = {
    "job.cancelling": Status.RUNNING,
    "job.ended": Status.SUCCEEDED,
    "run.escalated": Status.FAILED,
}
_PATIENT = ("sequence", "parallel", "loop")
_BUSY = (Status.RUNNING, Status.SUSPENDED)


class Statuses:
    def __init__(self) -> None:
        self.shown: dict[str, Status] = {}
        self._own: dict[str, Status] = {}
        self._changed: dict[str, Status] = {}
        self._rows: dict[str, Row] = {}
        self._blanked: set[str] = set()
        """Paths that py_trees has forgotten, and that still show how they ended."""
        self._suspending: set[str] = set()
        self._is_held_by_a_person = False
        self._left: set[str] = set()
        """The advanced sides that have lost control since the last tick."""
        self._raised: set[str] = set()
        self._fates: dict[str, Status] = {}
        """What became of a node's call, where that says more than the node's own status."""
        self._cancels: dict[str, str] = {}
        self._latest_call: dict[str, str] = {}
        self._node_of_call: dict[str, str] = {}
        self._approval_of_request: dict[str, str] = {}

    def learn(self, rows: Iterable[Row]) -> None:
        self._rows |= {row["path"]: row for row in rows}

    def reset(self, paths: Iterable[str], status: Status) -> None:
        for path in paths:
            self._blanked.discard(path)
            self._fates.pop(path, None)
            self._changed[path] = self.shown[path] = self._own[path] = status

    def take(self, entry: Entry) -> dict[str, Status]:
        """Returns what has changed since the last entry."""
        match entry.kind, entry.data:
            case "run.ticked" | "run.turns_pruned", {"statuses": letters} if letters:
                self._tick(self._stopped_at_the_gate(letters) | letters)
            case "run.ended", _:
                for path in [path for path, status in self._own.items() if status in _BUSY]:
                    self._set(path, Status.STOPPED)
            case "mode.chosen", {"node": node, "mode": mode}:
                self._set(none_path(node), Status.SUCCEEDED if mode == "none" else Status.IDLE)
            case "mode.preempted", {"node": node}:
                self._set(none_path(node), Status.SUCCEEDED)
            case "simplex.switched", {"node": node, "property": name}:
                self._left.add(f"{node}/{Layer.ADVANCED}")
                if is_by_a_monitor(entry.data) and name in self._monitors(node):
                    self._set(monitor_path(node, name), Status.FAILED)
            case "simplex.shadowed", {"node": node, "property": name}:
                if name in self._monitors(node):
                    self._set(monitor_path(node, name), Status.FAILED)
            case "simplex.returned", {"node": node}:
                for name in self._monitors(node):
                    self._set(monitor_path(node, name), Status.IDLE)
            case "run.suspended", {"node": node}:
                self._suspending.add(node)
                self._show_suspensions()
            case "run.resumed", {"node": node}:
                self._suspending.discard(node)
                self._show_suspensions()
            case "run.suspended" | "run.resumed", {"person": _}:
                self._is_held_by_a_person = entry.kind == "run.suspended"
                self._show_suspensions()
            case "node.failed", {"node": node} if node in self._rows:
                self._raised.add(node)
                self._set(node, Status.FAILED)
            case kind, {"node": node} if kind in _OF_A_CANCEL:
                # It unwinds outside the tree, so no tick tells of it.
                if kind == "job.cancelling" or self._of(f"{node}/cancel") is Status.RUNNING:
                    self._set(f"{node}/cancel", _OF_A_CANCEL[kind])
                    self._cancels[node] = f"{node}/cancel"
            case "call.proposed", {"key": key, "node": node} if "undoes" not in entry.data:
                self._node_of_call.pop(self._latest_call.get(node, ""), None)
                self._node_of_call[key], self._latest_call[node] = node, key
                self._set(approval_path(node), Status.IDLE)
                self._fate(node, None)
                if cancel := self._cancels.pop(node, ""):
                    self._set(cancel, Status.IDLE)
            case kind, {"key": key} if kind in _FATES and key in self._node_of_call:
                self._fate(node := self._node_of_call[key], _FATES[kind])
                if kind == "call.done" and self._of(node) is Status.STOPPED:
                    # It was in flight when its node was stopped, and has landed all the same.
                    self._set(node, Status.SUCCEEDED)
            case "request.opened", {"key": key, "request": request} if key in self._node_of_call:
                path = self._approval_of_request[request] = approval_path(self._node_of_call[key])
                self._set(path, Status.RUNNING)
            case kind, {"request": request} if kind in _ANSWERS:
                if path := self._approval_of_request.pop(request, ""):
                    self._set(path, _ANSWERS[kind])
        changed, self._changed = self._changed, {}
        return changed

    def _stopped_at_the_gate(self, letters: dict[str, str]) -> dict[str, str]:
        """A monitor that refuses a proposal stops its side between ticks, so no tick says so."""
        sides = {side for side in self._left - letters.keys() if self._of(side) in _BUSY}
        self._left.clear()
        paths = (path for path in self._own if path in self._rows) if sides else ()
        return {path: "I" for path in paths if _is_under(path, sides)}

    def _tick(self, letters: dict[str, str]) -> None:
        stopped = {path for path, new in letters.items() if new == "I" and self._of(path) in _BUSY}
        renewed = {path for path in stopped if self._is_renewed(path, letters)}
        stopped -= {path for path in stopped if _is_under(path, renewed)}
        entered = {path for path, new in letters.items() if new != "I" and path in self._blanked}
        for path in [p for p in self._blanked if _is_under(p, entered)] if entered else ():
            self._blank(path)
        for path, letter in letters.items():
            if self._of(path) is Status.ABSENT:
                continue
            if self._is_reflex(path):
                # It succeeds while it holds, which is when it is the one in charge.
                has_aborted = letters.get(path.rpartition("/")[0]) == "F"
                holds = Status.SUCCEEDED if has_aborted else Status.RUNNING
                self._set(path, holds if letter == "S" else Status.IDLE)
            elif letter != "I":
                self._blanked.discard(path)
                self._set(path, _BY_LETTER[letter])
            elif path in self._raised or _is_under(path, stopped):
                self._blanked.add(path)
                self._set(path, Status.STOPPED if path in stopped else self._of(path))
            else:
                self._blank(path)
        self._blanked |= self._raised - letters.keys()
        self._raised.clear()
        if self._suspending:
            self._suspending -= {node for node in letters if self._of(node) not in _BUSY}
            self._show_suspensions()

    def _is_renewed(self, path: str, letters: dict[str, str]) -> bool:
        """A loop's turn can end and the next begin between two entries. That is no stop.

        It shows as a running child gone blank beneath a parent that would never stop it and go on.
        """
        above = path.rpartition("/")[0]
        row = self._rows.get(above, {})
        is_patient = row.get("family") in _PATIENT and row.get("note") != RECHECKS
        return is_patient and above not in letters and self._of(above) in _BUSY

    def _blank(self, path: str) -> None:
        self._blanked.discard(path)
        for each in (path, approval_path(path), none_path(path)):
            self._set(each, Status.IDLE)

    def _fate(self, path: str, fate: Status | None) -> None:
        self._fates.pop(path, None)
        self._fates |= {path: fate} if fate else {}
        self._set(path, self._of(path))

    def _show_suspensions(self) -> None:
        for path, status in [*self._own.items()]:
            if status in _BUSY and path in self._rows:
                own = path.rpartition("/")[0] if self._is_reflex(path) else path
                is_held = any(node != own and within(path, node) for node in self._suspending)
                is_held |= self._is_held_by_a_person
                self._set(path, Status.SUSPENDED if is_held else Status.RUNNING)

    def _is_reflex(self, path: str) -> bool:
        return self._rows.get(path, {}).get("family") == "reflex"

    def _monitors(self, simplex: str) -> Iterable[str]:
        names: Iterable[str] = self._rows.get(simplex, {}).get("monitors", ())
        return names

    def _of(self, path: str) -> Status:
        return self._own.get(path, Status.IDLE)

    def _set(self, path: str, status: Status) -> None:
        self._own[path] = status
        status = self._fates.get(path, status)
        if self.shown.get(path, Status.IDLE) is not status:
            self._changed[path] = self.shown[path] = status


def _is_under(path: str, tops: set[str]) -> bool:
    while path and path not in tops:
        path = path.rpartition("/")[0]
    return bool(path)
