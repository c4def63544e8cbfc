"""A bit of the store's file flips. Whatever then happens is either right, or a `StoreError`."""

import re
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

import bt_exec as bt
from bt_exec.drivers.store import damage, leaves, restoring, schema, tail
from bt_exec.drivers.store.tables import tables_of
from bt_exec.kernel.state import keys
from tests.cli.commands import DB, bt_exec
from tests.executive.parts import PATIENCE, sql
from tests.sizes import sizes
from tests.store_faults.payer import Freeze, Order, payer

PAGE = 4096
DAMAGED = r"s\.db has a damaged record \(.+\)\. Restore it from a backup"


@pytest.fixture
def paid():
    return []


@pytest.fixture
def unit(paid):
    return payer(paid)


def make(path, unit):
    """One order is paid. Another is approved, and a third is frozen, with no executive up."""
    with bt.Executive(unit, path) as executive:
        executive.send(Freeze(name="frozen"), id="freeze")
        executive.send(Order(name="paid", amount=7), id="once")
        executive.approve(executive.approvals()[0].id, by="bea")
        executive.send(Order(name="approved", amount=1234), id="second")
        executive.wait_until_idle(timeout=PATIENCE)
    store = bt.Store(path)
    store.approve(store.approvals()[0].id, by="bea")
    store.send(Order(name="posted", amount=1567), id="third")
    return path


@pytest.fixture
def recent(tmp_path, unit, paid):
    """All its commits are still in the tail."""
    path = make(tmp_path / "s.db", unit)
    paid.clear()
    return path


@pytest.fixture
def packed(tmp_path, unit, paid, monkeypatch):
    """All its commits are packed, into many leaves that can be searched for a text."""
    with monkeypatch.context() as patch:
        patch.setattr(tail, "MOST_BYTES", 1)
        patch.setattr(leaves, "MOST_ROWS", 2)
        patch.setattr(leaves, "_DEFLATED_FROM", 10**6)
        path = make(tmp_path / "s.db", unit)
    paid.clear()
    return path


def flip(path, text, at=0, bit=3):
    """Wherever the file has it."""
    flipped = text[:at] + bytes([text[at] ^ 1 << bit]) + text[at + 1 :]
    assert text in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(text, flipped))


def go_on(unit, path):
    """It offers every chance to pay twice, or to pay what was frozen."""
    with bt.Executive(unit, path) as executive:
        executive.send(Order(name="same id", amount=8), id="once")
        executive.send(Order(name="paid", amount=9), id="same key")
        executive.send(Order(name="frozen", amount=10), id="frozen")
        executive.wait_until_idle(timeout=PATIENCE)
        for request in executive.approvals():
            if request.key != "approved":
                executive.approve(request.id, by="bea")
        executive.wait_until_idle(timeout=PATIENCE)


RIGHT = [("approved", 1234), ("posted", 1567)]


@pytest.mark.parametrize("store", ["recent", "packed"])
def test_law_21_an_approved_1234_is_never_paid_as_9234(request, store, unit, paid):
    path = request.getfixturevalue(store)
    flip(path, b":1234}", 1)
    with pytest.raises(bt.StoreError, match=DAMAGED):
        go_on(unit, path)
    assert ("approved", 9234) not in paid


@pytest.mark.parametrize(
    "key", [keys.seen("shop", "once"), keys.run_with_key("order", "paid"), "world/frozen/"]
)
@pytest.mark.parametrize("at", [0, -1])
def test_law_21_a_flipped_key_does_not_make_its_row_absent(packed, unit, paid, key, at):
    flip(packed, key.encode(), at % len(key))
    with pytest.raises(bt.StoreError, match=DAMAGED):
        go_on(unit, packed)
    assert set(paid) <= set(RIGHT)


def test_law_6_damage_that_a_guard_meets_is_not_recorded_as_its_error(packed, unit):
    whole = packed.read_bytes()
    row = re.search(rb"world/frozen/.{0,8}frozen.{1,4}true", whole, re.DOTALL)[0]
    flip(packed, row, len(row) - 1)
    with pytest.raises(bt.StoreError, match="the state at 'world/frozen/"):
        go_on(unit, packed)
    assert [*bt.Store(packed).ledger(kind="node.failed")] == []


@pytest.mark.parametrize(
    ("text", "at", "bit", "record"),
    [
        (b":1567}", 1, 3, "input 2"),
        (b":1567}", 1, 7, "a row of the table inbox"),
        (b'signal.received{"text"', 0, 0, "input 2|.* index inbox_commands"),
        (b'answer.given{"request"', 0, 0, "input 1"),
    ],
    ids=["amount", "no longer text", "kind of a signal", "kind of a command"],
)
def test_law_21_a_damaged_input_is_neither_taken_nor_passed_over(
    packed, unit, paid, text, at, bit, record
):
    flip(packed, text, at, bit)
    for use in (bt.Store(packed).pending, lambda: go_on(unit, packed)):
        with pytest.raises(bt.StoreError, match=rf"damaged record \(({record})\)"):
            use()
    assert set(paid) <= {("approved", 1234)}


@pytest.mark.parametrize("number", [0, 3, -126])
def test_an_input_whose_number_has_changed_is_not_passed_over(packed, unit, number):
    sql(packed, f"UPDATE inbox SET id = {number} WHERE id = 2")
    with pytest.raises(bt.StoreError, match=rf"damaged record \(input {number}\)"):
        go_on(unit, packed)


def test_a_damaged_reply_or_note_of_custody_is_reported(packed, unit):
    go_on(unit, packed)
    sql(packed, "UPDATE replies SET reply = replace(reply, 'reason', 'season')")
    with pytest.raises(bt.StoreError, match="the reply to input 1"):
        bt.Store(packed).reply(1)
    sql(packed, "UPDATE custody SET opening = opening + 4")
    with pytest.raises(bt.StoreError, match="the custody row"):
        bt.Store(packed)


@pytest.mark.parametrize("table", ["inbox", "inbox_commands", "tail", "custody"])
def test_law_21_a_page_that_miscounts_its_rows_hides_none(recent, unit, paid, table):
    [[root]] = sql(recent, f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")
    data, count = bytearray(recent.read_bytes()), (root - 1) * PAGE + 4
    # Its lowest bit that is set.
    data[count] &= data[count] - 1
    (moved := recent.with_name("moved.db")).write_bytes(data)
    with pytest.raises(bt.StoreError, match="damaged"):
        go_on(unit, moved)
    assert paid == []


def test_no_flipped_bit_in_the_index_of_keys_gives_a_wrong_answer(packed, tmp_path):
    with closing(schema.connect(packed)) as db:
        rows = dict(tables_of(db).scan(""))
    [[root]] = sql(packed, "SELECT rootpage FROM sqlite_schema WHERE name = 'state_by_key'")
    whole, copy, caught = packed.read_bytes(), tmp_path / "copy.db", 0
    places = [at for at in range((root - 1) * PAGE, root * PAGE) if whole[at]]
    for at in places:
        copy.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with closing(schema.connect_alone(copy)) as db:
            for key, value in rows.items():
                try:
                    assert leaves.Leaves(db).get(key) == value
                except sqlite3.DatabaseError:
                    caught += 1
    assert caught > len(places) / 2


@pytest.mark.parametrize("flips", sizes(40, 400))
@pytest.mark.parametrize("store", ["recent", "packed"])
def test_law_21_wherever_a_bit_flips_only_what_is_right_is_paid(
    request, store, flips, unit, paid, tmp_path
):
    path, chance, stops = request.getfixturevalue(store), Random(store), 0
    whole = path.read_bytes()
    go_on(unit, path)
    assert sorted(paid) == RIGHT
    places = [at for at, byte in enumerate(whole) if byte]
    for at in chance.sample(places, flips):
        (folder := tmp_path / "flipped").mkdir()
        flipped = bytes([whole[at] ^ 1 << chance.randrange(8)])
        (folder / "s.db").write_bytes(whole[:at] + flipped + whole[at + 1 :])
        paid.clear()
        try:
            go_on(unit, folder / "s.db")
        except bt.StoreError:
            stops += 1
            assert sorted(paid) in ([], RIGHT[:1], RIGHT[1:], RIGHT), at
        else:
            assert sorted(paid) == RIGHT, at
        shutil.rmtree(folder)
    assert stops


@pytest.mark.parametrize(
    ("damaging", "record"),
    [
        ("UPDATE ledger SET last = last + 1024 WHERE last < 9", "the ledger's entries up to"),
        ("DELETE FROM ledger WHERE last < 9", "the ledger's index"),
        ("UPDATE ledger_index SET term = 'r9' WHERE term = 'r1'", "the ledger's index"),
        ("UPDATE runs SET status = 'failed'", "the index of runs"),
        ("DELETE FROM state WHERE id = (SELECT id FROM state WHERE low > 'seen/')", "the state at"),
    ],
)
def test_a_backup_or_a_restore_reads_everything_and_launders_nothing(
    packed, tmp_path, damaging, record
):
    damage.require_whole(packed)
    sql(packed, damaging)
    with pytest.raises(bt.StoreError, match=rf"s\.db has a damaged record \({record}"):
        bt.Store(packed).backup(tmp_path / "backup.db")
    with pytest.raises(bt.StoreError, match=rf"s\.db is damaged, in {record}"):
        restoring.put_in_place(packed, tmp_path / "restored.db", "payer")
    assert not [*tmp_path.glob("backup.db*"), *tmp_path.glob("restored.db")]


def test_the_commands_say_so_in_one_line(packed):
    flip(packed, b'"id":"r2"', 1)
    for words in (["runs"], ["check", "tests.store_faults.payer"], ["backup", "b.db"]):
        ended = bt_exec(packed.parent, *words, *DB)
        [line] = ended.stderr.splitlines()
        assert ended.returncode == 1
        assert re.search(DAMAGED, line)
