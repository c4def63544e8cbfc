"""Law 8: intents and outcomes are stored first, results are verified, large ones are kept once."""

import hashlib
import json

import pytest

import bt_exec as bt
from bt_exec.drivers.inputs import received
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.step import step
from bt_exec.ledger.events import Advanced, Started
from tests.calls.rig import HOUR, Go, Rig, Sim, steps


def test_law_8_the_step_that_sends_a_call_stores_enough_to_recover_it():
    rig = Rig(resend="never")
    program, state = program_of(rig.define(bt.Act(rig.pay))), Overlay()

    def take(event):
        effects = step(program, live := State(state), 0, event)
        state.apply(live.flush())
        return effects

    take(Started("store"))
    assert take(received(Go(), lambda: "e1")).commands == []
    [send] = take(Advanced({"reflex": 1, "immediate": 1, "ordinary": 1})).commands
    doubts = [e.data["key"] for e in take(Started("store")).entries if e.kind == "call.in_doubt"]
    assert doubts == [send.key]


def test_law_8_an_outcome_is_recorded_before_the_call_that_depends_on_it():
    rig = Rig()
    sim = rig.simulate(steps(rig.reserve, rig.pay))
    sim.go()
    assert [(e.kind, e.data["tool"]) for e in sim.ledger() if e.kind.startswith("call.")] == [
        (f"call.{phase}", tool)
        for tool in ("reserve", "pay")
        for phase in ("proposed", "sent", "done")
    ]


def test_law_8_a_verified_result_is_a_success_and_reaches_the_state():
    rig = Rig(verify=lambda result, arguments: result == f"paid {arguments.amount}")
    sim = rig.simulate(bt.Act(rig.pay, into="receipt"))
    sim.script(rig.pay, "paid 7")
    sim.go(7)
    assert (sim.status, sim.state("r1").receipt) == ("succeeded", "paid 7")


@pytest.mark.parametrize(
    "verify",
    [lambda result: False, lambda result: None, lambda result: "no", lambda result: 1 / 0],
    ids=["false", "nothing", "text", "raises"],
)
def test_law_8_a_result_that_is_not_verified_is_neither_a_success_nor_a_refusal(verify):
    rig = Rig(verify=verify)
    sim = rig.simulate(bt.Saga(steps(rig.reserve, rig.pay, rig.notify)))
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("in_doubt", ["reserve", "pay"])


def test_law_8_a_late_result_is_verified_too():
    rig = Rig(resend="never", verify=lambda result: result == "good")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, bt.After(20, "bad"))
    sim.go()
    sim.advance(HOUR)
    assert sim.status == "in_doubt"


def test_law_8_a_result_of_the_wrong_type_is_unknown():
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, {"not": "text"})
    sim.go()
    assert sim.status == "in_doubt"
    assert "breaks the contract" in sim.run("r1").reason


def test_law_8_a_read_that_fails_verification_is_tried_again_and_then_fails():
    rig = Rig()
    look = rig.tool("look", effect="none", verify=lambda result: result == "good")
    sim = rig.simulate(bt.Act(look))
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("failed", ["look"] * 3)


def test_law_8_a_large_result_is_stored_once_and_referred_to_by_hash():
    rig, large = Rig(), "x" * 50_000
    sim = rig.simulate(bt.Repeat(3, bt.Act(rig.work)))
    sim.script(rig.work, then=large)
    sim.go()
    reference = "sha256:" + hashlib.sha256(json.dumps(large).encode()).hexdigest()
    assert sim.entries("call.done", "result") == [{"artifact": reference}] * 3
    assert sim.artifact(reference) == large
    assert not any(large in str(entry.data) for entry in sim.ledger())
    with sim._snapshot() as stored:
        assert sum(large in text for _, text in stored.scan("")) == 1


def test_law_8_a_large_result_reaches_verify_the_state_and_the_undo_whole():
    rig, large = Rig(), "x" * 50_000
    hold = rig.tool(
        "hold",
        verify=lambda result: result == large,
        undo=rig.release,
        undo_with=lambda result: {"amount": len(result)},
    )
    sim = rig.simulate(bt.Saga(steps(bt.Act(hold, into="receipt"), bt.Wait(5))))
    sim.script(hold, large)
    sim.go()
    sim.restart()
    assert sim.state("r1").receipt == large
    sim.cancel("r1", by="olga")
    assert [given.amount for given in sim.landed(rig.release)] == [50_000]


@pytest.mark.parametrize(
    ("outcome", "ending"), [(..., "done"), (bt.Refused, "refused"), (bt.Unknown, "in_doubt")]
)
def test_law_8_an_outcome_is_a_signal_that_can_start_a_run(outcome, ending):
    rig = Rig(resend="never")
    rig.define(bt.Act(rig.pay))
    report = bt.Act(rig.escalate, lambda signal: {"amount": signal.arguments.amount})
    sim = Sim(rig.define(report, on=getattr(rig.pay, ending), name="report", state=None))
    sim.script(rig.pay, outcome)
    sim.go(7)
    sim.restart(after=HOUR)
    assert [given.amount for given in sim.landed(rig.escalate)] == [7]
