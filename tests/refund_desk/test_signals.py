"""Which signals the desk takes, and what it makes of their money."""

import json

import pytest

from tests.refund_desk.signals import closed, compromised, event, requested
from tests.refund_desk.simulated import Desk


def with_amount(json_text):
    return json.dumps(requested(amount="AMOUNT")).replace('"AMOUNT"', json_text)


@pytest.mark.parametrize(
    ("given", "paid"),
    [
        ("19.90", "19.90"),
        ("19.9", "19.90"),
        ('"19.9"', "19.90"),
        ("20", "20.00"),
        ('"20"', "20.00"),
        ("0.01", "0.01"),
        ("0.29", "0.29"),
        ("2e1", "20.00"),
        ("1.005e1", "10.05"),
        ("19.900", "19.90"),
    ],
)
def test_an_amount_is_paid_exactly_with_two_decimals(given, paid):
    assert Desk(with_amount(given)).paid() == [("A", paid)]


@pytest.mark.parametrize(
    "given",
    [
        *(
            "0",
            "-0.0",
            "-5",
            '"-5"',
            "0.001",
            '"1.200"',
            "19.999",
            "1e-3",
            "50.000000000000000000000000000001",
        ),
        *("true", "null", "[5]", '{"value": 5}', "NaN", "Infinity", "1e99999"),
        *('""', '"NaN"', '"Infinity"', '"1,200"', '"1_0"', '"$5"', '"5\\n"', '"\\u0665"'),
    ],
)
def test_an_amount_that_is_not_money_is_invalid(given):
    desk = Desk()
    assert desk.send(with_amount(given)).reason == "invalid"
    assert (desk.runs(), desk.calls()) == ([], "")


@pytest.mark.parametrize("given", ["1e30", "1e400", "9" * 60 + ".99"])
def test_a_vast_amount_goes_to_a_person(given):
    assert Desk(with_amount(given)).outcome() == ("human", "succeeded", "escalate")


@pytest.mark.parametrize("name", ["id", "source", "type", "order", "amount", "reason"])
def test_a_missing_attribute_or_field_is_named(name):
    signal = requested()
    del (signal if name in signal else signal["data"])[name]
    reply = Desk().send(signal)
    assert reply.reason == "invalid"
    assert reply.detail.startswith(name)


def test_an_invalid_request_uses_up_neither_its_id_nor_its_order():
    desk = Desk(requested(amount=-1, id="same"), requested(amount=5, id="same"))
    assert desk.paid() == [("A", "5.00")]


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (requested("B") | {"source": "security"}, "unauthorised"),
        (closed() | {"source": "security"}, "unauthorised"),
        (compromised() | {"source": "shop"}, "unauthorised"),
        (event("order.shipped", "shop", {"order": "A"}), "irrelevant"),
    ],
)
def test_a_signal_of_another_source_or_type_is_recorded_and_changes_nothing(signal, reason):
    desk = Desk(signal, requested())
    assert desk.reasons_ignored() == [reason]
    assert desk.calls() == "reserve pay notify"


def test_the_shop_cannot_rotate_the_key():
    desk = Desk(compromised(), event("credential.rotated", "shop"), requested())
    assert desk.calls() == "revoke"


@pytest.mark.parametrize("data", [{}, {"data": None}, {"data": {}}])
def test_a_credential_signal_needs_no_data(data):
    assert Desk(compromised() | data).calls() == "revoke"


@pytest.mark.parametrize(("excess", "reason"), [(0, ""), (1, "invalid")])
def test_a_signal_may_be_one_mebibyte_and_no_more(excess, reason):
    text = json.dumps(requested(reason="PAD"))
    padding = "x" * (2**20 - len(text) + len("PAD") + excess)
    assert Desk().send(text.replace("PAD", padding)).reason == reason


def test_orders_with_awkward_names_are_kept_apart():
    orders = ["a", "A", "a ", "a/b", "a%2Fb", "a\x00b", "a\nb", "开始", "'; --", "1", "x" * 1024]
    desk = Desk(closed("a/"), *map(requested, orders))
    assert desk.paid() == [(order, "19.90") for order in orders]
    assert [run.key for run in desk.runs()] == orders
