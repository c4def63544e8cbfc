"""`context.watch`: how a node watches over its subtree: reflexes, switches and properties."""

from typing import Any

from msgspec.structs import replace

from bt_exec.kernel.build.switch_policy import SwitchPolicy
from bt_exec.kernel.safety import properties, switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import ReflexRecord, RunRecord, SwitchRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.model.clock import Clock
from bt_exec.model.errors import Error
from bt_exec.sdk.watch import ReflexView, SwitchView


class RunWatch:
    """It holds all that one tick has read, and so what the run is then to wait for."""

    def __init__(self, txn: Transaction, run: RunRecord) -> None:
        self._txn = txn
        self._run = run
        self.clock = Clock(txn.now)
        self.topics: set[str] = set()
        self.worlds: list[World] = []

    def look(self) -> World:
        self.worlds.append(world := World(self._txn.program.world, self._txn.view))
        return world

    def reflex(self, name: str) -> ReflexView:
        self.topics.add(key := keys.reflex(name))
        record = self._txn.view.look(ReflexRecord, key)
        return ReflexView(record.holds, record.fired_at) if record else ReflexView()

    def switch(self, switch: str) -> SwitchView:
        policy, key = _find(self._txn, self._run, switch)
        if not policy.is_unit_wide and key not in self._run.switches:
            return SwitchView(self._run.cause)
        if policy.dwell and not policy.is_unit_wide:
            self.topics.add(keys.dwell(policy.id))
            self._look_again_at(switches.release_if_due(self._txn, key, policy))
        self.topics.add(key)
        if (found := self._txn.view.look(SwitchRecord, key)) is None:
            return SwitchView(0)
        if (found.name, found.back) != (policy.name, policy.back):
            found = self._txn.load_or_new(SwitchRecord, key)
            found.name, found.back = policy.name, policy.back
        return SwitchView(found.armed_at, found.is_engaged, found.why, found.by_monitor)

    def engage(self, switch: str, why: str, *, by_monitor: bool) -> None:
        txn, run = self._txn, self._run
        policy, key = _find(txn, run, switch)
        switches.engage(txn, key, policy, run.id, why, by_monitor=by_monitor)
        if policy.is_unit_wide:
            # Nodes ticked earlier in this run may follow the same switch.
            txn.to_tick.setdefault(run.id, txn.cause)
        elif key not in run.switches:
            run.switches.append(key)
            txn.load_or_new(SwitchRecord, key).armed_at = run.cause
        # Read again, so that the run waits for whatever releases it.
        self.switch(switch)

    def follow(self, switch: str, why: str | None) -> None:
        txn, run = self._txn, self._run
        policy, key = _find(txn, run, switch)
        own, found = keys.switch(run.id, policy.id), txn.view.look(SwitchRecord, key)
        is_followed = why is not None and found is not None and not found.is_engaged
        if not policy.is_unit_wide:
            if found and found.is_followed != is_followed:
                txn.load_or_new(SwitchRecord, key).is_followed = is_followed
        elif found and is_followed and own not in run.switches:
            run.switches.append(own)
            txn.add(own, replace(found, run=run.id, why=why, is_followed=True))
        elif not is_followed and own in run.switches:
            run.switches.remove(own)
            txn.view.delete(own)

    def finish(self, switch: str) -> None:
        if found := self._txn.load(SwitchRecord, _find(self._txn, self._run, switch)[1]):
            found.is_finished = True

    def breach_of(self, name: str, since: int) -> dict[str, Any] | None:
        run = self._run
        if (tracker := self._txn.program.trackers.get(name)) is None:
            raise Error(f"no property is named '{name}'. Call site.tracks() in prepare().")
        key = (run.key or "") if callable(tracker.per) else run.id if tracker.per == "run" else ""
        finding = properties.check(self._txn, tracker, key, since)
        self.topics |= finding.topics
        self._look_again_at(finding.due)
        return finding.evidence

    def note_error(self, place: str, what: str) -> None:
        self._txn.note_error(place, what)

    @property
    def retried(self) -> "RunRetried | None":
        return None if self._run.retried_by is None else RunRetried(self._txn, self._run)

    def _look_again_at(self, due: int | None) -> None:
        if due is not None:
            self.clock.reached(due)


class RunRetried:
    def __init__(self, txn: Transaction, run: RunRecord) -> None:
        self._txn = txn
        self._run = run
        self.not_acted = run.not_acted

    def release(self, switch: str, *, by_monitor: bool) -> tuple[Declined, str] | None:
        (policy, key), by = _find(self._txn, self._run, switch), self._run.retried_by or ""
        return switches.release_for_a_retry(self._txn, key, policy, by, by_monitor=by_monitor)

    def refuse(self, reason: Declined, detail: str) -> None:
        self._txn.decline(facts.RetryRefused(reason, detail), self._run.id)


def _find(txn: Transaction, run: RunRecord, switch: str) -> tuple[SwitchPolicy, str]:
    """Its policy, and the key of its record."""
    if (policy := txn.program.switch_policies.get(switch)) is None:
        raise Error(f"there is no switch {switch!r}. Use what site.switch() returned.")
    return policy, keys.switch("" if policy.is_unit_wide else run.id, policy.id)
