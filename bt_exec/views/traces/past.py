"""Looks back in the ledger, so that a span can be closed by a process that did not open it."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from bt_exec.model.clock import to_instant
from bt_exec.query.pages import Order, Paged
from bt_exec.query.rows import Entry

K = TypeVar("K")
V = TypeVar("V")

MOST_REMEMBERED = 4096
PAGE = 64


class Recent(OrderedDict[K, V], Generic[K, V]):
    """Forgets the oldest. Whatever is forgotten can be read from the ledger again."""

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        if len(self) > MOST_REMEMBERED:
            self.popitem(last=False)


@dataclass(frozen=True, slots=True)
class Origin:
    """How a run began: from a signal, from another run's outcome, or from neither."""

    run: str
    seq: int
    start: int
    tree: str
    key: str | None
    signal: dict[str, str]
    carrier: dict[str, str]
    """The signal's `traceparent` and `tracestate`."""
    follows: str | None


class _Carrier(msgspec.Struct):
    traceparent: object = None
    tracestate: object = None


class Past:
    def __init__(self, records: Paged) -> None:
        self._records = records
        self._page: dict[int, Entry] = {}
        self._origins: Recent[str, Origin] = Recent()

    def hold(self, page: Iterable[Entry]) -> None:
        """Most causes are on the same page as what they caused."""
        self._page = {entry.seq: entry for entry in page}

    def entry(self, seq: int | None) -> Entry | None:
        if seq is None or seq in self._page:
            return self._page.get(seq or 0)
        found = self._records.ledger_page(seq - 1, 1).items
        return found[0] if found and found[0].seq == seq else None

    def before(self, entry: Entry, kind: str | None = None) -> Iterator[Entry]:
        """The earlier entries of its run, newest first."""
        return self._of_run(entry.run or "", kind, entry.seq, "newest", PAGE)

    def first(self, run: str, kind: str) -> Entry | None:
        return next(self._of_run(run, kind, None, "oldest", 1), None)

    def origin(self, run: str) -> Origin | None:
        """None if the run has been pruned."""
        if run not in self._origins and (started := self.first(run, "run.started")):
            self.note_start(started)
        return self._origins.get(run)

    def note_start(self, started: Entry) -> None:
        signal: dict[str, str] = {}
        cause = self.entry(started.cause)
        while cause and not cause.run and cause.kind != "signal.received":
            if cause.kind == "signal.accepted" and not signal:
                signal = {name: cause.data[name] for name in ("id", "source", "type")}
            is_redriven = cause.kind == "redrive.asked"
            cause = self.entry(cause.data["seq"] if is_redriven else cause.cause)
        carrier = _carrier(cause.data["text"]) if cause and not cause.run else {}
        run, tree, key = started.run or "", started.data["tree"], started.data["key"]
        start, follows = nanoseconds(started), cause.run if cause else None
        self._origins[run] = Origin(run, started.seq, start, tree, key, signal, carrier, follows)

    def _of_run(
        self, run: str, kind: str | None, after: int | None, order: Order, size: int
    ) -> Iterator[Entry]:
        while True:
            page = self._records.ledger_page(after, size, run=run, kind=kind, order=order)
            yield from page.items
            if (after := page.next) is None:
                return


def nanoseconds(entry: Entry) -> int:
    return to_instant(entry.time) * 1000


def _carrier(text: str) -> dict[str, str]:
    try:
        found = msgspec.structs.asdict(msgspec.json.decode(text, type=_Carrier))
    except ValueError:
        return {}
    return {name: value for name, value in found.items() if isinstance(value, str)}
