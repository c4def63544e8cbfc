"""`context.perishables`: how a loop lets go of calls that have gone stale (law 10)."""

from py_trees.behaviour import Behaviour

from bt_exec.kernel.build.site import within
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.ticking import perishing
from bt_exec.kernel.ticking.layout import Layout

_NOT_THE_GATE = ("receiver", "tries", "stopped")


class RunPerishables:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._txn, self._run = layout.txn, layout.run
        # A run is ticked until it is quiet, but a loop is to hear of each interruption once.
        self._interrupted: set[Behaviour] = set()
        self.is_mending = False

    def have_waited(self, subtree: Behaviour) -> bool:
        return any(call.has_waited for call in self._unsettled(subtree))

    def count_as_waiting(self, subtree: Behaviour) -> None:
        for call in self._unsettled(subtree):
            call.has_waited = True

    def drop(self, subtree: Behaviour, reason: str) -> None:
        for call in self._unsettled(subtree):
            if call.has_waited and call.phase != "sent":
                lifecycle.drop(self._txn, call, reason)

    def why_dropped(self, subtree: Behaviour) -> str | None:
        for call_id in self._run.dropped:
            call = self._txn.call(self._run.id, call_id)
            if _is_of(call, self._layout.site_of(subtree).path):
                return f"{call.tool} was dropped: {call.reason}"
        return None

    def was_interrupted(self, loop: Behaviour) -> bool:
        run = self._run
        was_away = run.ticked < self._txn.meta.restarted or run.was_held
        if not (was_away or run.suspended) or loop in self._interrupted:
            return False
        self._interrupted.add(loop)
        return was_away or any(
            within(self._layout.site_of(loop).path, top) for top in run.suspended
        )

    def is_committed(self, turn: Behaviour) -> bool:
        return perishing.is_committed(self._txn, self._run, self._layout.site_of(turn))

    def is_half_done(self, turn: Behaviour) -> bool:
        run, view = self._run, self._txn.view
        rows = view.scan(keys.stashes(run.id, self._layout.site_of(turn).path))
        ids = [call_id for key, call_id in rows if key.endswith(keys.CALL_MARK)]
        calls = [self._txn.call(run.id, call_id) for call_id in ids]
        last = max(calls, key=lambda call: call.cause, default=None)
        if last and last.phase == "refused" and last.refused_by not in _NOT_THE_GATE:
            site = self._layout.site_at(last.path)
            if site is None or site.judges:
                return False  # A monitor would refuse it again at each hand-back.
        return any(
            call.phase == "done" and (call.effect == "irreversible" or call.has_undo)
            for call in calls
        )

    def take_on_an_overtaken(self, loop: Behaviour, *, even_its_own: bool) -> bool:
        if (overtaken := self._run.overtaken) is None:
            return False
        is_taken = even_its_own or not self._layout.site_of(loop).contains(overtaken[0])
        self.is_mending |= is_taken
        return is_taken

    def _unsettled(self, subtree: Behaviour) -> list[CallRecord]:
        if not self._run.calls:
            return []
        site = self._layout.site_of(subtree)
        if site.turn_of is None or perishing.is_committed(self._txn, self._run, site.turn_of):
            return []
        calls = (self._txn.call(self._run.id, call_id) for call_id in self._run.calls)
        return [call for call in calls if _is_of(call, site.path)]


def _is_of(call: CallRecord, top: str) -> bool:
    """Those of a loop further down are that loop's own."""
    return bool(call.turn_of) and within(call.path, top) and within(top, call.turn_of)
