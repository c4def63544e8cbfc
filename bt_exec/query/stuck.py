"""What waits for an operator: calls in doubt, calls that a restore holds, and kept signals."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, islice
from typing import Any, NamedTuple

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.calls import edits
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import CallRecord, Restore, SignalRecord, Waiter, decode
from bt_exec.kernel.state.view import View, first
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.clock import to_datetime
from bt_exec.model.values import redaction
from bt_exec.query.pages import Page, Paged, RunFilter
from bt_exec.query.records import Records, meta_of, run_named
from bt_exec.query.rows import HeldCall, Kept, Run
from bt_exec.query.runs import number_of


@dataclass(frozen=True, slots=True)
class Doubt:
    """A call that a person must settle. `key` is what the receiver was given."""

    run: str
    run_key: str | None
    key: str
    tool: str
    arguments: Any
    first_sent: datetime | None
    reason: str


class LostTime(NamedTuple):
    """Of a call that may have been made in time that a restore has lost."""

    may_differ_in: list[str]
    is_made: bool
    """Its receiver has said so, and has given its result."""


def lost_time_of(records: Paged, program: Program, run_id: str, key: str) -> LostTime:
    with records._snapshot() as view:
        if (call := _call(view, run_id, key)) is None or call.attempts:
            return LostTime([], is_made=False)
        trial = Transaction(program, State(view), meta_of(view).now or 0)
        names = edits.still_possible(trial, call, lacks_a_grant=True)
        if not (call.may_differ_in and call.phase == "in_doubt"):
            return LostTime(names, is_made=False)
        doubts = records.ledger_page(None, 50, run=run_id, kind="call.in_doubt", order="newest")
        doubt = next((entry for entry in doubts.items if entry.data["key"] == key), None)
        report = next(records.causes(doubt), None) if doubt else None
    is_done = report is not None and report.data.get("ending") == "done"
    # A result that does not fit is not kept, and leaves the call doubted.
    return LostTime(names, is_done and (call.result != "null" or not call.was_doubted))


def doubts_of(records: Records, run: Run) -> list[Doubt]:
    with records._snapshot() as view:
        calls = [call for key in run.in_doubt if (call := _call(view, run.id, key))]
    return [
        Doubt(
            run.id,
            run.key,
            call.key,
            call.tool,
            redaction.shown_to_people(call.arguments),
            None if call.first_sent is None else to_datetime(call.first_sent),
            call.reason,
        )
        for call in calls
    ]


def doubts_page(records: Paged, after: int | None, limit: int) -> Page[Doubt]:
    """By run, newest first. `limit` counts runs."""
    # A parked run has that status even while one of its calls is in doubt.
    filters = (RunFilter("in_doubt"), RunFilter("parked"))
    with records._snapshot():
        pages = [records.runs_page(wanted, after, limit) for wanted in filters]
        end = max((page.next for page in pages if page.next is not None), default=None)
        runs = {number_of(run.id): run for page in pages for run in page.items}
        listed = (runs[number] for number in sorted(runs, reverse=True) if number >= (end or 0))
        return Page([doubt for run in listed for doubt in doubts_of(records, run)], end)


def tool_called(records: Records, run_id: str, key: str) -> str | None:
    """None if the store has no such call."""
    with records._snapshot() as view:
        call = _call(view, run_id, key)
    return call.tool if call else None


def backup_taken(records: Records) -> datetime | None:
    """None unless a restore holds the runs."""
    with records._snapshot() as view:
        restore = _restore_in_force(view)
    return to_datetime(restore.taken) if restore else None


def held_in(records: Records, run_id: str) -> list[HeldCall]:
    with records._snapshot() as view:
        if (restore := _restore_in_force(view)) is None:
            return []
        held = [id for id, call in run_named(view, run_id).calls.items() if call.awaits_release]
        return [HeldCall._of(call, restore) for id in held if (call := _call(view, run_id, id))]


def held_page(records: Records, after: int | None, limit: int) -> Page[HeldCall]:
    """By run, oldest first. `limit` counts runs."""
    start = keys.watching(keys.RESTORE_TOPIC, f"r{after + 1}") if after else ""
    with records._snapshot() as view:
        rows = view.scan(keys.watchers(keys.RESTORE_TOPIC), start)
        runs = [run for run, _ in islice(groupby(Waiter.of(text).run for _, text in rows), limit)]
        calls = [call for run in runs for call in held_in(records, run)]
    return Page(calls, number_of(runs[-1]) if len(runs) == limit else None)


def kept_page(records: Records, after: int | None, limit: int) -> Page[Kept]:
    """Oldest first."""
    with records._snapshot() as view:
        start = keys.FAILED_SIGNALS + keys.number(after or 0)
        rows = first(view, keys.FAILED_SIGNALS, limit, start)
    kept = [Kept._of(key, decode(SignalRecord, text)) for key, text in rows]
    return Page(kept, kept[-1].number if len(kept) == limit else None)


def count_kept(records: Records) -> int:
    with records._snapshot() as view:
        return sum(1 for _ in view.scan(keys.FAILED_SIGNALS))


def count_held(records: Records) -> int:
    with records._snapshot() as view:
        rows = view.scan(keys.watchers(keys.RESTORE_TOPIC)) if _restore_in_force(view) else ()
        return sum(1 for _ in rows)


def _call(view: View, run_id: str, key: str) -> CallRecord | None:
    return read(view, CallRecord, keys.call(run_id, key.partition("-")[0]))


def _restore_in_force(view: View) -> Restore | None:
    restore = meta_of(view).restore
    return restore if restore and restore.last_run is None else None
