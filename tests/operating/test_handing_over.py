"""Law 17: a retry does not do what a person was asked to do, nor ask them twice."""

import pytest

import bt_exec as bt
from tests.calls.rig import Rig, steps

NO = bt.Refused("no")


def handed_over(*refusals, fallback=lambda rig: steps(rig.notify), **keywords):
    rig = Rig()
    sim = rig.simulate(bt.Simplex(advanced=bt.Act(rig.pay), fallback=fallback(rig), **keywords))
    sim.script("pay", NO, *refusals)
    sim.script("work", NO)
    sim.go()
    assert (sim.status, sim.effects) == ("failed", ["notify"])
    return sim


def test_law_17_a_retry_after_a_hand_over_needs_the_operators_word():
    sim = handed_over()
    assert (sim.retry("r1", by="olga").reason, sim.effects) == ("handed_over", ["notify"])
    assert sim.retry("r1", by="olga", not_acted=True).accepted
    assert (sim.status, sim.effects) == ("succeeded", ["notify", "pay"])


def test_law_17_it_never_hands_over_a_second_time_and_each_retry_asks_again():
    sim = handed_over(NO, NO)
    for _ in range(2):
        sim.retry("r1", by="olga", not_acted=True)
        assert (sim.status, sim.retry("r1", by="olga").reason) == ("failed", "handed_over")
    sim.retry("r1", by="olga", not_acted=True)
    assert (sim.status, sim.effects) == ("succeeded", ["notify", "pay"])


def test_law_17_a_switch_that_was_rearmed_meanwhile_is_no_way_round():
    sim = handed_over(scope="unit", back=bt.Rearm())
    sim.rearm("simplex", by="olga")
    assert (sim.retry("r1", by="olga").reason, sim.effects) == ("handed_over", ["notify"])


@pytest.mark.parametrize(("not_acted", "then"), [(False, "work"), (True, "pay")])
def test_a_fallback_that_failed_after_its_hand_over_is_only_finished(not_acted, then):
    sim = handed_over(fallback=lambda rig: steps(rig.notify, rig.work))
    sim.retry("r1", by="olga", not_acted=not_acted)
    assert sim.effects == ["notify", then]


def test_law_17_a_failed_fallback_is_tried_again_where_a_monitor_keeps_control():
    rig = Rig()
    never = bt.Invariant("never", lambda: False)
    sim = rig.simulate(
        bt.Simplex(advanced=bt.Act(rig.pay), fallback=bt.Act(rig.notify), monitors=[never])
    )
    sim.script("notify", NO)
    sim.go()
    assert (sim.retry("r1", by="olga").accepted, sim.effects) == (True, ["notify"])


def test_a_loop_is_made_safe_as_often_as_it_goes_wrong():
    rig = Rig()
    loop = bt.Repeat(None, bt.Act(rig.pay), every=1)
    sim = rig.simulate(bt.Simplex(advanced=loop, fallback=bt.Act(rig.notify)))
    sim.script("pay", then=NO)
    sim.go()
    sim.retry("r1", by="olga", not_acted=True)
    sim.advance(5)
    assert sim.effects == ["notify", "notify"]


@pytest.mark.parametrize(("has_answered", "reason"), [(True, "handed_over"), (False, "")])
def test_law_17_a_question_is_a_hand_over_too_unless_it_was_declined(has_answered, reason):
    rig = Rig()
    by_hand = bt.AskPerson("finance", "Pay it. Its receipt?", answer=str, into="receipt")
    sim = rig.simulate(bt.Simplex(advanced=bt.Act(rig.pay), fallback=by_hand))
    sim.script("pay", NO)
    sim.go()
    [question] = sim.questions()
    if has_answered:
        sim.answer(question.id, "R-1", by="fiona")
    else:
        sim.reject(question.id, by="fiona")
    assert (sim.retry("r1", by="olga").reason, bool(sim.effects)) == (reason, not has_answered)
