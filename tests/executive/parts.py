"""Small units, and ways to watch an executive from outside."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.drivers.store import tail
from bt_exec.drivers.store.tables import tables_of

ROOT = Path(__file__).parents[2]
PATIENCE = 60


class Job(bt.Signal, type="job", source="test"):
    name: str


class Alarm(bt.Signal, type="alarm", source="test"):
    on: bool = True


class Pause(bt.Signal, type="pause", source="test"):
    pass


class Site(BaseModel):
    alarm: bool = False


def new_unit(name="jobs"):
    unit = bt.Unit(name, world=Site, roles={"boss": "bea"})

    @unit.reducer
    def sound(site: Site, alarm: Alarm):
        site.alarm = alarm.on

    return unit


def on_each_job(unit, build):
    unit.tree(on=Job, key=lambda job: job.name, name="job")(build)
    return unit


def nothing(name: str):
    pass


def one_call(function=nothing, *, unit=None, approval=None, **terms):
    """A unit in which each job makes one irreversible call of `function`."""
    unit = unit or new_unit()
    work = unit.tool(function, **{"name": "work", "grant": True, "backoff": 0.01, **terms})
    return on_each_job(unit, lambda: bt.Act(work, approval=approval))


def until(condition):
    """Wait for a true value, and return it."""
    give_up = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.005)
    return value


def finish(executive):
    executive.wait_until_idle(0.5, timeout=PATIENCE)


def statuses(records):
    return {run.key: run.status for run in records.runs()}


def entries(records, kind):
    return [entry.data for entry in records.ledger(kind=kind)]


def sql(path, statement):
    with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def fail_commits_of(path, kind):
    sql(
        path,
        f"CREATE TRIGGER broken BEFORE INSERT ON tail WHEN instr(new.body, CAST('{kind}' AS BLOB))"
        " BEGIN SELECT raise(ABORT, 'the disk is full'); END",
    )


def is_commit(db, statement):
    """Of the executive's steps, or of any transaction."""
    return statement == "COMMIT" or (statement == tail.INSERT and not db.in_transaction)


def put_row(path, key, value):
    """With a checksum that fits it."""
    with closing(sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)) as db:
        tables_of(db).put(key, value)


class Hold:
    """Holds the engine's thread in the middle of a round, by a reducer that waits."""

    def __init__(self, unit):
        self._held = self._released = False
        unit.reducer(on=Pause)(self._wait)

    def _wait(self, world):
        self._held = True
        until(lambda: self._released)

    def take(self, executive):
        executive.submit(Pause())
        until(lambda: self._held)

    def release(self):
        self._released = True
