"""`GET /restored`: the calls that wait for an operator, since the store came from a backup."""

from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter

from bt_exec.query.rows import HeldCall
from bt_exec.query.stuck import backup_taken, held_page
from bt_exec.query.unit import one_moment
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
    with one_moment(records := service.executive):
        taken, page = backup_taken(records), held_page(records, after, limit)
    return RestoredPage(taken, page.items, page.next) if taken else None
