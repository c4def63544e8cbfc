"""Who waits for what, and the durable queue of changes that they have yet to see (law 5).

A change costs one row however many runs watch its topic. The watchers are then walked a few at
a time, so that no step is long. Until the walk reaches a run, the run is *behind*, and the
dispatcher ticks it before it sends any of its calls.
"""

from collections.abc import Iterator

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import ChangeRecord, RunRecord, Waiter
from bt_exec.kernel.work.transaction import Transaction


def changed(txn: Transaction, topic: str, cause: int | None = None) -> None:
    cause = cause or txn.meta.seq
    if change := txn.load(ChangeRecord, keys.changed(topic)):
        change.change_count, change.cause = txn.count_a_change(), cause
    elif txn.view.first(keys.watchers(topic)):
        txn.add(keys.changed(topic), ChangeRecord(txn.count_a_change(), cause))
        txn.meta.wakeups += 1
        _enqueue(txn, topic)


def watch(txn: Transaction, run: RunRecord, topics: set[str], due: int | None) -> None:
    """Make `run` wait for exactly these topics and this time."""
    if different := topics.symmetric_difference(run.watches):
        txn.view.apply(
            {keys.watching(t, run.id): run.id if t in topics else None for t in different}
        )
        run.watches = sorted(topics)
    if due != run.due:
        if run.due is not None:
            txn.view.delete(keys.timer(run.due, run.id))
        if due is not None:
            txn.view.put(keys.timer(due, run.id), run.id)
        run.due = due


def is_behind(txn: Transaction, run: RunRecord) -> bool:
    if run.due is not None and run.due <= txn.now:
        return True
    return txn.meta.wakeups > 0 and any(
        (change := txn.load(ChangeRecord, keys.changed(topic))) and change.change_count > run.ticked
        for topic in run.watches
    )


def pending(txn: Transaction, limit: int) -> Iterator[tuple[Waiter, ChangeRecord]]:
    """Take up to `limit` watchers of changed topics, the oldest change first."""
    while txn.meta.wakeups and limit > 0:
        [(place, topic)] = txn.view.first(keys.WAKEUPS)
        change = txn.load(ChangeRecord, keys.changed(topic))
        assert change is not None
        change.pass_began = change.pass_began or change.change_count
        watchers = txn.view.first(keys.watchers(topic), limit, change.cursor)
        if len(watchers) == limit:
            change.cursor = watchers[-1][0]
        else:
            _end_pass(txn, place, topic, change)
        limit -= len(watchers) or 1
        for _, waiter in watchers:
            yield Waiter.of(waiter), change


def due_timers(txn: Transaction, limit: int) -> list[Waiter]:
    due: list[Waiter] = []
    end = keys.timer(txn.now + 1, "")
    for key, waiter in txn.view.scan(keys.TIMERS):
        if key >= end or len(due) == limit:
            break
        due.append(Waiter.of(waiter))
    return due


def _end_pass(txn: Transaction, place: str, topic: str, change: ChangeRecord) -> None:
    txn.view.delete(place)
    if change.change_count > change.pass_began:
        change.pass_began, change.cursor = 0, ""
        _enqueue(txn, topic)
    else:
        txn.view.delete(keys.changed(topic))
        txn.meta.wakeups -= 1


def _enqueue(txn: Transaction, topic: str) -> None:
    txn.view.put(keys.WAKEUPS + keys.number(txn.count_a_change()), topic)
