"""The bank that keeps its books in a file."""

import pytest

import bt_exec as bt
from tests.executive.parts import sql, statuses
from tests.refund_desk.embedded import run_desk
from tests.refund_desk.signals import closed, compromised, requested
from trees.refund_desk.tools import Order, Payment, notify, pay


def books(path):
    return sql(path, "SELECT name, order_id, amount FROM books ORDER BY id")


def test_the_desk_works_with_no_settings_and_the_books_outlive_it(tmp_path):
    request = requested()
    run_desk(tmp_path, [request], [requested("B", 900)])
    desk = run_desk(tmp_path, [request, closed("B")], [compromised()])
    assert statuses(desk) == {"A": "succeeded", "B": "cancelled"}
    assert books(tmp_path / "bank.db") == [
        ("reserve", "A", "19.90"),
        ("pay", "A", "19.90"),
        ("notify", "A", None),
        ("reserve", "B", "900.00"),
        ("release", "B", None),
        ("revoke", None, None),
    ]


def test_many_calls_at_once_are_all_booked(tmp_path):
    desk = run_desk(tmp_path, [requested(str(n)) for n in range(40)], BANK_BOOKS="books")
    assert set(statuses(desk).values()) == {"succeeded"}
    assert len(set(books(tmp_path / "books"))) == 120


@pytest.mark.parametrize(
    ("tool", "arguments", "entries"),
    [(pay, Payment(order="A", amount=5), 2), (notify, Order(order="A"), 3)],
)
def test_it_honours_keys_except_on_notices(tmp_path, monkeypatch, tool, arguments, entries):
    monkeypatch.delenv("BANK_URL", raising=False)
    monkeypatch.setenv("BANK_BOOKS", str(tmp_path / "books"))
    receipts = {tool(arguments, bt.Call(key)).id for key in ("one", "two", "one")}
    assert len(receipts) == len(books(tmp_path / "books")) == entries


def test_a_key_that_comes_back_with_another_request_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("BANK_BOOKS", str(tmp_path / "books"))
    monkeypatch.delenv("BANK_URL", raising=False)
    pay(Payment(order="A", amount=5), bt.Call("key"))
    with pytest.raises(bt.Refused, match="for another request"):
        pay(Payment(order="B", amount=5), bt.Call("key"))
