"""A temporary database for all that grows with the ledger, so that memory does not."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from bt_exec.model.clock import SECOND

FACTS_AT_ONCE = 1000

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE facts (
    run TEXT, time INTEGER, kind TEXT, subject TEXT, name TEXT, detail TEXT, code TEXT
);
CREATE TABLE lengths (series TEXT, length INTEGER);
"""


class RunFact(NamedTuple):
    """What the report needs of one entry of a run. `subject` is a call's key or a request's id."""

    time: int
    kind: str
    subject: str
    name: str
    detail: str
    code: str


@dataclass(frozen=True, slots=True)
class Spread:
    """In seconds, by nearest rank, so each is a length that occurred. None if there was none."""

    median: float | None = None
    p95: float | None = None
    max: float | None = None


class Scratch:
    def __init__(self) -> None:
        # With no name, SQLite makes a file that it deletes, once its small cache is full.
        self._db = sqlite3.connect("")
        self._db.executescript(_TABLES)
        self._facts: list[tuple[object, ...]] = []

    def add_fact(self, run: str, fact: RunFact) -> None:
        self._facts.append((run, *fact))
        if len(self._facts) == FACTS_AT_ONCE:
            self._write_facts()

    def runs(self) -> Iterator[tuple[str, Iterator[RunFact]]]:
        self._write_facts()
        rows = self._db.execute("SELECT * FROM facts ORDER BY run, rowid")
        for run, facts in groupby(rows, itemgetter(0)):
            yield run, (RunFact(*row[1:]) for row in facts)

    def add_length(self, series: str, length: int) -> None:
        self._db.execute("INSERT INTO lengths VALUES (?, ?)", (series, max(length, 0)))

    def spread(self, series: str) -> Spread:
        self._db.execute("CREATE INDEX IF NOT EXISTS in_order ON lengths (series, length)")
        found = "FROM lengths WHERE series = ?"
        [count] = self._db.execute(f"SELECT count(*) {found}", (series,)).fetchone()
        if not count:
            return Spread()
        query = f"SELECT length {found} ORDER BY length LIMIT 1 OFFSET ?"
        ranks = (-(-count * percent // 100) for percent in (50, 95, 100))
        return Spread(
            *(self._db.execute(query, (series, r - 1)).fetchone()[0] / SECOND for r in ranks)
        )

    def close(self) -> None:
        self._db.close()

    def _write_facts(self) -> None:
        self._db.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?)", self._facts)
        self._facts = []
