"""`GET /restored`: the calls that wait for an operator, since the store came from a backup."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, islice

from fastapi import APIRouter

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, Restore, Waiter
from bt_exec.kernel.state.view import View
from bt_exec.model.clock import to_datetime
from bt_exec.query.pages import Page
from bt_exec.query.records import meta_of, run_named
from bt_exec.query.rows import HeldCall
from bt_exec.server.access import Reader
from bt_exec.server.reading import After, Limit
from bt_exec.server.service import Served

router = APIRouter(tags=["Reading"])


@dataclass(frozen=True, slots=True)
class RestoredPage:
    """The backup was `taken` then. While `next` is not null, give it as `after` for more."""

    taken: datetime
    held: list[HeldCall]
    next: int | None


@router.get("/restored")
def restored(
    _: Reader, service: Served, after: After = None, limit: Limit = 100
) -> RestoredPage | None:
    """Null unless a restore holds the runs. Oldest run first, and `limit` counts runs."""
    with service.executive._snapshot() as view:
        taken, page = backup_taken(view), held_page(view, after, limit)
    return RestoredPage(taken, page.items, page.next) if taken else None


def backup_taken(view: View) -> datetime | None:
    """None once the runs are released."""
    restore = _in_force(view)
    return to_datetime(restore.taken) if restore else None


def held_page(view: View, after: int | None, limit: int) -> Page[HeldCall]:
    start = keys.watching(keys.RESTORE_TOPIC, f"r{after + 1}") if after else ""
    waiters = (Waiter.of(text) for _, text in view.scan(keys.watchers(keys.RESTORE_TOPIC), start))
    runs = [run for run, _ in islice(groupby(waiters, lambda waiter: waiter.run), limit)]
    calls = [call for run in runs for call in held_in(view, run)]
    return Page(calls, int(runs[-1].removeprefix("r")) if len(runs) == limit else None)


def held_in(view: View, run: str) -> list[HeldCall]:
    if (restore := _in_force(view)) is None:
        return []
    held = [id for id, call in run_named(view, run).calls.items() if call.awaits_release]
    calls = (read(view, CallRecord, keys.call(run, id)) for id in held)
    return [HeldCall._of(call, restore) for call in calls if call]


def _in_force(view: View) -> Restore | None:
    restore = meta_of(view).restore
    return restore if restore and restore.last_run is None else None
