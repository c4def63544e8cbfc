"""Switches: which side of a Simplex has control, for one run or for the whole unit (law 17).

A switch is released only by the rule that it was declared with: a re-arm, or a dwell. The
condition of each dwell is followed here, through every change of the world, so that a lapse
counts even if no run was ticked while it lasted.
"""

from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace

from bt_exec.kernel.build.switch_policy import SwitchPolicy
from bt_exec.kernel.safety import roles
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import DwellRecord, SwitchRecord, decode
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work import notices, wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.model.clock import Clock
from bt_exec.model.errors import brief, describe
from bt_exec.model.notices import Switched
from bt_exec.sdk.truth import truth


class Switches(Mapping[str, str]):
    """The unit-wide switches that are on their fallback side, each with its reason."""

    def __init__(self, txn: Transaction, topics: set[str]) -> None:
        self._txn = txn
        self._topics = topics

    def __getitem__(self, name: str) -> str:
        self._topics.add(keys.switch("", name))
        switch = self._txn.load(SwitchRecord, keys.switch("", name))
        if switch is None or not switch.is_engaged:
            raise KeyError(name)
        return switch.why

    def __iter__(self) -> Iterator[str]:
        rules = self._txn.program.switch_policies.values()
        return (rule.name for rule in rules if rule.is_unit_wide and rule.name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def engage(
    txn: Transaction, key: str, rule: SwitchPolicy, run: str, why: str, *, by_monitor: bool
) -> None:
    switch = txn.load_or_new(SwitchRecord, key)
    if not switch.is_engaged:
        whose = {"run": None, "key": None} if rule.is_unit_wide else {}
        notices.send(txn, Switched, run, switch=rule.name, reason=why, **whose)
    switch.name, switch.rule, switch.why = rule.name, rule.id, why
    switch.by_monitor, switch.is_finished = by_monitor, False
    switch.run = "" if rule.is_unit_wide else run
    switch.is_engaged, switch.engaged_at, switch.back = True, txn.now, rule.back
    _changed(txn, key, switch)


def release_if_due(txn: Transaction, key: str, rule: SwitchPolicy) -> int | None:
    """Release it if its dwell is over. Otherwise return when that will be, if it is known."""
    switch = txn.load(SwitchRecord, key)
    if rule.dwell is None or switch is None or not switch.is_engaged:
        return None
    dwell = txn.load(DwellRecord, keys.dwell(rule.id))
    if dwell is None or dwell.since is None:
        return None
    due = max(dwell.since, switch.engaged_at) + rule.dwell_span
    if due > txn.now:
        return due
    release(txn, key, switch, "dwell", by_a_person=False)
    return None


def review(txn: Transaction) -> Iterator[int | None]:
    """Follow each dwell. Yields the times at which to review again."""
    for rule in txn.program.switch_policies.values():
        if rule.dwell is None:
            continue
        world, clock = World(txn.program.world, txn.view), Clock(txn.now)
        record = txn.load_or_new(DwellRecord, keys.dwell(rule.id))
        try:
            holds, error = (
                truth(rule.dwell(SimpleNamespace(world=world.model, clock=clock)), world),
                "",
            )
        except Exception as problem:
            holds, error = False, describe(problem)
        if error and error != record.error:
            txn.record(facts.DwellFailed(switch=rule.name, error=error))
            txn.note_error(rule.name, error)
        record.error = error
        if record.condition != rule.dwell_digest:
            record.condition, record.since = rule.dwell_digest, None
        if holds != (record.since is not None):
            record.since = txn.now if holds else None
            wakeups.changed(txn, keys.dwell(rule.id))
        yield clock.next_look(rule.poll)
        if rule.is_unit_wide:
            yield release_if_due(txn, keys.switch("", rule.name), rule)


def interrupt_dwells(txn: Transaction) -> None:
    """The unit could not see, so no condition is known to have held without a break."""
    for rule in txn.program.switch_policies.values():
        dwell = txn.load(DwellRecord, keys.dwell(rule.id)) if rule.dwell else None
        if dwell and dwell.since is not None:
            dwell.since, txn.needs_review = txn.now, True
            wakeups.changed(txn, keys.dwell(rule.id))


def engaged_in(txn: Transaction, run_id: str) -> dict[str, SwitchRecord]:
    """Copies of one run's engaged switches or, with no id, the unit's, by their keys."""
    stored = {key: decode(SwitchRecord, text) for key, text in txn.view.scan(keys.switches(run_id))}
    return {key: switch for key, switch in stored.items() if switch.is_engaged}


def adopt(txn: Transaction, standing_runs: Iterable[str | None]) -> None:
    """The switches that may have no run to tick show the rules of a new definition."""
    for run_id in ("", *filter(None, standing_runs)):
        for key, switch in engaged_in(txn, run_id).items():
            if rule := txn.program.switch_policies.get(switch.rule):
                txn.load_or_new(SwitchRecord, key).back = rule.back


def release_for_a_retry(
    txn: Transaction, key: str, rule: SwitchPolicy, by: str, *, by_monitor: bool
) -> tuple[Declined, str] | None:
    """A retry answers a failure, and may stand for a re-arm. Returns why not, if it may not."""
    switch = txn.load(SwitchRecord, key)
    if switch is None or not switch.is_engaged:
        return None
    if rule.is_unit_wide:
        return "invalid", f"the whole unit is on the fallback of '{rule.name}'"
    if rule.role and not roles.holds(txn, by, rule.role):
        lack = f"{brief(by, 60)} does not hold the role {rule.role}"
        return "unauthorised", f"{lack}, which re-arms '{rule.name}'"
    if rule.back == "rearm" or not by_monitor:
        release(txn, key, switch, by, by_a_person=True)
    elif release_if_due(txn, key, rule) or switch.is_engaged:
        return (
            "invalid",
            f"a monitor switched '{rule.name}', and its back= does not hand control back",
        )
    return None


def release(
    txn: Transaction, key: str, switch: SwitchRecord, by: str, *, by_a_person: bool
) -> None:
    switch.is_engaged = False
    switch.armed_at = txn.record(
        facts.SwitchReleased(switch=switch.name, by=by, by_a_person=by_a_person), switch.run or None
    )
    _changed(txn, key, switch)


def _changed(txn: Transaction, key: str, switch: SwitchRecord) -> None:
    wakeups.changed(txn, key)
    txn.needs_review |= not switch.run
