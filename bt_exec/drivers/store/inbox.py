"""Where other processes leave inputs for the executive, and find its replies.

An input leaves the inbox in the commit that holds its step and its reply, so it counts once.
"""

import dataclasses
import sqlite3
from bisect import bisect
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic_core import from_json

from bt_exec.commands.table import EVENTS
from bt_exec.drivers.store import notes
from bt_exec.drivers.store.checksums import INBOX, REPLIES, Damaged
from bt_exec.drivers.store.clock import SMALLEST_JUMP, unit_time
from bt_exec.drivers.store.tables import tables_of
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work import recording
from bt_exec.kernel.work.asked import Asked
from bt_exec.ledger.events import Event, Reply, SignalReceived, data_of
from bt_exec.model.clock import SECOND, to_datetime
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.values.codec import as_json

MOST_SIGNALS = 100_000
MOST_COMMANDS = 1_000
KEPT_REPLIES = 200_000
SHORTEST_KEPT = 60 * SECOND
"""Under any retention, a sender has so long to fetch a reply."""
PROMISE = 30 * SECOND
"""How long calls wait for a sender that has promised a protective signal, and then is silent."""

PROMISES = "promise/"
IS_SIGNAL = f"kind = '{SignalReceived.KIND}'"
IS_COMMAND = f"kind != '{SignalReceived.KIND}'"


@dataclass(frozen=True, slots=True)
class Posted:
    """An input that is durable in the inbox. `kind` and `data` are the ledger's, or more masked."""

    number: int
    time: datetime
    kind: str
    data: dict[str, Any]


def post(db: sqlite3.Connection, events: Sequence[Event], wall: int) -> list[Posted]:
    """Signals and commands have bounds of their own, so a flood cannot keep an operator out.

    Whatever the machine's clock says, each is dated after all that the unit has taken. The
    instants in a command come from `Store._instant`, which knows of no jump.
    """
    tables, now = tables_of(db), unit_time(db, wall)
    error, last = now - max(wall, tables.meta().now or 0), last_posted(db)
    rows = [
        (last + n, now + n, event.KIND, as_json(data_of(_put_right(event, error))))
        for n, event in enumerate(events, 1)
    ]
    INBOX.insert(db, rows)
    [[commands]] = db.execute(f"SELECT count(*) FROM inbox WHERE {IS_COMMAND}")
    [[everything]] = db.execute("SELECT count(*) FROM inbox")
    if commands > MOST_COMMANDS or everything - commands > MOST_SIGNALS:
        raise Error(
            f"the inbox is full: it holds {MOST_SIGNALS:,} signals and {MOST_COMMANDS:,} commands. "
            "Start an executive to work it off, then try again."
        )
    return masked(tables, [*map(_posted, rows)])


def last_posted(db: sqlite3.Connection) -> int:
    """The number of the last input. It is never used again."""
    query = (
        "SELECT max(seq) FROM (SELECT seq FROM sqlite_sequence WHERE name = 'inbox'"
        " UNION SELECT max(id) FROM inbox UNION SELECT max(id) FROM replies)"
    )
    return int(db.execute(query).fetchone()[0] or 0)


def promise(db: sqlite3.Connection, sender: str, wall: int) -> None:
    """Say that what the sender posts next is followed by a protective signal."""
    now = unit_time(db, wall)
    for key, (until,) in notes.read(db, PROMISES).items():
        if until < now:
            notes.write(db, key, None)
    notes.write(db, PROMISES + sender, [now + PROMISE])


def end_promise(db: sqlite3.Connection, sender: str) -> None:
    notes.write(db, PROMISES + sender, None)


def pending(db: sqlite3.Connection) -> list[Posted]:
    return masked(tables_of(db), [*map(_posted, INBOX.select(db, "ORDER BY id"))])


def masked(view: View, posted: list[Posted]) -> list[Posted]:
    if not recording.may_take_secrets(view):
        return posted
    return [dataclasses.replace(p, data=recording.unjudged(p.kind, p.data)) for p in posted]


def reply_to(db: sqlite3.Connection, number: int) -> Reply | None:
    for _, reply in REPLIES.select(db, "WHERE id = ?", (number,)):
        return Reply(**from_json(reply))
    if db.execute("SELECT 1 FROM inbox WHERE id = ?", (number,)).fetchone():
        return None
    raise Error(f"the store has no input {number}, or no longer keeps its reply. See the ledger.")


def _posted(row: tuple[Any, ...]) -> Posted:
    number, time, kind, data = row
    return Posted(number, to_datetime(time), kind, from_json(data))


class _Look(NamedTuple):
    """The inputs up to number `last` that came since the look before, `after` and `by` then."""

    last: int
    after: int
    by: int


_last = attrgetter("last")


class Inbox:
    """The executive's side. It gives each input that it takes a reply before the next commit.

    A sender's clock may be wrong, so no input is dated outside the time in which it appeared.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.replies: dict[int, Reply] = {}
        self.newest = 0
        self.taken = 0
        """Every signal up to this number has been given out."""
        self.retention: int | None = None
        """If set, a reply is kept for only so long."""
        self._replied: deque[tuple[int, int]] = deque()
        """About once a second, the time and the number of a reply."""
        self._commands_taken = 0
        self._looks: list[_Look] = []
        self._looked = self._dated = self._promised_until = 0

    @property
    def has_more(self) -> bool:
        return self.taken < self.newest

    @property
    def is_awaiting_a_promise(self) -> bool:
        return self._looked < self._promised_until

    def look(self, now: int) -> None:
        """Notice what has been posted. Nothing else here sees it before this does."""
        [[last]] = self.db.execute("SELECT max(id) FROM inbox")
        if last is not None and last <= self.taken and not self.replies:
            # The last row may be a new one whose number is damaged.
            next(INBOX.select(self.db, "ORDER BY id DESC LIMIT 1"), None)
        newest = last or 0
        if is_news := newest > self.newest:
            done = min(self.taken, self._commands_taken)
            del self._looks[: bisect(self._looks, done, key=_last)]
            self._looks.append(_Look(newest, self._looked, now))
            self.newest = newest
        if is_news or self.is_awaiting_a_promise:
            ends = (until for (until,) in notes.read(self.db, PROMISES).values())
            self._promised_until = max((end for end in ends if end < now + 2 * PROMISE), default=0)
        self._looked = now

    def signals(self, most: int) -> Iterator[tuple[int, Event]]:
        rows = self._signal_rows(most) if self.has_more and most else []
        for number, time, kind, data in rows:
            self.taken = number
            self._dated = max(self._date(number, time), self._dated + 1)
            if isinstance(event := self._event(number, kind, data), SignalReceived):
                yield number, dataclasses.replace(event, at=self._dated)
        if len(rows) < most:
            self.taken = self.newest

    def commands(self) -> Iterator[tuple[int, Event]]:
        after, self._commands_taken = self._commands_taken, self.newest
        clauses = f"WHERE {IS_COMMAND} AND id > ? AND id <= ? ORDER BY id"
        rows = (
            [*INBOX.select(self.db, clauses, (after, self.newest))] if after < self.newest else []
        )
        for number, time, kind, data in rows:
            if event := self._event(number, kind, data):
                yield number, _put_right(event, self._date(number, time) - time)

    def write_replies(self) -> None:
        """Within the commit of their steps."""
        replies, self.replies = self.replies, {}
        rows = [(number, as_json(reply)) for number, reply in replies.items()]
        self.db.executemany("DELETE FROM inbox WHERE id = ?", [row[:1] for row in rows])
        REPLIES.insert(self.db, rows)
        self.db.execute("DELETE FROM replies WHERE id <= ?", (self._last_to_drop(max(replies)),))

    def _last_to_drop(self, newest: int) -> int:
        last, replied, now = newest - KEPT_REPLIES, self._replied, self._looked
        if self.retention is None:
            return last
        if not replied or now - replied[-1][0] > max(SECOND, self.retention // 100):
            # A command is answered ahead of older signals, whose replies are then newer than it.
            replied.append((now, min(newest, self.taken)))
        while replied and replied[0][0] < now - max(self.retention, SHORTEST_KEPT):
            last = max(last, replied.popleft()[1])
        return last

    def _signal_rows(self, most: int) -> list[tuple[Any, ...]]:
        """From the table's start: a search would pass over a row whose id or kind is damaged."""
        found = []
        with closing(INBOX.select(self.db, "ORDER BY id")) as rows:
            for row in rows:
                number, _, kind, _ = row
                if number > self.newest:
                    break
                if kind == SignalReceived.KIND:
                    found += [row] * (number > self.taken)
                elif number <= self._commands_taken and number not in self.replies:
                    raise Damaged(f"the index of commands, at input {number}")
                if len(found) == most:
                    break
        return found

    def _date(self, number: int, time: int) -> int:
        look = self._looks[bisect(self._looks, number - 1, key=_last)]
        return min(max(time, look.after), look.by)

    def _event(self, number: int, kind: str, data: str) -> Event | None:
        try:
            return EVENTS[kind](**from_json(data))
        except (KeyError, TypeError, ValueError) as error:
            # Left by another release, perhaps. It must not stop every start from now on.
            detail = f"this release cannot read that {brief(kind, 60)}: {describe(error)}"
            self.replies[number] = Reply("invalid", detail)
            return None


def _put_right(command: Event, error: int) -> Event:
    """Its sender's clock was behind by `error`, and gave it the instants that it holds."""
    if abs(error) > SMALLEST_JUMP and isinstance(command, Asked):
        return command.with_the_clock_put_right(error)
    return command
