"""Whose records these are, how far they go, and how to read them all at one moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from bt_exec.model.clock import to_datetime
from bt_exec.query.records import Records, meta_of


@dataclass(frozen=True, slots=True)
class Header:
    """`unit` is empty until an executive has started. `position` is the latest entry's `seq`."""

    unit: str
    identity: str
    position: int
    pruned_before: datetime | None


def header_of(records: Records) -> Header:
    with records._snapshot() as view:
        meta = meta_of(view)
    pruned_before = None if meta.pruned_before is None else to_datetime(meta.pruned_before)
    return Header(meta.unit, meta.identity, meta.seq, pruned_before)


@contextmanager
def one_moment(records: Records) -> Iterator[None]:
    """The reads within it agree with each other, though an executive goes on writing."""
    with records._snapshot():
        yield
