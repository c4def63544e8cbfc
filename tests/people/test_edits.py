"""Law 15: an approver changes the arguments, and the call meets the whole gate anew."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

import bt_exec as bt
from tests.people.rig import HOUR, Alarm, Asked, Desk, asking, wrong


def test_law_15_the_edited_call_is_what_goes_out_and_is_charged():
    desk = asking(edits="amount")
    assert (desk.request.edits, [*desk.request.schema["properties"]]) == (("amount",), ["amount"])
    assert desk.approve(amount="400.10", reason="Half").accepted
    assert (desk.paid, desk.sim.run("r1").status) == ([Decimal("400.10")], "succeeded")
    assert "with changes: Half." in desk.story and "the call to pay(amount=400.10" in desk.story
    desk.sim.send(Asked(amount=599))
    assert desk.approve().accepted and desk.paid[1:] == [599]
    assert desk.replays()


def test_law_9_it_keeps_its_key_so_that_a_restore_cannot_pay_both():
    desk = asking(edits="amount")
    lost = desk.sim.fork()
    lost.approve(desk.request.id, by="fiona", arguments={"amount": 1})
    desk.approve()
    assert lost.attempts[0].key == desk.sim.attempts[0].key


@pytest.mark.parametrize(
    ("changes", "by"), [({"to": "mallory"}, "not_mallory"), ({"amount": 1001}, "cap")]
)
def test_law_12_an_edit_that_the_gate_refuses_is_not_paid(changes, by):
    desk = asking(edits=["amount", "to"])
    desk.approve(**changes)
    assert ([refused["by"] for refused in desk.entries("call.refused")], desk.paid) == ([by], [])
    assert "fiona changed its arguments" in desk.sim.run("r1").reason


def test_law_12_nor_does_it_pass_a_closed_scope_or_outlive_the_yes():
    desk = asking(edits="amount", valid_for=60)
    desk.sim.send(Alarm())
    desk.approve(amount=5)
    desk.sim.advance(61)
    desk.sim.send(Alarm(on=False))
    assert (desk.paid, "lapsed" in desk.sim.run("r1").reason) == ([], True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"to": "bob"}, "'to' cannot be changed: only amount, pin can"),
        ({"amuont": 5}, "'amuont' cannot be changed"),
        ({"amount": -5}, "amount: Input should be greater than 0"),
        ({"amount": "lots"}, "amount: Input should be a valid decimal"),
        ({"amount": None}, "amount"),
        ({"amount": "NaN"}, "amount"),
        ({"amount": 12345678901234567.89}, "Give it as a string"),
        ({"pin": "**********"}, "holds a mask"),
        ([5], "must map"),
    ],
)
def test_an_edit_that_is_not_allowed_or_does_not_fit_leaves_the_request_open(arguments, words):
    desk = asking(edits=["amount", "pin"])
    request = desk.request
    reply = desk.sim.approve(request.id, by="fiona", arguments=arguments)
    assert (reply.reason, words in reply.detail) == ("invalid", True), reply
    assert (desk.request, desk.paid) == (request, [])


def test_by_default_nothing_can_be_changed():
    desk = asking()
    assert "allows no changes" in desk.approve(amount=5).detail


def test_an_edit_that_changes_nothing_is_a_plain_yes():
    desk = asking(edits="amount")
    desk.approve(amount="900.0")
    assert (desk.paid, desk.entries("call.edited")) == ([900], [])


def test_values_arrive_as_their_types_with_every_digit():
    desk, amount = asking(edits=["amount", "due"]), Decimal("1.000000000000000000001")
    desk.approve(amount=amount, due="2026-03-01T00:00:00Z")
    sent = desk.sim.attempts[0].arguments
    assert (sent.amount, sent.due) == (amount, datetime(2026, 3, 1, tzinfo=UTC))
    assert sent.model_fields_set == {"amount", "due"}


@pytest.mark.parametrize("edits", ["pin", "amount"])
def test_law_6_a_secret_that_is_typed_in_is_never_shown(edits):
    desk = asking(edits=edits)
    desk.approve(pin="hunter2-hunter2")
    assert "hunter2" not in repr([*desk.sim.ledger()]) + desk.story
    sent = [attempt.arguments.pin.get_secret_value() for attempt in desk.sim.attempts]
    assert sent == ["hunter2-hunter2"] * (edits == "pin")
    assert desk.replays()


def test_law_15_an_edit_voids_every_earlier_yes():
    desk = Desk(approval=bt.Approval("finance", edits="amount"))
    desk.start(desk.paying(bt.Approval("legal")))
    desk.approve("lena")
    desk.approve("fiona", amount=50)
    request = desk.request
    assert (request.role, request.edited_by, desk.paid) == ("legal", "fiona", [])
    assert (request.proposed["amount"], request.arguments["amount"]) == ("900", "50")
    desk.approve("lena")
    assert desk.paid == [50]


def test_law_14_an_edit_beyond_the_grant_needs_the_tools_approval_too():
    desk = Desk(grant=lambda payment: payment.amount <= 900, approval=bt.Approval("cfo"))
    desk.start(desk.paying(bt.Approval("finance", edits="amount"))).approve(amount=950)
    assert (desk.request.role, desk.paid) == ("cfo", [])


def test_law_14_a_node_cannot_allow_an_edit_that_the_tool_does_not():
    desk = Desk(approval=bt.Approval("finance", edits="amount"))
    desk.start(desk.paying(bt.Approval("finance", edits=["amount", "to"])))
    assert desk.request.edits == ("amount",)


def test_law_10_a_call_that_has_gone_out_cannot_be_changed():
    approval = bt.Approval("finance", edits="amount")
    desk = Desk(grant=lambda world: not world.alarm, approval=approval, backoff=HOUR)
    desk.unit.reflexes.clear()
    desk.start(desk.paying(), manual=True)
    desk.sim.end(desk.sim.in_flight()[0], bt.Unknown(landed=True))
    desk.sim.send(Alarm())
    desk.sim.advance(HOUR)
    assert (desk.request.edits, desk.approve(amount=5).reason) == ((), "invalid")


def test_its_signal_and_its_undo_have_what_was_done():
    desk, seen = Desk(), []
    release = desk.unit.tool(_hold, name="release", effect="reversible")
    hold = desk.unit.tool(_hold, name="hold", undo=release)
    desk.unit.tree(on=hold.refused, name="refused", when=seen.append)(lambda: bt.Wait(1))
    holding = bt.Act(hold, approval=bt.Approval("finance", edits="amount"))
    desk.start(bt.Saga(bt.Steps(holding, bt.Condition(lambda: False)))).approve(amount=7)
    assert [(a.tool, a.arguments.amount) for a in desk.sim.attempts] == [
        ("hold", 7),
        ("release", 7),
    ]
    assert seen == []


def _hold(amount: Decimal) -> None: ...


def test_a_job_is_not_sent_back_to_the_goal_that_was_changed():
    class Ended(bt.Signal, type="ended"): ...

    desk = Desk()
    start = desk.unit.tool(_hold, name="start", approval=bt.Approval("finance", edits="amount"))
    update = desk.unit.tool(_hold, name="update", grant=True)
    cancel = desk.unit.tool(lambda: None, name="cancel", grant=True)
    job = bt.WaitForJob(
        start,
        lambda signal: {"amount": signal.amount},
        ended=Ended,
        succeeded=lambda: True,
        match={},
        update=update,
        cancel=cancel,
    )
    desk.start(job).approve(amount=7)
    assert [(a.tool, a.arguments.amount) for a in desk.sim.attempts] == [("start", 7)]


def test_a_misspelt_name_is_a_definition_error():
    with wrong("edits names 'amuont', which no tool takes"):
        asking(edits="amuont")
    with wrong("a plan is not edited"):
        bt.Plan(lambda: None, tools=[], approval=bt.Approval("finance", edits="amount"))


def test_new_code_takes_back_what_an_open_request_allowed():
    desk, new = asking(edits=["amount", "to"]), Desk()
    desk.sim.restart(new.define(new.paying(bt.Approval("finance", edits="amount"))))
    assert "only amount can" in desk.approve(to="fiona").detail


class Money(BaseModel):
    amount: int
    currency: str = "EUR"


def _wire(lines: list[Money], fee: Annotated[int, AfterValidator(lambda fee: max(fee, 5))]): ...


def wiring():
    desk = Desk()
    wire = desk.unit.tool(_wire, approval=bt.Approval("finance", edits=["lines", "fee"]))
    return desk.start(bt.Act(wire, {"lines": [Money(amount=900, currency="JPY")], "fee": 9}))


def test_a_nested_field_that_is_left_out_does_not_fall_to_its_default():
    desk = wiring()
    assert "lines.0.currency is left out" in desk.approve(lines=[{"amount": 7}]).detail
    desk.approve(lines=[{"amount": 7, "currency": "JPY"}])
    assert desk.sim.attempts[0].arguments.lines == [Money(amount=7, currency="JPY")]


def test_law_15_what_a_validator_makes_of_an_edit_is_shown_before_it_goes_out():
    desk = wiring()
    desk.approve(fee=1)
    assert (desk.request.arguments["fee"], desk.sim.attempts) == (5, [])
    assert "put the change back" in desk.approve(fee=2).detail
    desk.approve()
    assert desk.sim.attempts[0].arguments.fee == 5


def test_law_21_a_call_that_was_edited_in_lost_time_is_counted_as_it_was_made(tmp_path):
    def executive(name):
        desk = Desk(reconcile=lambda: True)
        unit = desk.define(desk.paying(bt.Approval("finance", edits="amount")))
        return bt.Executive(unit, tmp_path / name)

    with executive("live") as live:
        live.send(Asked(amount=100))
        live.wait_until_idle(0, timeout=60)
        bt.Store(tmp_path / "live").backup(tmp_path / "backup")
    with executive("backup") as restored:
        restored.wait_until_idle(0, timeout=60)
        run = restored.run("r1")
        assert (run.status, "may have changed its amount" in run.reason) == ("in_doubt", True)
        settling = {"run": "r1", "key": run.in_doubt[0], "happened": True, "by": "olga"}
        assert restored.settle(**settling, arguments={"to": "x"}).reason == "invalid"
        assert restored.settle(**settling, arguments={"amount": 950}).accepted
        restored.release_runs(by="olga")
        restored.send(Asked(amount=100))
        restored.wait_until_idle(0, timeout=60)
        assert "100 on top of 950" in restored.run("r2").reason


def restored(folder, **terms):
    """An executive on a backup that was taken while the request was open."""

    def executive(name):
        unit = bt.Unit("desk", roles={"finance": "fiona"})

        @unit.tool(approval=bt.Approval("finance", edits="amount"), **terms)
        def pay(amount: int) -> int: ...

        unit.tree(on=Asked, name="refund")(lambda: bt.Act(pay))
        return bt.Executive(unit, folder / name)

    with executive("live") as live:
        live.send(Asked(amount=100))
        live.wait_until_idle(0, timeout=60)
        bt.Store(folder / "live").backup(folder / "backup")
    return executive("backup")


@pytest.mark.parametrize("again", [None, {"amount": 70}])
def test_law_21_a_yes_that_is_given_again_does_not_rule_out_a_lost_edit(tmp_path, again):
    with restored(tmp_path) as executive:
        executive.approve(executive.approvals()[0].id, by="fiona", arguments=again)
        executive.wait_until_idle(0, timeout=60)
        [held] = executive.restored().held
        made = {"happened": True, "by": "olga", "arguments": {"amount": 95}}
        assert "give the result" in executive.settle("r1", held.key, **made).detail
        assert executive.settle("r1", held.key, result=7, **made).accepted
        assert [*executive.ledger(kind="call.edited")][-1].data["arguments"] == {"amount": 95}


def test_a_result_that_reconcile_did_not_give_must_be_given(tmp_path):
    def unsure() -> int:
        raise TimeoutError

    with restored(tmp_path, reconcile=unsure, tries=1) as executive:
        executive.wait_until_idle(0, timeout=60)
        [key] = executive.run("r1").in_doubt
        assert "give the result" in executive.settle("r1", key, happened=True, by="olga").detail
