"""Which old entries stay, of a run that has a loop and is still in the state.

Its past turns go. So does what came and went around them: the spells of a Simplex on its fallback,
a reflex's suspensions, and in a standing run all else that it no longer stands on.
"""

from bt_exec.drivers.sweeping import standing
from bt_exec.drivers.sweeping.rows import Data, Row
from bt_exec.kernel.build.site import within
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.past_turns import latest_turn_above
from bt_exec.kernel.state.records import CallRecord, RequestRecord, RunRecord
from bt_exec.kernel.state.view import View
from bt_exec.ledger import facts

SWITCHES = ("simplex.switched", "simplex.followed")
_CHOICES = ("mode.", "plan.", "strategy.", "subtree.")
_OF_A_CALL = ("call.", "attempt.", "reasoner.")


class LoopingRun:
    """Give it the run's entries in order. What ends an episode stays if its beginning has."""

    def __init__(self, view: View, run: RunRecord, turns: dict[str, int]) -> None:
        self._view, self._run, self._turns = view, run, turns
        self._latest = max(turns.values())
        self._is_standing = not run.is_response and view.get(keys.run_input(run.id)) is None
        self._has_turned = self._follows_news = False
        self._switching: set[str] = set()
        self._begun: set[tuple[str, object]] = set()

    def keeps(self, row: Row, data: Data, *, is_spared: bool) -> bool:
        """An entry that `is_spared` stays in any case."""
        if row.kind == facts.TurnsPruned.KIND:
            self._has_turned, self._follows_news = True, False
            return True
        if row.kind in SWITCHES:
            self._switching.add(data["node"])
        is_kept = is_spared or row.seq > self._latest or self._stands(row, data)
        if is_kept:
            self._note_episodes(row, data)
        self._follows_news = is_kept and row.kind != facts.RunTicked.KIND
        paths = data.get("statuses", ()) if row.kind == "run.ticked" else [data.get("node", "")]
        self._has_turned = self._has_turned or any(
            latest_turn_above(self._turns, path) is not None for path in paths
        )
        return is_kept

    def _stands(self, row: Row, data: Data) -> bool:
        kind, view, begun = row.kind, self._view, self._begun
        match kind, data:
            case "run.ticked", {"statuses": paths}:
                return self._follows_news or not all(self._is_past(path, row) for path in paths)
            case "call.proposed", {"key": key, "node": node}:
                return not self._is_past(node, row) or self._has_call(key)
            case "request.opened", {"key": key}:
                return ("call", key) in begun
            case "request.opened", {"request": request, "node": node}:
                record = read(view, RequestRecord, keys.request(request))
                return not self._is_past(node, row) or bool(record and record.status == "open")
            case _, {"key": key} if kind.startswith(_OF_A_CALL):
                return ("call", key) in begun
            case _, {"request": request} if kind.startswith(("request.", "answer.")):
                return ("request", request) in begun
            case "simplex.followed", {"node": node} if latest_turn_above(self._turns, node):
                # A Simplex in a loop follows its switch anew in each turn.
                return not self._is_past(node, row)
            case "simplex.switched" | "simplex.followed", {"node": node}:
                return not self._is_past(node, row) or standing.is_of_a_standing_switch(
                    view, row, data
                )
            case "switch.released", {"switch": name}:
                return ("release", name) in begun
            case "simplex.returned" | "run.resumed", {"node": node}:
                return (kind, node) in begun
            case "run.suspended", {"node": _, "by": reflex}:
                return not self._has_turned or standing.is_of_a_standing_onset(view, row, reflex)
            case "run.escalated", _ if row.seq in self._run.not_cleaned_up.values():
                return True
            case "subtree.pruned", {"root": root}:
                return ("graft", root) in begun
            case "simplex.shadowed", _:
                return not self._has_turned
            case _, {"node": node} if kind.startswith(_CHOICES):
                return row.seq > (latest_turn_above(self._turns, node) or 0)
            case "saga.aborted" | "planner.aborted", _ if self._follows_news:
                return True
            case _, {"node": node}:
                return not self._is_past(node, row)
        # The rest begin or end the run, or tell of what people and deploys did to it.
        return kind.startswith("run.") or kind.endswith(".refused") or not self._has_turned

    def _is_past(self, path: str, row: Row) -> bool:
        if (began := latest_turn_above(self._turns, path)) is not None:
            return row.seq <= began
        is_switching = any(within(path, simplex) for simplex in self._switching)
        return self._has_turned and (self._is_standing or is_switching)

    def _has_call(self, key: str) -> bool:
        call = read(self._view, CallRecord, keys.call(self._run.id, key.partition("-")[0]))
        return call is not None and call.key == key

    def _note_episodes(self, row: Row, data: Data) -> None:
        begun = self._begun
        match row.kind, data:
            case kind, {"key": key} if kind.startswith(_OF_A_CALL):
                begun.add(("call", key))
            case "request.opened", {"request": request}:
                begun.add(("request", request))
            case "simplex.switched" | "simplex.followed", {"node": node, "switch": name}:
                begun |= {("simplex.returned", node), ("release", name)}
            case "run.suspended", {"node": node}:
                begun.add(("run.resumed", node))
            case "subtree.grafted", {"nodes": [root, *_]}:
                begun.add(("graft", root["path"]))
            case "simplex.returned" | "run.resumed", {"node": node}:
                begun -= {(row.kind, node), ("release", data.get("switch"))}
            case "subtree.pruned", {"root": root}:
                begun.discard(("graft", root))
