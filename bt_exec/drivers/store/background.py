"""Commits on another thread, so that the engine can go on stepping.

A thread gives up Python's lock for each statement, and gets it back from a busy engine only after
milliseconds. So only the one statement that commits is made here.
"""

import sqlite3
import threading
from collections.abc import Sequence

from bt_exec.drivers.store.turn import Turn


class Background:
    """Between `begin` and `finish`, nothing else may use the connection."""

    def __init__(self, db: sqlite3.Connection, turn: Turn) -> None:
        self._db, self._turn = db, turn
        self._is_writing = False
        self._thread: threading.Thread | None = None
        self._failure: BaseException | None = None

    def begin(self, statement: str, values: Sequence[object]) -> None:
        """In the writer's turn, which it gives back."""
        thread = threading.Thread(
            target=self._commit, args=[statement, values], name="bt-exec commit"
        )
        self._is_writing = True
        thread.start()
        self._thread = thread

    def is_busy(self) -> bool:
        return self._is_writing

    def finish(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None
        if self._failure:
            raise self._failure

    def _commit(self, statement: str, values: Sequence[object]) -> None:
        try:
            self._db.execute(statement, values)
        except BaseException as error:
            self._failure = error
        # In this order, so that the engine does not keep this thread waiting a second time.
        self._is_writing = False
        self._turn.give_back()
