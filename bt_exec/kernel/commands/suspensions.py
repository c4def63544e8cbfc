"""A person suspends a run, and resumes it. Meanwhile it is not ticked, and sends nothing."""

from bt_exec.kernel.calls import restores
from bt_exec.kernel.flow import runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.ledger.events import ResumeAsked, SuspendAsked


def suspend(txn: Transaction, event: SuspendAsked) -> None:
    if not (run := runs.named(txn, event.run, facts.SuspendRefused)):
        return
    if objection := _objection(txn, run):
        txn.decline(facts.SuspendRefused(*objection), run.id)
    else:
        run.suspended_by = event.by
        txn.to_tick[run.id] = txn.record(facts.RunSuspended(person=event.by), run.id)


def resume(txn: Transaction, event: ResumeAsked) -> None:
    if not (run := runs.named(txn, event.run, facts.ResumeRefused)):
        return
    if run.suspended_by is not None:
        run.suspended_by = None
        txn.to_tick[run.id] = txn.record(facts.RunResumed(person=event.by), run.id)
        wakeups.changed(txn, keys.run_topic(run.id))
    elif restores.holds(txn, run) and not run.ended:
        restores.release(txn, run, event.by)
    elif run.suspended:
        detail = f"a reflex has suspended {run.id}, which goes on when that reflex clears"
        txn.decline(facts.ResumeRefused("invalid", detail), run.id)
    else:
        txn.decline(facts.ResumeRefused("resolved", f"{run.id} is not suspended"), run.id)


def _objection(txn: Transaction, run: RunRecord) -> tuple[Declined, str] | None:
    if run.result:
        return "resolved", f"{run.id} is already {run.result}"
    if run.suspended_by is not None:
        return "resolved", f"{run.suspended_by} has already suspended {run.id}"
    if run.is_response:
        return "invalid", f"{run.id} is the response of a reflex, which must not be held up"
    tree = txn.program.trees.get(run.tree)
    if urgent := next((s for s in tree.sites.values() if s.immediate), None) if tree else None:
        return "invalid", f"{urgent.path} must be free to act at once. Stop the run by a reflex"
    return None
