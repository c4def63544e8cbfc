"""Latches: which side of a Simplex has control, for one run or for the whole unit (law 17).

A latch is released only by the rule that it was declared with: a re-arm, or a dwell. The
condition of each dwell is followed here, through every change of the world, so that a lapse
counts even if no run was ticked while it lasted.
"""

from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace

from bt_exec.kernel import deaths, keys, roles, wakeups
from bt_exec.kernel.events import RearmAsked
from bt_exec.kernel.handback import LatchRule
from bt_exec.kernel.records import DwellRecord, LatchRecord, decode
from bt_exec.kernel.safety import truth
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.world import World
from bt_exec.model.clock import Clock
from bt_exec.model.errors import brief, describe


class Switches(Mapping[str, str]):
    """The unit-wide switches that are on their fallback side, each with its reason."""

    def __init__(self, txn: Transaction, topics: set[str]) -> None:
        self._txn = txn
        self._topics = topics

    def __getitem__(self, name: str) -> str:
        self._topics.add(keys.latch("", name))
        latch = self._txn.load(LatchRecord, keys.latch("", name))
        if latch is None or not latch.is_engaged:
            raise KeyError(name)
        return latch.why

    def __iter__(self) -> Iterator[str]:
        rules = self._txn.program.latch_rules.values()
        return (rule.name for rule in rules if rule.is_unit_wide and rule.name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def engage(
    txn: Transaction, key: str, rule: LatchRule, run: str, why: str, *, by_monitor: bool
) -> None:
    latch = txn.load_or_new(LatchRecord, key)
    latch.name, latch.rule, latch.why = rule.name, rule.id, why
    latch.by_monitor = by_monitor
    latch.run = "" if rule.is_unit_wide else run
    latch.is_engaged, latch.engaged_at, latch.back = True, txn.now, rule.back
    _changed(txn, key, latch)


def release_if_due(txn: Transaction, key: str, rule: LatchRule) -> int | None:
    """Release it if its dwell is over. Otherwise return when that will be, if it is known."""
    latch = txn.load(LatchRecord, key)
    if rule.dwell is None or latch is None or not latch.is_engaged:
        return None
    dwell = txn.load(DwellRecord, keys.dwell(rule.id))
    if dwell is None or dwell.since is None:
        return None
    due = max(dwell.since, latch.engaged_at) + rule.dwell_span
    if due > txn.now:
        return due
    _release(txn, key, latch, "dwell")
    return None


def review(txn: Transaction) -> Iterator[int | None]:
    """Follow each dwell. Yields the times at which to review again."""
    for rule in txn.program.latch_rules.values():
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
            txn.record("dwell.failed", switch=rule.name, error=error)
        record.error = error
        if record.condition != rule.dwell_digest:
            record.condition, record.since = rule.dwell_digest, None
        if holds != (record.since is not None):
            record.since = txn.now if holds else None
            wakeups.changed(txn, keys.dwell(rule.id))
        yield clock.next_look(rule.poll)
        if rule.is_unit_wide:
            yield release_if_due(txn, keys.latch("", rule.name), rule)


def interrupt_dwells(txn: Transaction) -> None:
    """The unit could not see, so no condition is known to have held without a break."""
    for rule in txn.program.latch_rules.values():
        dwell = txn.load(DwellRecord, keys.dwell(rule.id)) if rule.dwell else None
        if dwell and dwell.since is not None:
            dwell.since, txn.needs_review = txn.now, True
            wakeups.changed(txn, keys.dwell(rule.id))


def engaged_in(txn: Transaction, run_id: str) -> dict[str, LatchRecord]:
    """Copies of one run's engaged latches or, with no id, the unit's, by their keys."""
    stored = {key: decode(LatchRecord, text) for key, text in txn.view.scan(keys.latches(run_id))}
    return {key: latch for key, latch in stored.items() if latch.is_engaged}


def adopt(txn: Transaction, standing_runs: Iterable[str | None]) -> None:
    """The latches that may have no run to tick show the rules of a new definition."""
    for run_id in ("", *filter(None, standing_runs)):
        for key, latch in engaged_in(txn, run_id).items():
            if rule := txn.program.latch_rules.get(latch.rule):
                txn.load_or_new(LatchRecord, key).back = rule.back


def rearm(txn: Transaction, event: RearmAsked) -> None:
    if txn.view.get(keys.property_error(event.name)) is not None and not event.run:
        txn.view.delete(keys.property_error(event.name))
        txn.record("property.rearmed", property=event.name, by=event.by)
        wakeups.changed(txn, keys.property_error(event.name))
        return
    if deaths.is_set_aside(txn, event.name) and not event.run:
        deaths.rearm(txn, event.name, event.by)
        return
    engaged = engaged_in(txn, event.run)
    found = [
        k for k, latch in engaged.items() if (latch.name, latch.run) == (event.name, event.run)
    ]
    if not found:
        place = f"of {brief(event.run, 40)}" if event.run else "of the unit"
        detail = f"no switch {place} named '{brief(event.name, 60)}' is on its fallback"
        txn.decline("rearm.refused", "unknown", detail)
    for key in found:
        latch = txn.load_or_new(LatchRecord, key)
        rule = txn.program.latch_rules.get(latch.rule)
        if rule is None or rule.back != "rearm":
            detail = f"'{latch.name}' is not declared with back=bt.Rearm()"
            txn.decline("rearm.refused", "invalid", detail, latch.run or None)
        elif event.at < latch.engaged_at:
            detail = f"'{latch.name}' has switched again since {brief(event.by, 60)} asked"
            txn.decline("rearm.refused", "stale", detail, latch.run or None)
        elif rule.role and not roles.holds(txn, event.by, rule.role):
            detail = f"{brief(event.by, 60)} does not hold the role {rule.role}"
            txn.decline("rearm.refused", "unauthorised", detail, latch.run or None)
        else:
            _release(txn, key, latch, event.by)


def release_for_a_retry(
    txn: Transaction, key: str, rule: LatchRule, by: str, *, by_monitor: bool
) -> tuple[str, str] | None:
    """A retry answers a failure, and may stand for a re-arm. Returns why not, if it may not."""
    latch = txn.load(LatchRecord, key)
    if latch is None or not latch.is_engaged:
        return None
    if rule.is_unit_wide:
        return "invalid", f"the whole unit is on the fallback of '{rule.name}'"
    if rule.role and not roles.holds(txn, by, rule.role):
        lack = f"{brief(by, 60)} does not hold the role {rule.role}"
        return "unauthorised", f"{lack}, which re-arms '{rule.name}'"
    if rule.back == "rearm" or not by_monitor:
        _release(txn, key, latch, by)
    elif release_if_due(txn, key, rule) or latch.is_engaged:
        return (
            "invalid",
            f"a monitor switched '{rule.name}', and its back= does not hand control back",
        )
    return None


def _release(txn: Transaction, key: str, latch: LatchRecord, by: str) -> None:
    latch.is_engaged = False
    latch.armed_at = txn.record("switch.released", latch.run or None, switch=latch.name, by=by)
    _changed(txn, key, latch)


def _changed(txn: Transaction, key: str, latch: LatchRecord) -> None:
    wakeups.changed(txn, key)
    txn.needs_review |= not latch.run
