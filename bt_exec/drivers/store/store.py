"""A store, opened to be read or answered, whether or not an executive is running on it."""

import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bt_exec.commands.answer import AnswerGiven
from bt_exec.commands.rearm import RearmAsked
from bt_exec.drivers.controls import Controls
from bt_exec.drivers.inputs import Sendable, received
from bt_exec.drivers.store import custody, inbox, schema
from bt_exec.drivers.store.backup import back_up
from bt_exec.drivers.store.clock import last_instant, wall_clock
from bt_exec.drivers.store.files import StorePath as StorePath
from bt_exec.drivers.store.files import path_of
from bt_exec.drivers.store.inbox import Posted
from bt_exec.drivers.store.tables import LARGEST_PAGE, StateTable, entry_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RequestRecord
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Entry, Event, Reply
from bt_exec.model.clock import SECOND, Duration, span
from bt_exec.model.errors import Error, brief
from bt_exec.query.records import Records

LOOK_SECONDS = 0.02


class StoreRecords(Records):
    """Reads what is committed. It connects for as long as a read takes, so it needs no closing."""

    def __init__(self, path: StorePath) -> None:
        self._path = path_of(path).absolute()
        self._open = threading.local()
        self._is_inspected = False

    def _inspect(self) -> None:
        if not self._is_inspected:
            custody.inspect(self._path)
            self._is_inspected = True

    @contextmanager
    def _transaction(self) -> Iterator[Any]:
        """One moment of the store. Reads made within it, on this thread, see the same moment."""
        if db := getattr(self._open, "db", None):
            yield db
            return
        self._inspect()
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


class Store(StoreRecords, Controls[Posted]):
    """Takes all that an executive can be told, whether or not one is up.

    Each input is durable, with its time, when the method returns. An executive judges it when it
    runs, and `reply` then says what became of it.
    """

    def __init__(self, path: StorePath) -> None:
        super().__init__(path)
        self._inspect()

    def send_all(self, signals: Iterable[Sendable]) -> list[Posted]:
        """`send` for many signals, in one commit."""
        return self._post([received(signal, self._new_id) for signal in signals])

    def reply(self, posted: Posted | int, *, wait: Duration = 0) -> Reply | None:
        """The executive's reply, or None if it has given none within `wait`."""
        number = posted if isinstance(posted, int) else posted.number
        give_up = time.monotonic() + span(wait, "wait") / SECOND
        while True:
            with self._transaction() as db:
                reply = inbox.reply_to(db, number)
            if reply is not None or time.monotonic() >= give_up:
                return reply
            time.sleep(LOOK_SECONDS)

    def pending(self) -> list[Posted]:
        """The inputs that no executive has judged yet, oldest first."""
        with self._transaction() as db:
            return inbox.pending(db)

    def has_executive(self) -> bool:
        """Whether an executive holds the store just now."""
        with schema.explained(self._path):
            return schema.is_claimed(self._path)

    def backup(self, to: StorePath) -> None:
        """Copy the store, as it is at one moment, to a new file.

        An executive that starts on the copy holds its calls until an operator releases them.
        """
        back_up(self._path, path_of(to))

    def _submit(self, event: Event) -> Posted:
        # These mistakes can be told at once, with no executive up.
        if isinstance(event, AnswerGiven):
            self._require_open(event.request)
        elif isinstance(event, RearmAsked):
            self._require_engaged(event.name, event.run)
        return self._post([event])[0]

    def _instant(self) -> int:
        with self._snapshot() as view:
            return max(wall_clock(), last_instant(view))

    def _new_id(self) -> str:
        return str(uuid.uuid4())

    def _require_engaged(self, switch: str, run: str) -> None:
        found = [s for s in self.switches() if (s.name, s.run or "") == (switch, run)]
        if not found:
            place = f"of {brief(run, 40)}" if run else "of the unit"
            raise Error(f"no switch {place} named '{brief(switch, 60)}' is on its fallback")
        if all(each.back != "rearm" for each in found):
            raise Error(f"'{switch}' is not declared with back=bt.Rearm()")

    def _require_open(self, request_id: str) -> None:
        with self._snapshot() as view:
            request = read(view, RequestRecord, keys.request(request_id))
        if request is None:
            raise Error(f"there is no request '{brief(request_id, 60)}'")
        if request.status != "open":
            raise Error(f"request {request.id} is not open: it is {request.status}")

    def _post(self, events: list[Event]) -> list[Posted]:
        with custody.posting(self._path) as db:
            return inbox.post(db, events, wall_clock())
