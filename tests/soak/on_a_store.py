"""The slow driver: the product's own engine, clock, inbox and backups, on a SQLite file.

It turns the engine's rounds by hand, and stands in only for the machine's clocks and the threads
that would make the calls.
"""

import shutil
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import bt_exec as bt
from bt_exec.drivers.sqlite import engine
from bt_exec.drivers.store import chunks, clock, leaves, tail
from bt_exec.drivers.store.store import StoreRecords
from bt_exec.drivers.store.tables import tables_of
from bt_exec.kernel.step import agenda
from bt_exec.query.records import UnitRecords
from tests.soak.driver import Driver
from tests.soak.spec import SECOND


class OnAStore(Driver, StoreRecords, UnitRecords):
    BACKLOG = 2 * engine.MOST_SIGNALS_AT_ONCE

    def __init__(self, unit, spec, random, retention):
        Driver.__init__(self, unit, spec, random, retention)
        self._clock_error, self._engine, self._held_open = 0, None, ExitStack()
        self._first_file = None

    def __enter__(self):
        self._folder = Path(
            self._held_open.enter_context(tempfile.TemporaryDirectory(prefix="soak-"))
        )
        StoreRecords.__init__(self, self._new_path())
        for module, name, stand_in in [
            (clock, "time", _Clocks(self._wall, lambda: self.now)),
            (clock, "log", SimpleNamespace(warning=lambda *_: None)),
            (engine, "log_entries", lambda *_: None),
            (engine, "Workers", lambda *_: _Wire(self)),
            (engine, "uuid", SimpleNamespace(uuid4=lambda: SimpleNamespace(hex="soak"))),
            # Which steps are made beside a commit depends on the disk, and a seed must repeat.
            (engine, "FEWEST_TO_OVERLAP", 10**6),
            # A day is short, and should still pack commits and split leaves many times.
            (tail, "MOST_COMMITS", 8),
            (leaves, "MOST_ROWS", 4),
            (leaves, "LONGEST_VALUE", 400),
            (chunks, "MOST_ENTRIES", 20),
        ]:
            self._held_open.enter_context(patch.object(module, name, stand_in))
        return self

    def __exit__(self, *error):
        with self._held_open:
            if self._engine:
                self._engine.close()

    def back_up(self):
        self._backup = self._new_path()
        bt.Store(self._path).backup(self._backup)

    def restore(self):
        self._path = shutil.copy(self._backup, self._new_path())

    def set_the_clock(self, error):
        self._clock_error = error * SECOND
        self.note("clock.jumped", error=error)
        self.work(1)

    def try_a_damaged_copy(self, how):
        path = self._copy("", "-mark")
        if how != "without its log":
            path.write_bytes(self._first_file if how == "rewound" else b"")
        has_lost_commits = _last_entry(shutil.copy(path, self._new_path())) < _last_entry(
            self._copy("", "-wal")
        )
        try:
            engine.Journal(path).close()
        except bt.StoreError:
            was_refused = True
        else:
            was_refused = False
        self.note(
            "store.damaged", how=how, was_refused=was_refused, has_lost_commits=has_lost_commits
        )

    def _start(self):
        self._engine = _Engine(self)
        self._first_file = self._first_file or self._path.read_bytes()

    def _halt(self, on_purpose):
        """The next start finds the files as a crash leaves them, or the one file, moved."""
        running, self._engine = self._engine, None
        if on_purpose:
            running.stop(0)
            running._take_a_round()
        else:
            self._path = self._copy("", "-wal", "-mark")
        running.close()
        if on_purpose and self._random.random() < 0.5:
            self._path = self._copy("")

    def _copy(self, *endings):
        path = self._new_path()
        for ending in endings:
            shutil.copy(f"{self._path}{ending}", f"{path}{ending}")
        return path

    def _post(self, texts):
        bt.Store(self._path).send_all(texts)

    def _round(self):
        before = self.steps
        self._engine._take_a_round()
        return self.steps > before or self._engine._is_busy()

    def _due(self):
        due = agenda(self._engine._journal.view).due
        return due and due - self._instant() + self.now

    def _hear(self, report):
        self._engine._queue_report(report)

    def _submit(self, event):
        reply = self._engine.submit(event)
        while not reply.done():
            self._engine._take_a_round()
        return reply.result()

    def _instant(self):
        return self._engine.clock.now()

    def _wall(self):
        """It takes time to look, or the engine would count on by itself."""
        self.now += 1
        return self.now + self._clock_error

    def _new_path(self):
        return self._folder / f"{next(self._order)}.db"


def _last_entry(path):
    with closing(sqlite3.connect(path)) as db, suppress(sqlite3.Error):
        return tables_of(db).meta().seq
    return 0


class _Engine(engine.Engine):
    def __init__(self, driver):
        self._driver = driver
        super().__init__(
            driver._program, driver._path, driver._lanes, None, False, None, driver._terms
        )

    def close(self):
        self.watchdog.close()
        self._journal.close()

    def _serve(self):
        """Its thread has nothing to do."""

    def _give_a_head_start(self):
        """No call runs on a thread."""

    def _observe(self, event, effects):
        super()._observe(event, effects)
        self._driver._record(event, effects)


class _Clocks:
    """What the product reads from the module `time`."""

    def __init__(self, wall, elapsed):
        self.time_ns = lambda: wall() * 1000
        self.monotonic_ns = self.clock_gettime_ns = lambda *_: elapsed() * 1000

    def __getattr__(self, name):
        return getattr(time, name)


class _Wire:
    """Takes the place of the engine's workers. The driver reports endings and timeouts."""

    def __init__(self, driver):
        self._driver, self._flying = driver, set()

    @property
    def in_flight(self):
        return len(self._flying)

    def carry_out(self, commands):
        self._flying |= {(c.key, c.send) for c in commands if isinstance(c, engine.Send)}
        self._driver._carry_out(commands)

    def release(self, report):
        self._flying.discard((report.key, report.send))

    def timed_out(self):
        return []

    def close(self):
        """Nothing runs."""
