"""A person has a failed run tried again, from the step that failed.

Undos that failed come first, and alone: until they are done, nobody knows what stands. Otherwise
the tree is reopened as `bt.Retry` would reopen it, so nothing that is done is repeated (law 9).
"""

import json

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import CallRecord, ReflexRecord, Result, RunRecord, decode, encode
from bt_exec.kernel.upgrade import fit
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import RetryAsked
from bt_exec.model.values import redaction


def retry(txn: Transaction, event: RetryAsked) -> None:
    if not (run := runs.named(txn, event.run, facts.RetryRefused)):
        return
    if run.status != "failed":
        detail = f"{run.id} has not failed: its status is {run.status}"
        txn.decline(facts.RetryRefused("resolved", detail), run.id)
        return
    undos = _failed_undos(txn, run)
    if objection := run.beyond_retry or (None if undos else _objection(txn, run)):
        txn.decline(
            facts.RetryRefused("invalid", f"{run.id} cannot be retried: {objection}"), run.id
        )
        return
    if not undos and runs.refuses_a_retry(txn, run.id, event.by, event.not_acted):
        return
    txn.cause = txn.record(facts.RunRetried(by=event.by, undos=len(undos)), run.id)
    runs.revive(txn, run)
    if undos:
        run.result, run.reason = _result_once_undone(run, event.by)
        for undo in undos:
            _propose_again(txn, run, undo)
    else:
        run.result, run.retried_by, run.refusals = None, event.by, 0
        run.not_acted = event.not_acted
    runs.tick(txn, run)


def _result_once_undone(run: RunRecord, by: str) -> tuple[Result, str]:
    if run.cancelled_by is not None:
        return "cancelled", f"cancelled by {run.cancelled_by}"
    if _tree_has_succeeded(run):
        return "succeeded", f"{by} had its undo tried again"
    return "failed", f"it failed, and {by} had its undo tried again"


def _tree_has_succeeded(run: RunRecord) -> bool:
    return bool(run.nodes[keys.part(run.tree)][0] == "S")


def _objection(txn: Transaction, run: RunRecord) -> str | None:
    if not run.nodes:
        return "its trigger failed. Mend that, and send the signal again with a new id"
    if run.cancelled_by is not None:
        return f"it was cancelled by {run.cancelled_by}, and only a clean-up is left for a person"
    if _tree_has_succeeded(run):
        return "its tree succeeded, and only a clean-up is left for a person"
    latest = run.key is not None and txn.view.get(keys.run_with_key(fit.tree_of(txn, run), run.key))
    if latest and latest != run.id:
        return f"the later run {latest} has its key"
    if run.is_response:
        reflex = txn.load(ReflexRecord, keys.reflex(run.tree))
        if not (reflex and reflex.holds and reflex.onsets == json.loads(run.origin)[-1]):
            return "the onset that it responded to is over"
    return None


def _failed_undos(txn: Transaction, run: RunRecord) -> list[CallRecord]:
    stored = (decode(CallRecord, text) for _, text in txn.view.scan(keys.call(run.id, "")))
    refused = [call for call in stored if call.undoes and call.phase == "refused"]
    failed = [call for call in refused if call.path in run.not_cleaned_up]
    return sorted(failed, key=lambda call: call.cause)


def _propose_again(txn: Transaction, run: RunRecord, old: CallRecord) -> None:
    if old.was_doubted:
        txn.view.put(keys.superseded(old.run, old.key), encode(old))
    call = CallRecord(run.id, old.id, old.path, old.tool, old.arguments, 0, old.generation + 1)
    call.lane, call.undoes, call.is_in_a_saga = old.lane, old.undoes, old.is_in_a_saga
    undone = txn.load(CallRecord, keys.call(run.id, call.undoes))
    arguments, undoes = redaction.shown(call.arguments), undone.key if undone else None
    call.cause = txn.record(
        facts.CallProposed(call.key, call.tool, call.path, arguments, undoes), run.id
    )
    txn.add(keys.call(run.id, call.id), call)
    run.not_cleaned_up.pop(call.path, None)
    lifecycle.enqueue(txn, call)
