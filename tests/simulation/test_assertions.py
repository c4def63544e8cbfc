import pytest

import bt_exec as bt
from bt_exec import testing
from tests.simulation.desk import request
from trees.refund_desk import unit
from trees.refund_desk.tools import pay


@pytest.fixture(scope="module")
def sim():
    scenario = bt.Scenario().script(pay, bt.Refused("the card is closed"), "unknown-landed")
    scenario.send(request("A")).send(request("B", "19.90")).send(request("C"), source="stranger")
    return scenario.advance(5).run(unit)


def test_what_is_so_passes(sim):
    testing.assert_mode(sim, "A", "deterministic")
    testing.assert_status(sim, "A", "failed")
    testing.assert_calls(sim, "B", "reserve", pay, "notify")
    testing.assert_landed(sim, pay, order="B", amount=19.9)
    testing.assert_landed(sim, pay, 0, order="A")
    testing.assert_switched(sim)
    testing.assert_switched(sim, "A", because="card is closed")
    testing.assert_not_switched(sim, "B")


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "told"),
    [
        (
            "mode",
            ["A", "agent"],
            {},
            ["has the mode deterministic, not agent", "is_routine is true"],
        ),
        ("status", ["A", "succeeded"], {}, ["status failed", "the card is closed"]),
        ("calls", ["A", "reserve", pay], {}, ["called   reserve, pay, release, escalate"]),
        ("calls", ["B", pay, "reserve", "notify"], {}, ["expected pay, reserve, notify"]),
        ("calls", ["C"], {}, ["There is no run C", "r2 B: deterministic, succeeded", "stranger"]),
        ("landed", [pay], {"order": "A"}, ["landed 0 times, not 1", "amount=10.00: no effect"]),
        ("landed", [pay, 2], {}, ["pay landed 1 time, not 2", "order=B, amount=19.90: landed"]),
        ("landed", [pay, 0], {"ordr": "B"}, ["pay has no argument 'ordr'"]),
        ("switched", ["B"], {}, ["B did not switch", "pay is done"]),
        ("switched", [], {"because": "cap"}, ["because of 'cap'", "the card is closed"]),
        ("not_switched", [], {}, ["The unit switched", "  A: "]),
        ("not_switched", ["A"], {}, ["A switched", "the card is closed"]),
    ],
)
def test_a_failure_shows_what_did_happen(sim, name, arguments, keywords, told):
    with pytest.raises(AssertionError) as caught:
        getattr(testing, f"assert_{name}")(sim, *arguments, **keywords)
    assert [words for words in told if words not in str(caught.value)] == [], caught.value
