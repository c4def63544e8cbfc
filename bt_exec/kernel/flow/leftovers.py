"""What the past turns of a live run leave in the state: large results, requests and calls."""

from bt_exec.kernel.flow import retention
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.past_turns import is_of_a_past_turn
from bt_exec.kernel.state.records import CallRecord, RequestRecord, Transient, decode, encode
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import AttemptEnded, Entry


def note_artifacts(txn: Transaction, event: AttemptEnded) -> None:
    """Before the call is settled, since its loop may then forget it."""
    for reference in filter(artifacts.is_a_reference, (event.result, event.message)):
        call = txn.view.look(CallRecord, keys.call(event.run, event.call))
        if call and txn.view.first(keys.turns_of(event.run)):
            use = keys.artifacts_of(event.run) + reference
            noted = encode(Transient(txn.now, run=call.run, path=call.path, cause=call.cause))
            txn.view.put(use, noted)
            txn.view.put(keys.transient(txn.now, use), noted)


def note_closed_request(txn: Transaction, closed: Entry) -> None:
    if closed.run and txn.view.first(keys.turns_of(closed.run)):
        txn.view.put(keys.transient(txn.now, keys.request(closed.data["request"])))


def drop_artifact(txn: Transaction, use: str, noted: str) -> bool:
    """False if it is still needed, and must be looked at again."""
    if txn.view.get(use) != noted:
        return True  # Its run has been pruned, or has had the same result since.
    result = decode(Transient, noted)
    run_id, reference = result.run, use.rpartition("/")[2]
    if not is_of_a_past_turn(txn.view, run_id, result.path, result.cause):
        return False
    if any(incident.covers(result.time) for incident in retention.incidents(txn)):
        return False
    for prefix in (keys.call(run_id, ""), keys.stashes_of(run_id)):
        if any(reference in text for _, text in txn.view.scan(prefix)):
            return False
    artifacts.release_one(txn.view, run_id, reference)
    return True


def drop_request(txn: Transaction, key: str) -> bool:
    """False if it is still needed, and must be looked at again."""
    request = read(txn.view, RequestRecord, key)
    if request and not is_a_spent_request(txn, request):
        return False
    txn.view.delete(key)
    return True


def is_a_spent_request(txn: Transaction, request: RequestRecord) -> bool:
    view, run_id = txn.view, request.run
    if request.status == "open" or not is_of_a_past_turn(view, run_id, request.path, request.cause):
        return False
    if request.call:
        return view.get(keys.call(run_id, request.call)) is None
    return all(text != request.id for _, text in view.scan(keys.stashes(run_id, request.path)))


def is_a_spent_call(txn: Transaction, call: CallRecord, before: int) -> bool:
    """A loop has left it behind only in case one of its attempts reports late."""
    is_given_up = call.was_doubted and call.phase in ("refused", "withdrawn") and not call.undoes
    return (
        is_given_up
        and was_sent_before(call, before)
        and txn.view.get(keys.stash(call.run, call.path, call.id, keys.CALL_MARK)) is None
        and is_of_a_past_turn(txn.view, call.run, call.path, call.cause)
    )


def was_sent_before(call: CallRecord, before: int) -> bool:
    """One that was found not to have happened has only the time of its last try."""
    sent = call.not_before if call.first_sent is None else call.first_sent
    return sent is not None and sent < before
