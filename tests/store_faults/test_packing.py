"""However commits are packed, a reader gets the rows and entries that were written."""

import sqlite3
import zlib
from collections import Counter
from contextlib import closing
from random import Random

import pytest

import bt_exec as bt
from benchmarks import five_steps, jobs
from benchmarks.units import long_run
from bt_exec.drivers.store import chunks, damage, leaves, schema, tail
from bt_exec.drivers.store.chunks import Wanted
from bt_exec.drivers.store.journal import Journal
from bt_exec.drivers.store.pages import PagedRecords
from bt_exec.drivers.store.tables import tables_of
from bt_exec.kernel.state import keys
from bt_exec.ledger.events import Entry
from tests.executive.parts import PATIENCE, Job, finish, one_call, sql

RANGES = ["a/", "a/b/", "é\0/", keys.RUNS, "😀/"]
STATUSES = ["waiting", "failed"]


@pytest.fixture
def small_packs(monkeypatch):
    monkeypatch.setattr(tail, "MOST_COMMITS", 4)
    monkeypatch.setattr(leaves, "MOST_ROWS", 4)
    monkeypatch.setattr(leaves, "LONGEST_VALUE", 50)
    monkeypatch.setattr(leaves, "CACHED_BYTES", 3000)
    monkeypatch.setattr(chunks, "MOST_ENTRIES", 7)


def random_row(chance):
    prefix = chance.choice(RANGES)
    values = ["", "é\0" * 10, chance.randbytes(40).hex()]
    if prefix == keys.RUNS:
        values = [f'{{"status": "{status}"}}' for status in STATUSES]
    return prefix + keys.number(chance.randrange(25)), chance.choice([*values, None, None])


def require_the_same_rows(view, truth, chance):
    rows = sorted(row for row in truth.items() if row[1] is not None)
    assert [*view.scan("")] == rows
    for prefix in RANGES:
        after = chance.choice(["", prefix + keys.number(chance.randrange(25))])
        wanted = [row for row in rows if row[0].startswith(prefix) and row[0] > after]
        assert [*view.scan(prefix, after)] == wanted
    assert {key: view.get(key) for key in truth} == truth
    return rows


def require_the_same_store(tables, truth, ledger, chance):
    rows = require_the_same_rows(tables, truth, chance)
    for prefix in RANGES:
        assert tables.count(prefix) == sum(key.startswith(prefix) for key, _ in rows)
    runs, before = [row for row in reversed(rows) if row[0].startswith(keys.RUNS)], 12
    assert [*tables.runs(None, None)] == runs
    for status in STATUSES:
        found = [row for row in runs if status in row[1]]
        assert tables.count_runs(status) == len(found)
        assert [*tables.runs(status, before)] == [r for r in found if int(r[0][-2:]) < before]
    for _ in range(10):
        after, before = sorted(chance.randrange(len(ledger) + 3) for _ in range(2))
        run, kind = chance.choice([None, "r1", "r9"]), chance.choice([None, "x", "r1"])
        wanted = [e for e in ledger if after < e.seq < before and run in (None, e.run)]
        wanted = [e for e in wanted if kind in (None, e.kind)]
        for is_back in (False, True):
            found = tables.entries(Wanted(after, before, run, kind, is_back))
            assert [row.entry() for row in found] == (wanted[::-1] if is_back else wanted)


@pytest.mark.parametrize("seed", range(4))
def test_random_commits_are_read_back_by_their_writer_and_by_others(tmp_path, small_packs, seed):
    path, chance, truth, ledger = tmp_path / "db", Random(seed), {}, []
    for _ in range(4):
        with closing(Journal(path)) as journal:
            for _ in range(20):
                writes = dict(random_row(chance) for _ in range(chance.choice([1, 5, 60])))
                journal.view.apply(writes)
                truth |= writes
                first = len(ledger)
                for seq in range(first + 1, first + 1 + chance.choice([1, 3, 20])):
                    kind, run = chance.choice("xyz"), chance.choice([None, "r1", "r2"])
                    ledger.append(Entry(seq, seq, kind, run, seq - 1, "v", {"n": [seq, "é\0"]}))
                truth[keys.META] = f'{{"seq": {len(ledger)}, "identity": "i"}}'
                journal.view.put(keys.META, truth[keys.META])
                journal.commit(ledger[first:], chance.choice([None, lambda: False]))
                require_the_same_rows(journal.view, truth, chance)
                with closing(schema.connect(path)) as db:
                    require_the_same_store(tables_of(db), truth, ledger, chance)
        damage.require_whole(path)


def test_law_20_a_range_that_was_emptied_leaves_no_leaves_to_pass_over(tmp_path, small_packs):
    with closing(Journal(tmp_path / "db")) as journal:
        for seq, value in enumerate(["x" * 100, None], 1):
            journal.view.apply({f"queue/{number}": value for number in range(5000)})
            journal.commit(
                [Entry(seq, seq, "x", None, None, "v", {"pad": "x" * tail.MOST_BYTES * 2})]
            )
            sizes = sql(tmp_path / "db", "SELECT count(*), (SELECT count(*) FROM large) FROM state")
            assert sizes == [(1, 0)] if value is None else sizes[0][0] > 1000


def test_law_20_a_story_and_a_page_open_only_the_chunks_that_they_need(
    tmp_path, small_packs, monkeypatch
):
    with bt.Executive(one_call(), tmp_path / "db") as executive:
        for number in range(60):
            executive.send(Job(name=str(number)))
        finish(executive)
    opened, rows = Counter(), chunks.Chunks.rows
    monkeypatch.setattr(chunks.Chunks, "rows", lambda s, n: opened.update([n]) or rows(s, n))
    store = PagedRecords(tmp_path / "db")
    for read in (
        lambda: [*store.ledger(run="r30")],
        lambda: [*store.ledger(kind="driver.started")],
        lambda: store.ledger_page(300, 5).items,
        lambda: store.ledger_page(300, 5, order="newest").items,
        lambda: store._entry(300),
    ):
        opened.clear()
        assert read()
        assert 0 < len(opened) <= 8
    assert sql(tmp_path / "db", "SELECT count(*) FROM ledger")[0][0] > 80


def all_that_it_holds(path):
    """The file's bytes, and what each deflated record in it expands to."""
    with closing(sqlite3.connect(path)) as db:
        tables = ("tail", "state", "large", "ledger")
        bodies = [row[0] for name in tables for row in db.execute(f"SELECT body FROM {name}")]
    return path.read_bytes() + b"".join(zlib.decompress(b[5:], -15) for b in bodies if b[4])


@pytest.mark.parametrize("most_commits", [4, 1000], ids=["packed", "still in the tail"])
def test_nothing_that_was_pruned_stays_in_a_shared_row(tmp_path, monkeypatch, most_commits):
    monkeypatch.setattr(tail, "MOST_COMMITS", most_commits)

    def work(name: str) -> str:
        if name == "kept":
            raise ConnectionError("private matter of kept")
        return "private matter of a run that ended" * (1 if name < "5" else 200)

    path, unit = tmp_path / "db", one_call(work)
    with bt.Executive(unit, path) as executive:
        for name in [*"0123", "kept", *"56789"]:
            executive.send(Job(name=name))
        finish(executive)
    assert b"a run that ended" in all_that_it_holds(path)
    with bt.Executive(unit, path) as executive:
        story = [*executive.ledger(run="kept")]
        executive.prune(keep=0, by="bea")
        finish(executive)
    assert b"a run that ended" not in all_that_it_holds(path)
    assert b"matter of kept" in all_that_it_holds(path)
    assert [*executive.ledger(run="kept")][: len(story)] == story
    damage.require_whole(path)


@pytest.mark.parametrize(
    ("unit", "runs", "steps"),
    [(five_steps.unit, 600, five_steps.STEPS), (long_run.async_unit, 4, 2 * long_run.STEPS)],
    ids=["many runs at once", "one step a commit"],
)
def test_a_step_takes_at_most_700_bytes(tmp_path, unit, runs, steps):
    with bt.Executive(unit, tmp_path / "db", slots=64 if steps < 10 else 1) as executive:
        for job in jobs.random_ids("bytes", runs):
            executive.submit(jobs.requested(job, job).decode())
        executive.wait_until_idle(timeout=10 * PATIENCE)
    assert len([*executive.ledger(kind="call.done")]) == runs * steps
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 700 * runs * steps
