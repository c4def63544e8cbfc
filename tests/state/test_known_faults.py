"""Faults of durability and approvals that users of similar tools meet."""

from datetime import datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.commands.answer import answer_given
from tests.calls.rig import FINANCE, HOUR, Rig, Sim, State, steps


class Grade(Enum):
    GOOD = "good"


class Details(BaseModel):
    grades: dict[str, list[Grade]]
    price: Decimal
    tags: set[int]
    at: datetime


class Case(BaseModel):
    details: Details | None = None


class Plan(BaseModel):
    amount: int


class Planned(BaseModel):
    amount: int = 10
    plan: Plan | None = None


def test_a_crash_just_after_pay_lands_resends_the_same_key_and_pays_once():
    rig = Rig()
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.restart()
    sim.advance(HOUR)
    assert (sim.status, sim.keys, sim.effects) == ("succeeded", [sim.keys[0]] * 2, ["pay"])


def test_a_crash_just_after_notify_lands_leaves_it_in_doubt():
    rig = Rig()
    sim = rig.simulate(bt.Act(rig.notify))
    sim.script(rig.notify, bt.After(5))
    sim.go()
    sim.restart()
    sim.restart(after=HOUR)
    assert (sim.status, sim.sent) == ("in_doubt", ["notify"])


def test_pay_times_out_but_lands_and_its_resend_is_refused_so_nothing_is_released_or_freed():
    rig = Rig(cap=100)
    sim = rig.simulate(bt.Saga(steps(rig.reserve, rig.pay)))
    sim.script(rig.pay, bt.After(30, bt.Unknown(landed=True)), bt.Refused("400"))
    sim.go(60)
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("in_doubt", ["reserve", "pay", "pay"])
    sim.go(41)
    assert sim.entries("call.refused", "by") == ["cap"]


def test_the_planner_is_asked_once_and_what_the_approver_saw_is_paid():
    rig = Rig()
    planner = rig.unit.prompt(
        "plan", instructions="Plan.", takes=State, answers=Plan, reasoner=lambda prompt: None
    )
    paying = bt.Act(rig.pay, lambda state: state.plan, approval=FINANCE)
    sim = Sim(rig.define(steps(bt.Ask(planner, into="plan"), paying), state=Planned))
    sim.script(planner, Plan(amount=600), then=Plan(amount=900))
    sim.go()
    sim.restart()
    assert sim.approvals()[0].arguments == {"amount": 600}
    sim.approve_it()
    assert (sim.sent, sim.landed(rig.pay)[0].amount) == (["plan", "pay"], 600)


def awaiting_approval():
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.script(rig.pay, bt.After(5))
    sim.go()
    return sim, sim.approvals()[0].id


def test_an_approval_delivered_twice_pays_once():
    sim, request = awaiting_approval()
    assert [sim.approve(request, by="fiona").reason for _ in range(2)] == ["", "resolved"]
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("succeeded", ["pay"])


def test_an_approval_given_after_its_deadline_while_the_executive_was_down_pays_nothing():
    sim, request = awaiting_approval()
    sim.restart(after=HOUR)
    assert not sim.approve(request, by="fiona").accepted
    assert (sim.status, sim.sent) == ("failed", [])


@pytest.mark.parametrize(("given_after", "reason"), [(HOUR - 1, ""), (HOUR, "stale")])
def test_law_15_an_answer_left_during_an_outage_is_judged_by_its_own_time(given_after, reason):
    sim, request = awaiting_approval()
    answer = answer_given(request, "fiona", "approve", sim._now + given_after * 10**6)
    # As on recovery: time has passed, and the answer is taken before any timer.
    sim._now += (HOUR + 60) * 10**6
    assert sim._submit(answer).reason == reason
    assert sim.sent == ([] if reason else ["pay"])


def test_parallel_approvals_have_distinct_ids_and_each_answer_reaches_its_own_call():
    rig = Rig()
    a, b = (bt.Act(rig.pay, {"amount": n}, approval=FINANCE, name=f"pay {n}") for n in (1, 2))
    sim = rig.simulate(bt.Parallel(a, b))
    sim.go()
    first, second = sim.approvals()
    assert first.id != second.id
    sim.approve(second.id, by="fiona")
    assert sim.approvals() == [first]
    sim.reject(first.id, by="fiona")
    assert (sim.status, [given.amount for given in sim.landed(rig.pay)]) == ("failed", [2])


@pytest.mark.parametrize("decision", ["", " ", "yes", "APPROVE"])
def test_an_answer_with_an_empty_or_unknown_decision_is_refused(decision):
    sim, request = awaiting_approval()
    assert sim._submit(answer_given(request, "fiona", decision, sim._now)).reason == "invalid"
    assert (sim.status, sim.sent) == ("waiting", [])


def test_a_comment_added_while_a_run_waits_changes_nothing():
    def build(source):
        rig, names = Rig(), {}
        exec(source, names)
        return rig.define(steps(bt.WaitUntil(names["is_ready"]), rig.pay))

    sim = Sim(build("def is_ready(world):\n    return world.alarm"))
    sim.go()
    sim.restart(build("# New.\ndef is_ready(world):\n    # Also new.\n    return world.alarm"))
    sim.set(alarm=True)
    assert sim.status == "succeeded"
    assert len({entry.version for entry in sim.ledger()}) == 1


def test_nested_values_come_back_from_a_restart_equal_in_value_and_type():
    at = datetime(2026, 3, 2, 9, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    details = Details(grades={"a": [Grade.GOOD]}, price=Decimal("19.90"), tags={3, 1}, at=at)
    sim = Sim(Rig().define(bt.Wait(5), state=Case, start=lambda: Case(details=details)))
    sim.go()
    sim.restart()
    back = sim.state("r1").details
    assert back == details
    assert (repr(back.price), back.at.isoformat()) == ("Decimal('19.90')", at.isoformat())
    assert (type(back.tags), back.grades["a"][0]) == (set, Grade.GOOD)


def test_a_fan_out_that_runs_a_second_time_has_new_keys_and_new_work():
    rig = Rig()
    each = bt.ForEach(
        lambda world: [world.used, world.used + 1], bt.Act(rig.pay, lambda item: {"amount": item})
    )
    sim = rig.simulate(bt.Repeat(2, bt.Parallel(each, bt.Act(rig.work)), every=5))
    sim.go()
    sim.set(used=10)
    sim.restart(after=5)
    assert [given.amount for given in sim.landed(rig.pay)] == [0, 1, 10, 11]
    assert len(set(sim.keys)) == 6
