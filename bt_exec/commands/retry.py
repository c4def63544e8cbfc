"""A person has a failed run tried again, from the step that failed.

Undos that failed come first, and alone: until they are done, nobody knows what stands. Otherwise
the tree is reopened as `bt.Retry` would reopen it, so nothing that is done is repeated (law 9).
"""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import StrictBool

from bt_exec.commands.declaring import (
    Body,
    Driver,
    Http,
    Option,
    R,
    Runs,
    command,
    flag,
    name_of,
    route_of,
)
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import (
    CallRecord,
    ReflexRecord,
    Result,
    RunRecord,
    decode,
    encode,
)
from bt_exec.kernel.upgrade import fit
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.events import Reply
from bt_exec.model.values import redaction
from bt_exec.query.records import name_in
from bt_exec.query.rows import Run


@dataclass(frozen=True)
class RetryAsked(Asked):
    """`not_acted` states that the person to whom a fallback handed the job has not done it."""

    KIND = "retry.asked"
    run: str
    by: str
    not_acted: bool = False

    def apply(self, txn: Transaction) -> None:
        if not (run := runs.named(txn, self.run, facts.RetryRefused)):
            return
        if run.status != "failed":
            detail = f"{run.id} has not failed: its status is {run.status}"
            txn.decline(facts.RetryRefused("resolved", detail), run.id)
            return
        undos, objection = outlook(txn, run)
        if objection:
            txn.decline(
                facts.RetryRefused("invalid", f"{run.id} cannot be retried: {objection}"), run.id
            )
            return
        if not undos and runs.refuses_a_retry(txn, run.id, self.by, self.not_acted):
            return
        txn.cause = txn.record(facts.RunRetried(by=self.by, undos=len(undos)), run.id)
        runs.revive(txn, run)
        if undos:
            run.result, run.reason = _result_once_undone(run, self.by)
            for undo in undos:
                _propose_again(txn, run, undo)
        else:
            run.result, run.retried_by, run.refusals = None, self.by, 0
            run.not_acted = self.not_acted
        runs.tick(txn, run)


def _has_not_failed(run: Run) -> str | None:
    return (
        None if run.status == "failed" else f"{run.id} has not failed: its status is {run.status}"
    )


_NOT_ACTED = Option(
    "--not-acted", "State that the person to whom a fallback gave the job has not done it."
)


@command("/runs/{run}/retry")
def retry(
    self: Driver[R],
    run: Annotated[str, Runs(_has_not_failed)],
    *,
    by: str,
    not_acted: Annotated[bool, _NOT_ACTED] = False,
) -> R:
    """Let a failed run go on from the step that failed. No call that stands is repeated.

    If its fallback has handed the job to a person, state that they have not acted.
    """
    return self._submit(RetryAsked(name_in(run), name_of(by), flag("not_acted", not_acted)))


class Retrying(Body):
    """`not_acted` states that the person to whom a fallback handed the job has not done it."""

    not_acted: StrictBool = False


@route_of(retry)
def _route(http: Http, run: str, body: Retrying | None = None) -> Reply:
    not_acted = body is not None and body.not_acted
    reply = retry(http.driver, http.run_id(run), by=http.by, not_acted=not_acted)
    if reply.reason == "handed_over":
        reply.detail = reply.detail.removesuffix(".") + '. Over HTTP, send {"not_acted": true}.'
    return reply


def outlook(txn: Transaction, run: RunRecord) -> tuple[list[CallRecord], str | None]:
    """The failed undos that a retry would try, and why it would be refused. It ticks no node."""
    undos = _failed_undos(txn, run)
    return undos, run.beyond_retry or (None if undos else _objection(txn, run))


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
    if not run.not_cleaned_up:
        return []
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
