"""Law 15: several different people, another role as time runs out, and never whoever asked."""

from datetime import timedelta
from decimal import Decimal

import pytest

import bt_exec as bt
from bt_exec.analysis.checks.authority import unauthorised
from bt_exec.kernel.build.program import program_of
from tests.people.rig import HOUR, Alarm, Asked, Desk, asking, wrong


def test_law_15_two_different_people_must_say_yes():
    desk = asking(people=2)
    id = desk.request.id
    assert desk.approve("fiona", "Fine").accepted
    assert desk.approve("fiona").reason == "duplicate"
    desk.sim.restart()
    assert (desk.request.id, desk.request.approved_by, desk.paid) == (id, ("fiona",), [])
    assert desk.sim.run("r1").reason == "for finance to approve pay (1 of 2)"
    desk.approve("frank")
    assert (desk.paid, "which needs 1 more: Fine." in desk.story) == ([900], True)
    assert desk.replays()


def test_law_15_one_person_under_two_spellings_is_one():
    desk = asking(people=2)
    desk.sim.assign("finance", "Fiona", by="admin")
    desk.approve("fiona")
    assert (desk.approve("Fiona").reason, desk.paid) == ("duplicate", [])


def test_one_no_decides():
    desk = asking(people=3)
    desk.approve("fiona")
    desk.sim.reject(desk.request.id, by="frank")
    assert (desk.sim.run("r1").status, desk.paid) == ("failed", [])


def test_too_few_in_time_is_a_no_that_says_who_agreed():
    desk = asking(people=2)
    desk.approve()
    desk.sim.advance(HOUR)
    assert "only fiona approved in time, and it needs 2 people" in desk.sim.run("r1").reason


def test_law_15_after_an_edit_the_others_must_agree_to_that():
    desk = asking(people=2, edits="amount")
    desk.approve("fiona")
    stale = desk.request.id
    desk.approve("frank", amount=500)
    assert desk.sim.approve(stale, by="fay").reason == "resolved"
    assert (desk.request.approved_by, desk.approve("frank").reason) == (("frank",), "duplicate")
    desk.approve("fiona")
    assert desk.paid == [500]


def test_law_15_one_of_them_cannot_act_alone_by_an_edit_that_the_grant_covers():
    approval = bt.Approval("finance", people=2, edits=["amount", "to"])
    desk = Desk(grant=lambda payment: payment.amount <= 100, approval=approval)
    desk.start(desk.paying()).approve(amount=100, to="fiona")
    assert (desk.paid, desk.request.approved_by) == ([], ("fiona",))
    desk.approve("frank")
    assert desk.paid == [100]


@pytest.mark.parametrize(("pause", "kept"), [(60, ("fiona",)), (HOUR, ())])
def test_a_yes_outlasts_a_preemption_for_as_long_as_its_request_would_have(pause, kept):
    desk = Desk()
    alarmed = bt.Steps(bt.Condition(lambda world: world.alarm), bt.Wait(pause))
    calm = bt.Steps(alarmed, bt.Condition(lambda: False), name="alarmed")
    desk.start(bt.Fallback(calm, desk.paying(bt.Approval("finance", people=2, within=HOUR))))
    desk.approve()
    desk.sim.send(Alarm())
    desk.sim.send(Alarm(on=False))
    desk.sim.advance(pause)
    assert desk.request.approved_by == kept


def test_law_14_new_code_that_wants_more_people_gets_them():
    desk = asking()
    desk.sim.send(Alarm())
    desk.approve()
    new = Desk()
    desk.sim.restart(new.define(new.paying(bt.Approval("finance", people=2))))
    desk.sim.send(Alarm(on=False))
    assert (desk.paid, desk.request.approved_by) == ([], ("fiona",))


def test_law_14_a_node_cannot_ask_for_fewer_people_or_other_roles_than_the_tool():
    desk = Desk(approval=bt.Approval("finance", people=2))
    desk.start(desk.paying(bt.Approval("finance", passes_to="cfo")))
    assert (desk.request.people, desk.request.passes_to) == (2, None)


def test_law_14_nor_can_an_edit_carry_a_yes_over_to_stricter_terms():
    desk = Desk(grant=lambda payment: payment.amount <= 900, approval=bt.Approval("finance"))
    desk.start(desk.paying(bt.Approval("finance", edits="amount", passes_to="cfo", passes_after=1)))
    desk.sim.advance(1)
    desk.approve("carla", amount=1000)
    assert (desk.paid, desk.request.roles, desk.request.approved_by) == ([], ("finance",), ())


@pytest.mark.parametrize("by", ["carla", "fiona"])
def test_law_15_it_passes_to_another_role_and_stays_open_to_the_first(by):
    desk = asking(passes_to="cfo")
    assert desk.request.passes_at == desk.sim.now + timedelta(minutes=30)
    desk.sim.advance(HOUR / 2 - 1)
    assert desk.approve("carla").reason == "unauthorised"
    desk.sim.restart(after=1)
    assert (desk.request.roles, desk.request.passes_at) == (("finance", "cfo"), None)
    assert desk.approve(by).accepted and desk.paid == [900]
    assert "passes to cfo" in desk.story and desk.replays()


def test_passing_gives_it_no_more_time():
    desk = asking(passes_to="cfo", passes_after=60)
    desk.sim.restart(after=HOUR)
    assert (desk.sim.run("r1").status, desk.entries("request.passed")) == ("failed", [])


def test_law_15_whoever_sent_the_signal_cannot_approve_but_may_reject():
    desk = Desk()
    desk.start(desk.paying(bt.Approval("finance", edits="amount")), source="Fiona")
    assert (desk.approve().reason, desk.approve(amount=1).reason) == ("unauthorised",) * 2
    assert desk.sim.reject(desk.request.id, by="fiona").accepted


@pytest.mark.parametrize("asked_by", [lambda signal: signal.requester, lambda: ["x", "fiona"]])
def test_law_15_nor_can_whoever_the_approval_names(asked_by):
    desk = Desk()
    paying = desk.paying(bt.Approval("finance", asked_by=asked_by))
    desk.start(paying, signal=Asked(requester="fiona"))
    assert "someone else must approve it" in desk.approve().detail
    assert desk.approve("frank").accepted and desk.paid == [900]


def test_law_15_an_edit_cannot_change_who_asked():
    desk = Desk()
    approval = bt.Approval("finance", people=2, edits="to", asked_by=lambda arguments: arguments.to)
    desk.start(
        bt.Act(desk.pay, lambda signal: {"amount": signal.amount, "to": "fiona"}, approval=approval)
    )
    desk.approve("frank", to="someone")
    assert desk.approve("fiona").reason == "unauthorised"


@pytest.mark.parametrize("asked_by", [lambda: 1 / 0, lambda: 7])
def test_law_6_if_nobody_can_tell_who_asked_the_call_is_refused(asked_by):
    desk = asking(asked_by=asked_by)
    assert (desk.sim.approvals(), desk.sim.run("r1").status) == ([], "failed")


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"people": 0}, "people is 0"),
        ({"people": True}, "people is True"),
        ({"passes_to": "finance"}, "Name another role"),
        ({"passes_to": "ceo"}, "no role 'ceo'"),
        ({"passes_after": 60}, "needs a passes_to"),
        ({"passes_to": "cfo", "passes_after": HOUR}, "shorter than within"),
        ({"asked_by": "fiona"}, "Give a function"),
        ({"asked_by": lambda state: state.who}, "could never be approved"),
        ({"edits": True}, "Give names as text"),
    ],
)
def test_wrong_terms_are_definition_errors(terms, words):
    with wrong(words):
        asking(**terms)


def test_the_diagram_shows_the_terms():
    desk = asking(people=2, edits="amount", passes_to="cfo")
    drawn = bt.draw(desk.unit, "job").mermaid()
    assert all(
        term in drawn for term in ("2 different people", "may change amount", "to cfo after")
    )


def test_a_scenario_can_give_reasons_and_edits_and_its_people_take_their_turns():
    desk = Desk()
    unit = desk.define(
        desk.paying(bt.Approval("finance", people=2, edits="amount", passes_to="cfo"))
    )
    scenario = bt.Scenario(people={"carla": {}}).send(Asked())
    scenario.approve(by="fiona", reason="Less", arguments={"amount": 5}).advance("13h")
    [attempt] = scenario.run(unit).attempts
    assert attempt.arguments.amount == 5


def test_law_15_a_no_that_crosses_an_edit_still_decides():
    desk = asking(people=2, edits="amount")
    seen = desk.request.id
    desk.approve("fiona", amount=800)
    assert desk.request.id in desk.sim.approve(seen, by="frank").detail
    assert desk.sim.reject(seen, by="lena").reason == "unauthorised"
    assert desk.sim.reject(seen, by="frank", reason="Fraud").accepted
    assert (desk.sim.approvals(), "frank rejected it: Fraud" in desk.story) == ([], True)
    assert desk.replays()


def test_law_15_so_does_one_that_crosses_a_preemption():
    desk = Desk()
    alarmed = bt.Steps(bt.Condition(lambda world: world.alarm), bt.Wait(9))
    calm = bt.Steps(alarmed, bt.Condition(lambda: False), name="alarmed")
    desk.start(bt.Fallback(calm, desk.paying(bt.Approval("finance"))))
    seen = desk.request.id
    desk.sim.send(Alarm())
    assert desk.sim.reject(seen, by="frank").accepted
    desk.sim.advance(9)
    assert (desk.sim.approvals(), desk.sim.run("r1").status) == ([], "failed")


def test_an_edit_keeps_the_deadline_and_the_role_that_it_has_passed_to():
    desk = asking(people=2, edits="amount", passes_to="cfo")
    expires = desk.request.expires
    desk.sim.advance(HOUR - 60)
    desk.approve("carla", amount=5)
    assert (desk.request.expires, desk.request.roles) == (expires, ("finance", "cfo"))


def test_law_14_an_edit_under_the_nodes_approval_does_not_get_round_the_tools():
    desk = Desk(grant=lambda payment: payment.amount <= 500, approval=bt.Approval("cfo"))
    desk.start(desk.paying(bt.Approval("finance", edits="amount"))).approve(amount=500)
    assert (desk.request.role, desk.paid) == ("cfo", [])


def test_law_14_nor_does_one_that_a_monitor_repairs_into_the_grant():
    class Most(bt.Monitor):
        def judge(self, duty, proposal):
            if proposal.arguments.amount > 900:
                return bt.Breach("too much", instead={"amount": Decimal(500)})
            return None

    approval = bt.Approval("finance", people=2, edits=["amount", "to"])
    desk = Desk(grant=lambda payment: payment.amount <= 500, approval=approval)
    desk.start(bt.Simplex(advanced=desk.paying(), fallback=bt.Wait(1), monitors=[Most("most")]))
    desk.approve(amount=1000, to="fiona")
    assert (desk.request.arguments["amount"], desk.paid) == ("500", [])


def test_law_15_an_editor_cannot_name_themselves_and_approve_that():
    desk = asking(edits="to", asked_by=lambda arguments: arguments.to)
    desk.approve(to="fiona")
    assert (desk.paid, desk.approve().reason) == ([], "unauthorised")


def test_check_notes_an_approval_that_too_few_people_can_give():
    [finding] = unauthorised(program_of(asking(people=4).unit))
    assert finding.message == "its approval needs 4 people of finance, and the code names 3."
    assert not [*unauthorised(program_of(asking(people=4, passes_to="cfo").unit))]
