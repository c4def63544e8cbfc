"""A run's life: started, ticked or parked, perhaps cancelled, and ended once all has settled."""

import json
from contextlib import suppress
from typing import cast

from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.calls import lifecycle, tickets
from bt_exec.kernel.calls.attempts import RESTART_TOPIC
from bt_exec.kernel.safety import properties
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, SwitchRecord
from bt_exec.kernel.ticking.ticker import Mounted, Ticker
from bt_exec.kernel.upgrade import fit
from bt_exec.kernel.work import notices, wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.model.errors import NotStorable, brief
from bt_exec.model.notices import RunFailure


def start(txn: Transaction, tree: Tree, origin: list[object], key: str | None = None) -> RunRecord:
    """`origin` is what started it. Every key of the run's calls is derived from that."""
    meta = txn.meta
    meta.runs += 1
    run_id = f"r{meta.runs}"
    cause = txn.record(facts.RunStarted(tree=tree.name, key=key), run_id)
    source = json.dumps([meta.unit, meta.partition, *origin])
    run = RunRecord(run_id, tree.name, source, txn.program.version, cause, key, tree.is_response)
    txn.to_tick[run_id] = cause
    return txn.add(keys.run(run_id), run)


def tick(txn: Transaction, run: RunRecord) -> None:
    if run.ended:
        return
    differences = [] if run.version == txn.program.version else fit.differences(txn, run)
    if not differences:
        # A retry that had to wait for new code, or a migration, can be judged only now.
        if (
            run.parked
            and run.retried_by
            and refuses_a_retry(txn, run.id, run.retried_by, run.not_acted)
        ):
            run.result, run.retried_by = "failed", None
        differences = _tick_on_the_tree(txn, run)
    if differences:
        _set_parked(txn, run, differences)
        if not run.is_dropped:
            return
        _drop_parked(txn, run)
    if run.result and not (run.calls or run.unwinding):
        _end(txn, run)


def misfits(txn: Transaction, run: RunRecord) -> list[str]:
    """Why a tick would park it, found without ticking it."""
    if run.version != txn.program.version and (found := fit.differences(txn, run)):
        return found
    try:
        with Mounted(txn, run):
            return []
    except NotStorable as error:
        return [str(error)]


def revive(txn: Transaction, run: RunRecord) -> None:
    run.status, run.ended_at, run.dismissed_by = "running", None, None
    for key, switch in run.last_switches.items():
        txn.add(key, switch)
    run.last_switches = {}


def refuses_a_retry(txn: Transaction, run_id: str, by: str, not_acted: bool) -> bool:
    """Rehearses the reopening: if one of its switches refuses, no other node may go again."""
    trial = txn.trial()
    run = trial.run(run_id)
    revive(trial, run)
    run.retried_by, run.not_acted = by, not_acted
    if not misfits(trial, run):
        # An error in a node is left for the real reopening, which records it.
        with Mounted(trial, run) as context, suppress(Exception):
            context.subtrees.reopen(txn.program.trees[run.tree].root.node)
    if trial.reply.reason:
        txn.decline(
            facts.RetryRefused(cast(Declined, trial.reply.reason), trial.reply.detail), run_id
        )
    return bool(trial.reply.reason)


def is_over(txn: Transaction, run_id: str) -> bool:
    """A run that has been pruned is over too."""
    run = txn.load(RunRecord, keys.run(run_id))
    return run is None or run.ended


def named(txn: Transaction, run_id: str, refusal: type[facts.InputDeclined]) -> RunRecord | None:
    """The run that a command names. If there is none, the command is declined."""
    if (run := txn.find_run(run_id)) is None:
        txn.decline(refusal("unknown", f"there is no run {brief(run_id, 60)}"))
    return run


def _tick_on_the_tree(txn: Transaction, run: RunRecord) -> list[str]:
    """Returns why the run cannot be mounted on its tree, if it cannot."""
    is_mounted = False
    try:
        with Mounted(txn, run) as context:
            is_mounted = True
            if run.parked:
                _set_parked(txn, run, [])
            if run.version != txn.program.version:
                fit.take_this_version(txn, run)
                context.layout.grafts.adopt_definition()
            if run.suspended_by is None:
                Ticker(txn, run, context).until_quiet()
            else:
                _wait_for_new_code(txn, run)
    except NotStorable as error:
        if is_mounted:
            raise
        return [str(error)]
    return []


def _set_parked(txn: Transaction, run: RunRecord, differences: list[str]) -> None:
    if differences != run.parked:
        run.parked = differences
        if differences:
            txn.record(facts.RunParked(differences=differences), run.id)
        else:
            txn.record(facts.RunUnparked(), run.id)
            wakeups.changed(txn, keys.run_topic(run.id))
    if differences:
        _wait_for_new_code(txn, run)


def _wait_for_new_code(txn: Transaction, run: RunRecord) -> None:
    run.ticked, run.was_held = txn.count_a_change(), run.was_held or RESTART_TOPIC in run.watches
    wakeups.watch(txn, run, {keys.DEFINITION_TOPIC}, None)


def _drop_parked(txn: Transaction, run: RunRecord) -> None:
    """Its tree is gone, so no saga can unwind it. What is left undone is handed to people."""
    # A rollback may have let it begin to unwind since it was first dropped.
    is_at_rest = not (run.unwinding or run.suspended or run.paused or run.questions)
    reason = "it was cancelled while parked, so nothing that it did is undone"
    if run.tree in run.not_cleaned_up and run.beyond_retry == reason and is_at_rest:
        return
    for call_id in [*run.calls]:
        lifecycle.withdraw(txn, txn.call(run.id, call_id))
    for request_id in [*run.questions]:
        lifecycle.close_request(txn, facts.RequestWithdrawn(request_id))
    run.unwinding, run.suspended, run.paused = [], [], []
    wakeups.changed(txn, keys.run_topic(run.id))
    lifecycle.escalate(txn, run.id, run.tree, reason)
    run.beyond_retry = reason


def _end(txn: Transaction, run: RunRecord) -> None:
    assert run.result is not None
    if run.not_cleaned_up and not run.parked:
        run.result = "failed"
    elif run.result == "succeeded" and run.called_off:
        run.result = "cancelled"
    elif run.result == "succeeded":
        run.reason = ""
    tree, is_cleaned_up = txn.program.trees.get(fit.tree_of(txn, run)), not run.not_cleaned_up
    if run.result == "failed" and tree and not (tree.declaration.on or run.not_cleaned_up):
        # Nothing stands behind a reflex's response or a standing tree, so people must know.
        lifecycle.escalate(txn, run.id, run.tree, run.reason)
    run.status, run.ended_at, run.dismissed_by = run.result, txn.now, None
    if tree and tree.is_of_sessions and tree.gateway and tree.gateway.service:
        # For so long, its record may be what bars its caller.
        run.joinable_until = max(run.joinable_until or 0, txn.now + tree.gateway.service.idle)
        tickets.hand_on_the_news(txn, run, tree.name)
    if tree is None or tree.gateway:
        tickets.turn_away_those_waiting(
            txn, run, f"the session has ended: {run.reason or run.result}"
        )
    # A failed run may be retried, so it keeps its switches and the histories of its properties.
    for key in run.switches:
        switch = txn.load(SwitchRecord, key)
        if switch and switch.is_engaged and tree and tree.is_standing:
            # It is the next run's too. If a clean-up failed, that run has the fallback try again.
            switch.is_finished &= is_cleaned_up
            continue
        if switch and run.result == "failed":
            run.last_switches[key] = switch
        txn.view.delete(key)
    if run.result != "failed":
        properties.forget_run(txn, run.id)
    wakeups.watch(txn, run, set(), None)
    txn.record(facts.RunEnded(status=run.status, reason=run.reason), run.id)
    if run.result == "failed" and not run.not_cleaned_up:
        notices.send(txn, RunFailure, run.id, tree=run.tree, reason=run.reason)
