"""Full-text search with SQLite's FTS5, in a file or in memory. Both rank alike, by BM25."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bt_exec.adapters.knowledge.provider import Passage
from bt_exec.adapters.knowledge.text import any_word_of, passages_of, words_of
from bt_exec.model.errors import Error, StoreError, brief

_APPLICATION_ID = int.from_bytes(b"btkn")
_FORMAT = 1
_TABLES = (
    "CREATE TABLE passages (id INTEGER PRIMARY KEY, source TEXT NOT NULL, text TEXT NOT NULL)",
    "CREATE INDEX by_source ON passages (source)",
    "CREATE VIRTUAL TABLE words USING fts5(body, tokenize='porter unicode61 remove_diacritics 2')",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {_FORMAT}",
)
_SEARCH = """
    SELECT source, text FROM words JOIN passages ON id = words.rowid
    WHERE words MATCH ? ORDER BY bm25(words), source, id LIMIT ?
"""


class _Index:
    def __init__(self, place: str) -> None:
        self._place = place
        self._lock = threading.Lock()
        with self._guarded():
            self._db = sqlite3.connect(place, isolation_level=None, check_same_thread=False)
            weakref.finalize(self, self._db.close)
            if self._is_empty():
                self._make_tables()
            if (self._pragma("application_id"), self._pragma("user_version")) != (
                _APPLICATION_ID,
                _FORMAT,
            ):
                raise StoreError(f"{place} is not a knowledge index of this release. Name another.")

    def search(self, query: str, limit: int = 5) -> list[Passage]:
        """The passages that share words with `query`, the best first."""
        if limit < 1 or not (expression := any_word_of(query)):
            return []
        with self._guarded():
            rows = self._db.execute(_SEARCH, (expression, limit)).fetchall()
        return [Passage(source=source, text=text) for source, text in rows]

    def update(self, documents: Mapping[str, str | None]) -> None:
        """Add or replace each source's text, or with None remove it. It does all or nothing."""
        if not isinstance(documents, Mapping):
            raise Error("give the documents as a dict from each source to its text.")
        with self._guarded(), self._transaction():
            for source, text in documents.items():
                if not (isinstance(source, str) and isinstance(text, str | None)):
                    raise Error(f"document {brief(repr(source), 80)}: give source and text as str.")
                self._replace(_storable(source), _storable(text or ""))

    def _replace(self, source: str, document: str) -> None:
        run = self._db.execute
        run("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE source = ?)", [source])
        run("DELETE FROM passages WHERE source = ?", [source])
        for text in passages_of(document):
            row = run("INSERT INTO passages (source, text) VALUES (?, ?)", (source, text)).lastrowid
            run("INSERT INTO words (rowid, body) VALUES (?, ?)", (row, " ".join(words_of(text))))

    def _make_tables(self) -> None:
        with self._transaction():
            for statement in _TABLES if self._is_empty() else ():
                self._db.execute(statement)

    def _is_empty(self) -> bool:
        return not self._db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()

    def _pragma(self, name: str) -> object:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise StoreError(f"cannot use the knowledge index {self._place}: {error}.") from None


class MemoryKnowledge(_Index):
    """Searches `documents`, a dict from each source to its text."""

    def __init__(self, documents: Mapping[str, str] | None = None) -> None:
        super().__init__(":memory:")
        self.update(documents or {})


class SqliteKnowledge(_Index):
    """Searches the index at `path`, which it makes if need be. Other processes may update it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(str(Path(path).absolute()))


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
