"""A scenario's steps for the caller of a gateway."""

import pytest

import bt_exec as bt
from tests.gateway.bank import Customer, Receipt, bank


def paying():
    return bt.Scenario().script("pay", then=Receipt(amount=1)).call("pay", {"amount": 500})


def kinds(simulator, beginning):
    return [e.kind for e in simulator.ledger() if e.kind.startswith(beginning)]


def test_a_caller_asks_cancels_asks_again_and_closes(tmp_path):
    scenario = paying().withdraw().crash(downtime=5).call("pay", {"amount": 500})
    scenario.approve(by="fiona").call("pay", {"amount": 500}).close()
    scenario.save(tmp_path / "day.json")
    assert bt.Scenario.load(tmp_path / "day.json") == scenario
    simulator = scenario.run(bank().unit)
    assert kinds(simulator, "request.") == [
        f"request.{what}" for what in ("opened", "withdrawn", "opened", "approved")
    ]
    assert (len(simulator.landed("pay")), simulator.run("the agent").status) == (1, "succeeded")


def test_a_withdrawal_picks_among_the_callers_own_askings():
    scenario = paying().call("pay", {"amount": 501}).call("pay", {"amount": 502}, by="bob")
    simulator = scenario.withdraw(nth=1).run(bank().unit)
    assert [request.arguments["amount"] for request in simulator.approvals()] == [501, 502]


def test_a_session_has_a_name_and_a_state_and_may_be_given_up():
    it = bank(state=Customer, bind={"account": lambda state: state.account})
    scenario = bt.Scenario().script("balance", then=7)
    scenario.call(it.balance, state=Customer(account="B"), session="s").close("no", session="s")
    simulator = scenario.run(it.unit)
    assert (simulator.landed(it.balance)[0].account, simulator.runs()[0].status) == ("B", "failed")


def test_a_refusal_is_an_outcome_and_no_fault_of_the_scenario():
    scenario = bt.Scenario().call("wipe").call("wipe", state={"account": "B"})
    simulator = scenario.run(bank(state=Customer).unit)
    reasons = [entry.data["reason"] for entry in simulator.ledger(kind="session.refused")]
    assert reasons == ["unauthorised", "duplicate"]


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (bt.Scenario().withdraw(), "for a call 0 times"),
        (bt.Scenario().close(), "has opened no such session"),
        (bt.Scenario().call("steal"), "has no tool 'steal'"),
        (bt.Scenario().call("pay", state={"a": 1}), "its state does not fit"),
        (bt.Scenario().call("pay", run="r9"), "r9"),
        (bt.Scenario().crash(downtime=9).call("pay", at=3), "the executive is down"),
    ],
)
def test_a_step_that_cannot_be_played_says_why(scenario, message):
    with pytest.raises(bt.Error, match=message):
        scenario.run(bank().unit)
