from datetime import timedelta

import bt_exec as bt
from bt_exec.views.explanation import explain
from bt_exec.views.wording import sentence
from tests.cli.commands import event, request
from trees.refund_desk import tools, unit


def assert_told(desk, *parts):
    story = rest = "\n".join(line.text for line in explain(desk, "A"))
    for part in parts:
        assert part in rest, story
        rest = rest.partition(part)[2]


def test_it_tells_the_signal_each_guard_each_attempt_and_each_answer():
    desk = bt.Simulator(unit)
    desk.script(tools.pay, TimeoutError("no answer"))
    desk.send(request("A", 600))
    [asked] = desk.approvals()
    assert_told(desk, f"It is waiting for finance to answer request {asked.id}")
    desk.approve(asked.id, by="sam")
    desk.approve(asked.id, by="fiona")
    assert_told(desk, "It is waiting for the next try of pay.")
    desk.advance(timedelta(minutes=1))
    assert_told(
        desk,
        "Signal A from shop is accepted: refund.requested",
        "order=A, amount=600, reason=late",
        "Mode hybrid is chosen: order_is_closed is false, so not none; is_routine is false, so not "
        "deterministic; is_small is false, so not agent; is_payable is true.",
        "asks finance to approve pay(order=A, amount=600.00)",
        "sam does not hold the role finance",
        "fiona approves",
        "The gate allows pay (passed: within the request, daily cap, approval). Attempt 1",
        "The outcome of pay is unknown",
        "Attempt 2 is sent",
        "The run has succeeded.",
    )


def test_a_guard_with_no_name_is_called_after_its_mode():
    guards = [
        {"mode": "rule", "guard": "<lambda>", "holds": False},
        {"mode": "agent", "guard": "<lambda>", "holds": True},
    ]
    assert sentence("mode.chosen", {"mode": "agent", "guards": guards}) == (
        "Mode agent is chosen: the guard of rule is false; the guard of agent is true."
    )


def test_it_tells_a_refusal_its_undo_and_the_switch():
    desk = bt.Simulator(unit)
    desk.script(tools.pay, bt.Refused("no funds"))
    desk.send(request("A"))
    assert_told(
        desk,
        "The receiver refuses pay: no funds.",
        "release(order=A) is proposed, as an undo.",
        "reserve is now undone.",
        "Control switches to the fallback",
        "The run has failed",
    )


def test_it_names_the_signals_behind_a_suspension_that_began_before_the_run():
    desk = bt.Simulator(unit)
    desk.send(event("leak", "credential.compromised", "security"))
    desk.send(request("A"))
    cause = "the reflex 'leaked key' holds. The cause is credential.compromised (signal leak"
    assert_told(desk, cause, "It is waiting for its suspension to end.")
    desk.advance(1)
    desk.send(event("new", "credential.rotated", "security"))
    assert_told(desk, cause, "The cause is credential.rotated (signal new", "has succeeded")


def test_it_names_the_signal_that_called_a_run_off():
    desk = bt.Simulator(unit)
    desk.send(request("A", 600))
    desk.send(event("shut", "order.closed", "shop", order="A"))
    assert_told(desk, "The cause is order.closed (signal shut from shop).", "The run is cancelled")


def test_an_entry_of_an_unknown_kind_or_shape_is_still_shown():
    assert sentence("arm.homed", {"axis": 2}) == "arm.homed: axis=2"
    assert sentence("call.done", {"mine": True}) == "call.done: mine=true"
