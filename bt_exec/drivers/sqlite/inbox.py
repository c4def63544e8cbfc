"""Where other processes leave inputs for the executive, and find its replies.

An input leaves the inbox in the commit that holds its step and its reply, so it counts once.
"""

import dataclasses
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic_core import from_json

from bt_exec.drivers.sqlite.tables import StateTable
from bt_exec.kernel import recording
from bt_exec.kernel.events import EVENTS, Event, Reply, SignalReceived, data_of
from bt_exec.kernel.view import View
from bt_exec.model.clock import to_datetime
from bt_exec.model.codec import as_json
from bt_exec.model.errors import Error, brief, describe

MOST_SIGNALS = 100_000
MOST_COMMANDS = 1_000
KEPT_REPLIES = 200_000

_IS_SIGNAL = f"kind = '{SignalReceived.KIND}'"
IS_COMMAND = f"kind != '{SignalReceived.KIND}'"


@dataclass(frozen=True, slots=True)
class Posted:
    """An input that is durable in the inbox. `kind` and `data` are the ledger's, or more masked."""

    number: int
    time: datetime
    kind: str
    data: dict[str, Any]


def post(db: sqlite3.Connection, events: Sequence[Event], now: int) -> list[Posted]:
    """Signals and commands have bounds of their own, so a flood cannot keep an operator out."""
    posted = []
    for event in events:
        row = (now, event.KIND, as_json(data_of(event)))
        number = db.execute("INSERT INTO inbox VALUES (NULL, ?, ?, ?)", row).lastrowid
        posted.append(_posted((number, *row)))
    [[commands]] = db.execute(f"SELECT count(*) FROM inbox WHERE {IS_COMMAND}")
    [[everything]] = db.execute("SELECT count(*) FROM inbox")
    if commands > MOST_COMMANDS or everything - commands > MOST_SIGNALS:
        raise Error(
            f"the inbox is full: it holds {MOST_SIGNALS:,} signals and {MOST_COMMANDS:,} commands. "
            "Start an executive to work it off, then try again."
        )
    return masked(StateTable(db), posted)


def pending(db: sqlite3.Connection) -> list[Posted]:
    rows = db.execute("SELECT * FROM inbox ORDER BY id").fetchall()
    return masked(StateTable(db), [*map(_posted, rows)])


def masked(view: View, posted: list[Posted]) -> list[Posted]:
    if not recording.may_take_secrets(view):
        return posted
    return [dataclasses.replace(p, data=recording.unjudged(p.kind, p.data)) for p in posted]


def reply_to(db: sqlite3.Connection, number: int) -> Reply | None:
    if row := db.execute("SELECT reply FROM replies WHERE id = ?", (number,)).fetchone():
        return Reply(**from_json(row[0]))
    if db.execute("SELECT 1 FROM inbox WHERE id = ?", (number,)).fetchone():
        return None
    raise Error(f"the store has no input {number}, or no longer keeps its reply. See the ledger.")


def _posted(row: tuple[Any, ...]) -> Posted:
    number, time, kind, data = row
    return Posted(number, to_datetime(time), kind, from_json(data))


class Inbox:
    """The executive's side. It gives each input that it takes a reply before the next commit."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.replies: dict[int, Reply] = {}
        self.has_more = False
        [[self._last_old_signal]] = db.execute(
            f"SELECT coalesce(max(id), 0) FROM inbox WHERE {_IS_SIGNAL}"
        )

    @property
    def has_old_signals(self) -> bool:
        """Some that were left before this executive started are not yet taken."""
        return bool(self._last_old_signal)

    def signals(self, most: int) -> Iterator[tuple[int, Event]]:
        query = f"SELECT id, kind, data FROM inbox WHERE {_IS_SIGNAL} ORDER BY id LIMIT ?"
        rows = self._db.execute(query, (most,)).fetchall()
        self.has_more = bool(rows)
        if not rows:
            self._last_old_signal = 0
        return self._events(rows)

    def commands(self) -> Iterator[tuple[int, Event]]:
        query = f"SELECT id, kind, data FROM inbox WHERE {IS_COMMAND} ORDER BY id"
        return self._events(self._db.execute(query).fetchall())

    def write_replies(self) -> None:
        """Within the commit of their steps."""
        replies, self.replies = self.replies, {}
        rows = [(number, as_json(reply)) for number, reply in replies.items()]
        self._db.executemany("DELETE FROM inbox WHERE id = ?", [row[:1] for row in rows])
        self._db.executemany("INSERT INTO replies VALUES (?, ?)", rows)
        self._db.execute("DELETE FROM replies WHERE id <= ?", (max(replies) - KEPT_REPLIES,))

    def _events(self, rows: list[tuple[int, str, str]]) -> Iterator[tuple[int, Event]]:
        for number, kind, data in rows:
            if number == self._last_old_signal:
                self._last_old_signal = 0
            try:
                event = EVENTS[kind](**from_json(data))
            except (KeyError, TypeError, ValueError) as error:
                # Left by another release, perhaps. It must not stop every start from now on.
                detail = f"this release cannot read that {brief(kind, 60)}: {describe(error)}"
                self.replies[number] = Reply("invalid", detail)
            else:
                yield number, event
