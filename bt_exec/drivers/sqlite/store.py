"""A store, opened to be read or answered, whether or not an executive is running on it."""

import dataclasses
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bt_exec.drivers.controls import answer_given
from bt_exec.drivers.inputs import as_json
from bt_exec.drivers.records import Records
from bt_exec.drivers.sqlite import schema
from bt_exec.drivers.sqlite.tables import LARGEST_PAGE, StateTable, entry_of
from bt_exec.kernel import keys
from bt_exec.kernel.events import Entry, Event, RearmAsked
from bt_exec.kernel.records import RequestRecord
from bt_exec.kernel.transaction import read
from bt_exec.kernel.view import View
from bt_exec.model.errors import Error, brief

StorePath = str | os.PathLike[str]


def wall_clock() -> int:
    return time.time_ns() // 1000


class StoreRecords(Records):
    """Reads what is committed. It connects for as long as a read takes, so it needs no closing."""

    def __init__(self, path: StorePath) -> None:
        self._path = Path(path).absolute()
        self._open = threading.local()

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        """One moment of the store. Reads made within it, on this thread, see the same moment."""
        if db := getattr(self._open, "db", None):
            yield db
            return
        db = self._open.db = schema.connect(self._path)
        try:
            with schema.explained(self._path):
                db.execute("BEGIN")
                yield db
        finally:
            self._open.db = None
            db.close()

    @contextmanager
    def _snapshot(self) -> Iterator[View]:
        with self._transaction() as db:
            yield StateTable(db)

    def _entries(self, run: str | None = None, kind: str | None = None) -> Iterator[Entry]:
        wanted = {name: value for name, value in (("run", run), ("kind", kind)) if value}
        condition, values = "".join(f"{name} = ? AND " for name in wanted), wanted.values()
        query = f"SELECT * FROM ledger WHERE {condition} seq > ? ORDER BY seq LIMIT {LARGEST_PAGE}"
        after = 0
        while True:
            with self._transaction() as db:
                page = db.execute(query, (*values, after)).fetchall()
            yield from map(entry_of, page)
            if len(page) < LARGEST_PAGE:
                return
            after = page[-1][0]

    def _entry(self, seq: int) -> Entry:
        with self._transaction() as db:
            return entry_of(db.execute("SELECT * FROM ledger WHERE seq = ?", (seq,)).fetchone())


class Store(StoreRecords):
    """An answer given here is recorded with its time, and the executive judges it when it runs."""

    def __init__(self, path: StorePath) -> None:
        super().__init__(path)
        schema.connect(self._path).close()

    def approve(self, request: str, *, by: str) -> None:
        self._answer(request, by, "approve")

    def reject(self, request: str, *, by: str) -> None:
        self._answer(request, by, "reject")

    def answer(self, request: str, value: object, *, by: str) -> None:
        self._answer(request, by, "answer", value)

    def rearm(self, switch: str, *, by: str, run: str = "") -> None:
        found = [s for s in self.switches() if (s.name, s.run or "") == (switch, run)]
        if not found:
            place = f"of {brief(run, 40)}" if run else "of the unit"
            raise Error(f"no switch {place} named '{brief(switch, 60)}' is on its fallback")
        if all(each.back != "rearm" for each in found):
            raise Error(f"'{switch}' is not declared with back=bt.Rearm()")
        self._post(RearmAsked(switch, run, brief(by), wall_clock()))

    def _answer(self, request_id: str, by: str, decision: str, value: object = None) -> None:
        with self._snapshot() as view:
            request = read(view, RequestRecord, keys.request(brief(request_id)))
        if request is None:
            raise Error(f"there is no request '{brief(request_id, 60)}'")
        if request.status != "open":
            raise Error(f"request {request.id} is not open: it is {request.status}")
        self._post(answer_given(request_id, by, decision, wall_clock(), value))

    def _post(self, event: Event) -> None:
        row = (event.KIND, as_json(dataclasses.asdict(event)))
        with self._transaction() as db:
            db.execute("INSERT INTO inbox (kind, data) VALUES (?, ?)", row)
            db.execute("COMMIT")
