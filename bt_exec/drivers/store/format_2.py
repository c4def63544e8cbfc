"""The state and the ledger of a store: the `tail` of recent commits, over `leaves` and `chunks`."""

import heapq
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct, json

from bt_exec.drivers.store import checksums, tail
from bt_exec.drivers.store.checksums import Damaged
from bt_exec.drivers.store.chunks import END, Chunks, Stored, Wanted
from bt_exec.drivers.store.leaves import Leaves
from bt_exec.drivers.store.tail import Tail
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import Writes
from bt_exec.kernel.state.records import Meta, decode
from bt_exec.kernel.state.view import Row


class _Run(Struct):
    """All that the table `runs` needs of a run's record."""

    status: str = "running"


_decode_run = json.Decoder(_Run).decode


class Format2:
    """For one transaction, or for as long as an executive holds the store."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self.leaves, self.chunks = db, Leaves(db), Chunks(db)

    @cached_property
    def tail(self) -> Tail:
        return Tail(self._db)

    @property
    def fault(self) -> sqlite3.Error | None:
        return self.leaves.fault

    def get(self, key: str) -> str | None:
        recent = self.tail.rows
        return recent[key] if key in recent else self.leaves.get(key)

    def scan(self, prefix: str, after: str = "") -> Iterator[Row]:
        recent = self.tail.scan(prefix, after)
        if prefix in self.leaves.empty:
            return recent
        return self._merged(recent, self.leaves.scan(prefix, after))

    def _merged(self, recent: Iterator[Row], packed: Iterator[Row]) -> Iterator[Row]:
        hidden, mine = self.tail.rows, next(recent, None)
        for row in packed:
            while mine is not None and mine[0] <= row[0]:
                yield mine
                mine = next(recent, None)
            if row[0] not in hidden:
                yield row
        if mine is not None:
            yield mine
            yield from recent

    def meta(self) -> Meta:
        # Nearly every commit writes it, which spares a sender the rest of the tail.
        text = tail.newest_writes(self._db).get(keys.META) or self.get(keys.META)
        return decode(Meta, text) if text else Meta()

    def count(self, prefix: str) -> int:
        recent = [row for row in self.tail.rows.items() if row[0].startswith(prefix)]
        added = sum((new is not None) - (self.leaves.get(key) is not None) for key, new in recent)
        return self.leaves.count(prefix) + added

    def runs(self, status: str | None, before: int | None) -> Iterator[Row]:
        recent, before = self._recent_statuses, END if before is None else before
        query = f"SELECT number FROM runs WHERE {'status = ? AND ' * bool(status)}number < ?"
        listed = self._db.execute(
            f"{query} ORDER BY number DESC", [*filter(None, [status]), before]
        )
        older = (number for (number,) in listed if number not in recent)
        newer = [n for n, now in recent.items() if n < before and now and status in (None, now)]
        for number in heapq.merge(older, sorted(newer, reverse=True), reverse=True):
            text = self.get(key := keys.RUNS + keys.number(number))
            if text is None or (status and status != _decode_run(text).status):
                raise Damaged(f"the index of runs, at r{number}")
            yield key, text

    def count_runs(self, status: str) -> int:
        [[count]] = self._db.execute("SELECT count(*) FROM runs WHERE status = ?", (status,))
        return int(count) + self._changes_of_status[status]

    def entries(self, wanted: Wanted) -> Iterator[Stored]:
        parts = [self.chunks.read(wanted), self._recent_entries(wanted)]
        for part in reversed(parts) if wanted.newest_first else parts:
            yield from part

    def put(self, key: str, value: str) -> None:
        self._db.execute(tail.INSERT, self.tail.add({key: value}, []))

    def verify(self) -> None:
        rows = self.leaves.scan("")
        due = sum(hash(_listed(*row)) for row in rows if row[0].startswith(keys.RUNS))
        if sum(map(hash, self._db.execute("SELECT number, status FROM runs"))) != due:
            raise Damaged("the index of runs")
        self.chunks.verify()
        Tail(self._db)
        for table in checksums.PLAIN_TABLES:
            for _ in table.select(self._db):
                pass

    def pack(self, fullness: float) -> None:
        """Move the oldest commits out of the tail, within a write transaction."""
        if self.tail.fullness <= fullness:
            return
        commits = self.tail.take_oldest(fullness)
        writes: Writes = {}
        for commit in commits:
            writes.update(commit.writes)
        self.pack_rows({key: writes[key] for key in writes.keys() - self.tail.rows.keys()})
        self.chunks.append(piece for commit in commits for piece in commit.pieces)
        self._db.execute("DELETE FROM tail WHERE id <= ?", (commits[-1].number,))

    def pack_rows(self, writes: Writes) -> None:
        self.leaves.write(writes)
        runs = [_listed(*row) for row in writes.items() if row[0].startswith(keys.RUNS)]
        self._db.executemany(
            "DELETE FROM runs WHERE number = ?", [run[:1] for run in runs if not run[1]]
        )
        # One statement for all, since each gives up Python's lock.
        self._db.execute(
            "INSERT OR REPLACE INTO runs SELECT key, value FROM json_each(?)",
            (json.encode({number: status for number, status in runs if status}).decode(),),
        )

    def _recent_entries(self, wanted: Wanted) -> Iterator[Stored]:
        if self.chunks.reaching(wanted.before - 1):
            return
        pieces = [piece for commit in self.tail.commits for piece in commit.pieces]
        for piece in reversed(pieces) if wanted.newest_first else pieces:
            is_near = piece.last > wanted.after and piece.first < wanted.before
            if is_near and piece.terms.issuperset(wanted.terms):
                yield from wanted.among(piece.rows())

    @cached_property
    def _recent_statuses(self) -> dict[int, str | None]:
        return dict(_listed(*row) for row in self.tail.rows.items() if row[0].startswith(keys.RUNS))

    @cached_property
    def _changes_of_status(self) -> Counter[str | None]:
        """What the tail adds to the count of each status."""
        changes = Counter(self._recent_statuses.values())
        query = "SELECT status FROM runs WHERE number IN (SELECT value FROM json_each(?))"
        numbers = json.encode([*self._recent_statuses]).decode()
        changes.subtract(status for (status,) in self._db.execute(query, (numbers,)))
        return changes


def _listed(key: str, text: str | None) -> tuple[int, str | None]:
    """A run's row of the table `runs`."""
    return int(key.removeprefix(keys.RUNS)), None if text is None else _decode_run(text).status
