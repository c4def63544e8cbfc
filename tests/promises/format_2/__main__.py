"""Make the store again: `python -m tests.promises.format_2`. Never once there is a release."""

import sqlite3
import tempfile
import threading
import time
from contextlib import closing
from datetime import timedelta, timezone
from functools import partial
from pathlib import Path

import bt_exec as bt
from bt_exec.drivers.store import tail
from tests.promises.format_1 import MADE_AT, clock_at, depot
from tests.promises.format_2 import DUMP

PATIENCE = 60
WAITING = "signal approval question reflex rearm dwell agent plan loop stock"
is_at_the_bank, may_return = threading.Event(), threading.Event()


def receive(tool, text, call):
    if (tool, text) == ("notify", "doubt"):
        raise ConnectionError("no answer came")
    if (tool, text) == ("reserve", "failed"):
        raise bt.Refused("out of stock")
    if (tool, text) == ("pay", "flying 10.00"):
        is_at_the_bank.set()
        may_return.wait(PATIENCE)


# No plain function, whose code would count in the version: the test has another.
outside = partial(receive)


def start(executive, tree, job=None, **fields):
    signal = depot.Job(tree=tree, job=job or tree, **fields)
    assert executive.send(signal, id=signal.job).accepted


def live(path, copy):
    with bt.Executive(depot.declare(outside, is_older=True), path) as executive:
        start(executive, "renamed")
        executive.wait_until_idle()

    with bt.Executive(depot.declare(outside), path, slots=1) as executive:

        def send(*signals):
            for signal in signals:
                executive.send(signal)
                executive.wait_until_idle()

        store = bt.Store(path)
        assert store.reply(store.assign("finance", "nina", by="olga"), wait=PATIENCE).accepted
        send(depot.Verified(), depot.Stocked(item="bolt/8", count=3), depot.Taken(item="nut"))
        start(
            executive,
            "timer",
            token="hunter2",
            speeds={depot.Speed.FAST, depot.Speed.SLOW},
            promised=MADE_AT.astimezone(timezone(timedelta(hours=2))),
        )
        for tree in WAITING.split():
            start(executive, tree)
        start(executive, "approval", "rejected")
        start(executive, "open", "paused")
        start(executive, "notify", "doubt")
        start(executive, "reserve", "failed")
        start(executive, "pay", "paid", amount="60.00")
        send(*(depot.Delivered(job="signal", parcel=number) for number in (1, 2)))
        send(depot.Heat(degrees=20), depot.Heat(degrees=0))
        executive.suspend("paused", by="olga")

        # The one slot is then taken, so the next call stays queued.
        start(executive, "pay", "flying")
        assert is_at_the_bank.wait(PATIENCE)
        start(executive, "reserve", "queued")
        executive.send(depot.Leak(is_leaked=True))
        while executive.runs(responses=True)[-1].status != "succeeded":
            time.sleep(0.01)
        store.backup(copy)
        may_return.set()

    # It stands for the store itself at that moment, so it must not know that it is a backup.
    with closing(sqlite3.connect(copy)) as db, db:
        db.execute("DELETE FROM tail WHERE id = (SELECT max(id) FROM tail)")
    store = bt.Store(copy)
    assert store.restored() is None
    store.reject(next(each.id for each in store.approvals() if each.key == "rejected"), by="fiona")
    store.send(depot.Stocked(item="nut", count=5))


def as_sql(path):
    with closing(sqlite3.connect(path)) as db:
        settings = ("application_id", "user_version")
        values = {name: db.execute(f"PRAGMA {name}").fetchone()[0] for name in settings}
        pragmas = [f"PRAGMA {name} = {value};" for name, value in values.items()]
        count = f"-- {len([*bt.Store(path).ledger()])} entries"
        return "\n".join([count, "PRAGMA journal_mode = WAL;", *pragmas, *db.iterdump(), ""])


# So that most of this short day is packed, and some of it is not.
tail.MOST_COMMITS = 16
with tempfile.TemporaryDirectory() as folder, clock_at(timedelta(0)):
    live(Path(folder, "live.db"), copy := Path(folder, "copy.db"))
    DUMP.write_text(as_sql(copy), encoding="utf-8", newline="\n")
    for run in bt.Store(copy).runs(responses=True):
        print(run.id, run.key, run.status, run.reason)
