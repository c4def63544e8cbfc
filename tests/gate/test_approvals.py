"""Law 15: an approval is an explicit yes to one call."""

from datetime import timedelta

import pytest

import bt_exec as bt
from bt_exec.commands.answer import answer_given
from tests.calls.rig import FINANCE, HOUR, LOST, Rig, on_alarm, until_calm


def asking(above=lambda node: node, approval=FINANCE, outcomes=()):
    rig = Rig()
    sim = rig.simulate(above(bt.Act(rig.pay, approval=approval)))
    sim.script(rig.pay, *outcomes)
    sim.go(600)
    return sim, sim.approvals()[0]


def test_law_15_the_approver_sees_the_tool_the_final_arguments_and_the_run():
    sim, request = asking()
    assert (request.tool, request.arguments, request.run) == ("pay", {"amount": 600}, "r1")
    assert (request.role, request.expires) == ("finance", sim.now + timedelta(hours=1))
    assert (sim.status, sim.sent) == ("waiting", [])
    sim.restart()
    assert sim.approvals() == [request]
    assert sim.approve(request.id, by="fiona").accepted
    assert [attempt.arguments.amount for attempt in sim.attempts] == [600]


@pytest.mark.parametrize("by", ["sam", "", "Fiona", "fio", "finance"])
def test_law_15_an_answer_from_outside_the_role_is_refused_and_the_request_stays_open(by):
    sim, request = asking()
    sim.approve(request.id, by=by)
    sim.reject(request.id, by=by)
    assert sim.entries("answer.refused", "reason") == ["unauthorised"] * 2
    assert (sim.approvals(), sim.sent) == ([request], [])


def test_law_15_holding_another_role_is_not_enough():
    rig = Rig()
    rig.unit.roles["support"] = ("sam",)
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.go()
    assert (sim.approve_it(by="sam").reason, sim.sent) == ("unauthorised", [])


def test_law_15_the_role_is_that_of_the_time_of_the_answer():
    sim, request = asking()
    rig = Rig(finance="frank")
    sim.restart(rig.define(bt.Act(rig.pay, approval=FINANCE)))
    assert sim.approve(request.id, by="fiona").reason == "unauthorised"
    assert sim.approve(request.id, by="frank").accepted


def test_law_15_an_answer_that_is_no_explicit_yes_or_names_no_request_is_refused():
    sim, request = asking()
    assert sim.answer(request.id, True, by="fiona").reason == "invalid"
    wrong = ["", "r1", request.id[:-1]]
    assert [sim.approve(each, by="fiona").reason for each in wrong] == ["unknown"] * 3
    assert (sim.approvals(), sim.sent) == ([request], [])


def test_law_15_a_rejection_is_final():
    sim, request = asking()
    sim.reject(request.id, by="fiona")
    assert sim.approve(request.id, by="fiona").reason == "resolved"
    assert sim.run("r1").reason == "pay was refused (approval): fiona rejected it"
    assert sim.sent == []


@pytest.mark.parametrize(("after", "sent"), [(HOUR - 1e-6, ["pay"]), (HOUR, [])])
def test_law_15_a_request_expires_exactly_at_its_deadline(after, sent):
    sim, request = asking()
    sim.advance(after)
    sim.approve(request.id, by="fiona")
    assert (sim.status, sim.sent) == ("succeeded" if sent else "failed", sent)


@pytest.mark.parametrize(("closed_for", "sent"), [(59, ["pay"]), (60, [])])
def test_law_15_a_yes_lapses_if_the_call_does_not_go_out(closed_for, sent):
    sim, _ = asking(approval=bt.Approval("finance", valid_for=60))
    sim.set(leaked=True)
    sim.approve_it()
    sim.advance(closed_for)
    sim.set(leaked=False)
    assert (sim.status, sim.sent) == ("succeeded" if sent else "failed", sent)


@pytest.mark.parametrize(("heard_after", "sent"), [(59, ["pay"]), (60, [])])
def test_law_15_a_yes_ages_from_when_it_was_given_not_when_it_was_heard(heard_after, sent):
    sim, request = asking(approval=bt.Approval("finance", valid_for=60))
    answer = answer_given(request.id, "fiona", "approve", sim._now)
    sim.advance(heard_after)
    sim._submit(answer)
    assert (sim.status, sim.sent) == ("succeeded" if sent else "failed", sent)


def test_law_15_an_approval_serves_the_calls_resends():
    sim, _ = asking(outcomes=[bt.Busy, LOST])
    sim.approve_it()
    sim.advance(60)
    assert (sim.status, sim.sent) == ("succeeded", ["pay"] * 3)
    assert len(sim.entries("request.opened", "request")) == 1


@pytest.mark.parametrize(("loop", "first"), [(bt.Repeat, ...), (bt.Retry, bt.Refused)])
def test_law_15_an_approval_does_not_serve_the_next_turn_or_try(loop, first):
    sim, request = asking(lambda node: loop(2, node), outcomes=[first])
    sim.approve_it()
    sim.advance(1)
    assert sim.approve(request.id, by="fiona").reason == "resolved"
    assert (sim.status, sim.sent) == ("waiting", ["pay"])
    sim.approve_it()
    assert (sim.status, sim.sent) == ("succeeded", ["pay", "pay"])


def test_law_15_an_approval_does_not_serve_an_equal_call_of_another_run():
    sim, request = asking()
    sim.go(600)
    sim.approve(request.id, by="fiona")
    assert sim.statuses == ["succeeded", "waiting"]


def test_law_15_a_request_is_withdrawn_with_its_call():
    sim, request = asking(lambda node: on_alarm(until_calm(), node))
    sim.set(alarm=True)
    assert (sim.approvals(), sim.approve(request.id, by="fiona").reason) == ([], "resolved")
    assert sim.sent == []
