"""`context.watch`: how a node watches over its subtree: switches and temporal properties."""

from typing import Any

from bt_exec.kernel.build.switch_policy import SwitchPolicy
from bt_exec.kernel.build.trackers import Tracker
from bt_exec.kernel.safety import properties, switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, SwitchRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.model.clock import Clock


class RunWatch:
    def __init__(self, txn: Transaction, run: RunRecord, clock: Clock, topics: set[str]) -> None:
        self._txn = txn
        self._run = run
        self._clock = clock
        self._topics = topics

    def world(self) -> World:
        """A look of its own, so that what one check read can be told from the rest."""
        return World(self._txn.program.world, self._txn.view)

    def subscribe(self, world: World) -> None:
        self._topics |= world.reads

    def switch(self, rule: SwitchPolicy) -> SwitchRecord:
        """As it now stands. The run is ticked when that changes."""
        key = self._key(rule)
        if not rule.is_unit_wide and key not in self._run.switches:
            return SwitchRecord(armed_at=self._run.cause)
        if rule.dwell and not rule.is_unit_wide:
            self._topics.add(keys.dwell(rule.id))
            self._look_again_at(switches.release_if_due(self._txn, key, rule))
        self._topics.add(key)
        switch = self._txn.load(SwitchRecord, key) or SwitchRecord()
        switch.name, switch.back = rule.name, rule.back
        return switch

    def engage(self, rule: SwitchPolicy, why: str, *, by_monitor: bool) -> None:
        key = self._key(rule)
        switches.engage(self._txn, key, rule, self._run.id, why, by_monitor=by_monitor)
        if rule.is_unit_wide:
            # Nodes ticked earlier in this run may follow the same switch.
            self._txn.to_tick.setdefault(self._run.id, self._txn.cause)
        if not rule.is_unit_wide and key not in self._run.switches:
            self._run.switches.append(key)
            self._txn.load_or_new(SwitchRecord, key).armed_at = self._run.cause

    def finish(self, rule: SwitchPolicy) -> None:
        """The fallback has done its work, so no new run of a standing tree is to do it again."""
        if switch := self._txn.load(SwitchRecord, self._key(rule)):
            switch.is_finished = True

    @property
    def is_retried(self) -> bool:
        """In `reopen`: whether it is a person who has the run tried again."""
        return self._run.retried_by is not None

    @property
    def has_not_acted(self) -> bool:
        """Whether they state that whoever was handed the job has not done it."""
        return self._run.not_acted

    def release_for_a_retry(
        self, rule: SwitchPolicy, *, by_monitor: bool
    ) -> tuple[Declined, str] | None:
        """Returns why the switch stays engaged, if it does."""
        key, by = self._key(rule), self._run.retried_by or ""
        return switches.release_for_a_retry(self._txn, key, rule, by, by_monitor=by_monitor)

    def refuse_the_retry(self, reason: Declined, detail: str) -> None:
        self._txn.decline(facts.RetryRefused(reason, detail), self._run.id)

    def breach_of(self, tracker: Tracker, since: int) -> dict[str, Any] | None:
        """The evidence, if the property is broken now or was after the ledger position `since`."""
        run = self._run
        key = (run.key or "") if callable(tracker.per) else run.id if tracker.per == "run" else ""
        finding = properties.check(self._txn, tracker, key, since)
        self._topics |= finding.topics
        self._look_again_at(finding.due)
        return finding.evidence

    def _look_again_at(self, due: int | None) -> None:
        if due is not None:
            self._clock.reached(due)

    def _key(self, rule: SwitchPolicy) -> str:
        return keys.switch("" if rule.is_unit_wide else self._run.id, rule.id)
