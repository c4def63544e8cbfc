"""The verifier on an agent that runs elsewhere."""

import pytest

import bt_exec as bt
from bt_exec.analysis.verifier import laws
from bt_exec.kernel.calls import tickets
from tests.cli.commands import bt_exec
from tests.gateway.bank import Alarm, Customer, Receipt, bank
from tests.verifier import talks

QUIET = {"faults": 0, "crashes": 0}


@pytest.mark.parametrize("make", [talks.approved_payment, talks.gateway_in_a_job])
def test_a_payment_that_is_asked_for_again_lands_once(make):
    verdict = bt.verify(make(faults=0, crashes=1))
    assert verdict
    assert laws.JOINED in verdict.properties
    assert "pay is done" not in verdict.never_happened
    assert "1 call, at most 0 faults, 1 crash, 1 repeat" in repr(verdict)


@pytest.mark.parametrize("make", [talks.small_payment, talks.gateway_in_a_job])
def test_a_gateway_that_joined_nothing_would_be_caught(make, monkeypatch, tmp_path):
    monkeypatch.setattr(tickets, "join", lambda *_: False)
    examples = make(**QUIET)
    found = bt.verify(examples).counterexample
    assert found.property == laws.JOINED
    found.scenario.save(tmp_path / "found.json")
    assert len(bt.Scenario.load(tmp_path / "found.json").run(examples.unit).landed("pay")) == 2


def test_a_repeat_after_the_time_for_joining_is_another_call():
    assert bt.verify(talks.short_memory(**QUIET))
    examples = talks.short_memory(**QUIET)
    examples.invariant(lambda landed: len(landed("pay")) < 2, name="paid once")
    steps = [words for words, _ in bt.verify(examples).counterexample.steps]
    assert steps[2:4] == ["10s passes", 'the agent asks for pay: {"amount":5}']


def test_with_no_repeats_nothing_is_asked_for_again():
    examples = talks.short_memory(**QUIET, repeats=0)
    examples.invariant(lambda landed: len(landed("pay")) < 2, name="paid once")
    assert bt.verify(examples)


def test_a_caller_may_cancel_and_close_and_the_counterexample_plays_that():
    it = bank()
    results = {it.pay: [Receipt(amount=5)]}
    calls = [bt.Use(it.pay, {"amount": 5})]
    examples = bt.Examples(it.unit, calls=calls, signals=[Alarm()], results=results, **QUIET)

    @examples.invariant
    def ends_well_only_if_paid(status, landed):
        return status("the agent") != "succeeded" or bool(landed(it.pay))

    scenario = bt.verify(examples).counterexample.scenario
    assert {"withdraw", "close"} <= {step.do for step in scenario.steps}
    assert scenario.run(it.unit).run("the agent").status == "succeeded"


def test_a_gateway_with_no_example_calls_is_not_verified():
    unit = bank().unit
    verdict = bt.verify(bt.Examples(unit, signals=[Alarm()]))
    assert (verdict.outcome, "Give example calls=" in verdict.cut_short) == ("incomplete", True)
    verdict = bt.verify(bt.Examples(unit, signals=[Alarm()], calls=[]))
    assert verdict
    assert laws.JOINED not in verdict.properties
    assert verdict.unchecked == ("the gateway at gateway, which took no example call",)


def test_nor_is_one_that_takes_none_of_them():
    verdict = bt.verify(talks.gateway_in_a_job(by="mallory", **QUIET))
    assert "took none of the example calls" in verdict.cut_short


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("pay", "Give a bt.Use"),
        ({"tool": "pay", "at": 3}, "Give a bt.Use"),
        ({"tool": "pay", "caller": "ann"}, "caller: there is no such field"),
        (bt.Use("steal"), "has no tool 'steal'"),
        ({"tool": "pay", "gateway": "other"}, "name one of the unit's gateways"),
        ({"tool": "pay", "state": {"acount": "B"}}, "its state does not fit"),
        ({"tool": "pay", "run": "a", "session": "s"}, "takes no gateway, session or state"),
    ],
)
def test_a_wrong_example_call_is_named(call, message):
    with pytest.raises(bt.DefinitionError, match=message):
        bt.verify(bt.Examples(bank(state=Customer).unit, calls=[call]))


APPLICATION = """
from tests.verifier.talks import short_memory

examples = short_memory(faults=0, crashes=0)
unit = examples.unit
examples.invariant(lambda landed: len(landed("pay")) < 2, name="paid once")
"""


def test_the_commands_save_and_play_a_callers_counterexample(tmp_path):
    (tmp_path / "app.py").write_text(APPLICATION)
    assert bt_exec(tmp_path, "verify", "app", "--save", "found.json").returncode == 1
    played = bt_exec(tmp_path, "simulate", "app", "--scenario", "found.json", "--save", "s.db")
    assert played.returncode == 0, played.stderr
    assert len([*bt.Store(tmp_path / "s.db").ledger(kind="call.done")]) == 2
