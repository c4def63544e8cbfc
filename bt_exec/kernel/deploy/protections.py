"""Finds what protects in a store, and would be dropped or reset by new code (law 21).

Only state that is at work counts: a budget with nothing spent may go. Most of it shows in the
state itself. The rest takes the `Protections` record of the definition that came before.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from bt_exec.kernel.build.fingerprint import digest
from bt_exec.kernel.build.program import Program, Trigger
from bt_exec.kernel.build.switch_policy import unit_wide
from bt_exec.kernel.flow import reflexes, routing, standing
from bt_exec.kernel.safety import switches
from bt_exec.kernel.state import keys, signal_buffer
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import (
    BudgetRecord,
    CallRecord,
    Protections,
    ReflexRecord,
    RunRecord,
    SignalRecord,
    Waiter,
    decode,
)
from bt_exec.kernel.state.view import View, first
from bt_exec.kernel.upgrade.losses import Loss
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import brief
from bt_exec.model.migration import Subject
from bt_exec.model.tool import Tool

_PYTHON = sys.implementation.cache_tag


def of_program(program: Program) -> Protections:
    unit = program.unit
    found = Protections(
        program.version, _PYTHON, digest(unit.partitioning and unit.partitioning.by)
    )
    found.keys = {name: digest(t.key) for name, t in unit.trees.items() if t.key or not t.on}
    found.windows = {name: budget.window for name, budget in unit.budgets.items()}
    found.spenders = {
        name: [n for n, c in program.contracts.items() if budget in (*c.spends, *c.pays_from)]
        for name, budget in unit.budgets.items()
    }
    for reducer in (each for each in unit.reducers if each.order):
        terms = found.orders.setdefault(reducer.order or "", {})
        kind = reducer.on.__signal_type__
        was_protective = kind in terms and terms[kind][1]
        terms[kind] = digest(reducer.order_key), reducer.protective or was_protective
    found.properties = {name: (t.form, digest(t.per)) for name, t in program.trackers.items()}
    found.switches = {
        rule.name: [name for name, nodes in program.outline.items() if _follows(nodes, rule.name)]
        for rule in program.switch_policies.values()
        if rule.is_unit_wide
    }
    found.closed = {
        name: {
            c.tool.name: c.tool.strict or unit.reflexes[name].strict
            for c in program.contracts.values()
            if name in c.closed_by
        }
        for name in program.reflexes
    }
    return found


def _follows(nodes: Mapping[str, Mapping[str, object]], switch: str) -> bool:
    return any(traits.get("switch") == unit_wide(switch) for traits in nodes.values())


def of_store(txn: Transaction) -> Protections:
    """With no record of this version, its outline still says which trees there were."""
    stored = read(txn.view, Protections, keys.PROTECTIONS)
    if stored and stored.version == txn.meta.version:
        return stored
    trees = json.loads(txn.view.get(keys.definition(txn.meta.version)) or "{}")
    return Protections(txn.meta.version, keys=dict.fromkeys(trees, ""))


def losses(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    for find in (_trees, _budgets, _orders, _properties, _switches, _reflexes, _partitions):
        yield from find(txn, old, new)


def names_under(view: View, prefix: str) -> Iterator[str]:
    """The names that come next in the keys under `prefix`, at the cost of one row each."""
    after = ""
    while rows := first(view, prefix, 1, after):
        segment, slash, _ = rows[0][0].removeprefix(prefix).partition("/")
        yield keys.name_in(segment)
        after = f"{prefix}{segment}/\U0010ffff" if slash else rows[0][0]


def _newcomers(new: Iterable[str], *old: Iterable[str]) -> list[str]:
    known = set[str]().union(*old)
    return [name for name in new if name not in known]


def _differs(old: Protections, was: str, now: str) -> bool:
    """A digest is of bytecode, so it says nothing of a function that another Python compiled."""
    return old.python == _PYTHON and was != now


def _trees(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    triggers = {t.tree.name: t for route in txn.program.routes.values() for t in route.triggers}
    added = _newcomers(new.keys, old.keys)
    for name, was in old.keys.items():
        trigger = triggers.get(name)
        rivals = [new for new in added if trigger and _is_a_rival(triggers.get(new), trigger)]
        if was == new.keys.get(name) and not rivals:
            continue
        subject, ending = Subject("tree", name), f"/{keys.part(name)}"
        if not (run_ids := [run for key, run in txn.view.scan(keys.KEYED) if key.endswith(ending)]):
            continue
        if name not in new.keys:
            how = "has lost its key=" if name in txn.program.trees else "is gone"
            is_standing = run_ids == [standing.latest_run(txn, name)]
            lost = "its standing run" if is_standing else "the keys by which its runs count once"
            yield Loss(subject, f"{how}, and with it {lost}", added)
        elif rivals:
            what = (
                f"has keys that {rivals[0]!r}, which can do the same on its signal, would not know"
            )
            yield Loss(subject, what, rivals, "each is to act once for a key")
        elif trigger and (
            doubt := _key_change(txn, trigger, run_ids, _differs(old, was, new.keys[name]))
        ):
            what = f"has another key=, so a key could run twice: {doubt}"
            yield Loss(subject, what, (), "it gives the same keys")


def _is_a_rival(new: Trigger | None, old: Trigger) -> bool:
    """Whether it can make one of the same irreversible calls, on the same signal."""

    def tools(trigger: Trigger) -> set[Tool]:
        used = (tool for site in trigger.tree.sites.values() for tool in (site.tool, *site.tools))
        return {tool for tool in used if tool and tool.effect == "irreversible"}

    is_alike = new is not None and new.tree.declaration.on is old.tree.declaration.on
    return bool(new and is_alike and tools(new) & tools(old))


def _key_change(txn: Transaction, trigger: Trigger, run_ids: list[str], is_new: bool) -> str | None:
    """The signal that started each run is put to the function, if that needs nothing else."""
    kind, key = trigger.tree.declaration.on, trigger.key
    assert kind is not None and key is not None
    doubt = None
    for run_id in run_ids:
        run = read(txn.view, RunRecord, keys.run(run_id))
        signal = read(txn.view, SignalRecord, keys.run_input(run_id))
        now = None
        if signal and key.takes <= {"signal", "envelope"}:
            with suppress(Exception):
                now = routing.run_key(
                    key(routing.Given(txn, signal, signal_buffer.opened(kind, signal)))
                )
        if run is None or now is None:
            doubt = f"it cannot be tried on the signal of {run_id}" if is_new else None
        elif now != run.key:
            return f"{brief(str(run.key), 40)!r} would be {brief(now, 40)!r}"
    return doubt


def _budgets(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    stored = [*names_under(txn.view, keys.budget(""))]
    added = _newcomers(new.windows, stored, old.windows)
    for name in stored:
        subject, window = Subject("budget", name), old.windows.get(name)
        record = read(txn.view, BudgetRecord, keys.budget(name)) or BudgetRecord()
        since = keys.spending(name) + keys.instant(txn.elapsed - window + 1) if window else ""
        is_in_use = record.pending or first(txn.view, keys.spending(name), 1, since)
        spenders = new.spenders.get(name, [])
        left = [
            tool
            for tool in _newcomers(old.spenders.get(name, ()), spenders)
            if tool in txn.program.contracts or not spenders
        ]
        if name not in new.windows:
            if is_in_use:
                yield Loss(subject, "is gone, and with it what has been spent", added)
        elif is_in_use and left:
            yield Loss(
                subject, f"is in use, and would not count for {left[0]}", added, "that is meant"
            )
        elif window and new.windows[name] > window:
            what = "has a longer window, and has forgotten what was spent before the old one"
            yield Loss(subject, what, (), "that need not count")


def _orders(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    stored = [*names_under(txn.view, keys.ORDERS)]
    for name in stored:
        subject, harm = Subject("order", name), "so an older signal could overwrite a newer one"
        if name not in new.orders:
            yield Loss(subject, f"is gone, {harm}", _newcomers(new.orders, stored, old.orders))
            continue
        for kind, (key, is_protective) in old.orders.get(name, {}).items():
            route, now = txn.program.routes.get(kind), new.orders[name].get(kind)
            if now is None and route and route.reducers:
                yield Loss(subject, f"no longer has {kind} in it, {harm}", (), "that is meant")
            elif now and is_protective and not now[1]:
                yield Loss(subject, f"no longer has {kind} as protective", (), "that is meant")
            elif now and _differs(old, key, now[0]):
                what = f"has another order_key for {kind}, {harm}"
                yield Loss(subject, what, (), "it gives the same keys")


def _properties(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    stored = [*names_under(txn.view, keys.PROPERTY_SHAPES)]
    for name in stored:
        has_failed = txn.view.get(keys.property_error(name)) is not None
        if not (has_failed or first(txn.view, keys.histories(name))):
            continue
        subject, tracker = Subject("property", name), txn.program.trackers.get(name)
        form, per = old.properties.get(name, ("", ""))
        if tracker is None:
            yield Loss(
                subject, "is gone, and with it its history", _newcomers(new.properties, stored)
            )
        elif txn.view.get(keys.property_shape(name)) != tracker.shape:
            remedy = "only the names of its tools or signals differ" if form == tracker.form else ""
            yield Loss(subject, "has another formula, which its history does not fit", (), remedy)
        elif per and _differs(old, per, new.properties[name][1]):
            what = "has another per=, so its history could be passed over"
            yield Loss(subject, what, (), "it gives the same keys")


def _switches(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    rules, what = txn.program.switch_policies, "is on its fallback, and this code would release it"
    outline = json.loads(txn.view.get(keys.definition(txn.meta.version)) or "{}")
    paths = {path for tree in outline.values() for path in tree}
    names = {keys.name_in(path.rpartition("/")[2]) for path in paths}
    for switch in switches.engaged_in(txn, "").values():
        subject = Subject("switch", switch.name)
        if switch.name not in new.switches:
            yield Loss(subject, what, _newcomers(new.switches, old.switches or names))
            continue
        for name in old.switches.get(switch.name, ()):
            if name in txn.program.trees and name not in new.switches[switch.name]:
                yield Loss(subject, f"{what} for the tree '{name}'", (), "that is meant")
    # To retire a standing tree says nothing of its switches.
    for name in _newcomers(outline, txn.program.trees, old.keys):
        run_id = standing.latest_run(txn, name)
        for switch in switches.engaged_in(txn, run_id).values() if run_id else ():
            yield Loss(Subject("switch", switch.rule[1:]), what)
    for tree in txn.program.standing:
        run_id = standing.latest_run(txn, tree.name)
        for switch in switches.engaged_in(txn, run_id).values() if run_id else ():
            if standing.rule_now(txn, tree.name, switch.rule) not in rules:
                own = [path for path in tree.sites if f"/{path}" in rules]
                yield Loss(Subject("switch", switch.rule[1:]), what, _newcomers(own, paths))


def _reflexes(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    stored = {
        keys.name_in(key.removeprefix(keys.REFLEXES)): decode(ReflexRecord, text)
        for key, text in txn.view.scan(keys.REFLEXES)
    }
    holding = [name for name, record in stored.items() if record.holds]
    for name in holding:
        subject = Subject("reflex", name)
        if name not in txn.program.reflexes:
            what = "holds, and is gone: its scopes would open, or it would respond a second time"
            yield Loss(subject, what, _newcomers(txn.program.reflexes, stored))
            continue
        if reflexes.onset_key(txn, name) not in (None, stored[name].onset_key):
            what = "holds, and its onset= gives another value, so it would respond a second time"
            yield Loss(subject, what, (), "it is the same onset")
        closed = (tool for each in holding for tool in new.closed.get(each, {}).items())
        # Of two reflexes that close one tool, the stricter comes last.
        still_closed = dict(sorted(closed))
        yield from _opened(txn, name, old.closed.get(name, {}), still_closed)


def _partitions(txn: Transaction, old: Protections, new: Protections) -> Iterator[Loss]:
    if txn.meta.is_a_partition and _differs(old, old.partitioning, new.partitioning):
        what = "have another by=, so a signal could go where its key and its caps are not known"
        yield Loss(Subject("partitions of", txn.meta.unit), what, (), "no tenant moves")


def _opened(
    txn: Transaction, reflex: str, was: Mapping[str, bool], now: Mapping[str, bool]
) -> Iterator[Loss]:
    """Each mapping has the tools that are closed, and whether their undos and responses are too."""
    for tool, was_strict in was.items():
        if tool in txn.program.contracts and not (tool in now and now[tool] >= was_strict):
            what = f"is closed by the reflex '{reflex}', and this code would let its calls out"
            yield Loss(Subject("scope of", tool), what)


def note_held_calls(txn: Transaction, old: Protections) -> None:
    """A call that a reflex holds shows that its tool is closed, also where no record says so."""
    for name in names_under(txn.view, keys.REFLEXES):
        for _, text in txn.view.scan(keys.watchers(keys.reflex(name))):
            waiter = Waiter.of(text)
            if call := read(txn.view, CallRecord, keys.call(waiter.run, waiter.call)):
                closed, is_exempt = old.closed.setdefault(name, {}), call.lane == "reflex"
                closed[call.tool] = closed.get(call.tool) or is_exempt or bool(call.undoes)
