"""Law 9: `bt.Retry` reopens only what was refused or undone."""

import bt_exec as bt
from tests.calls.rig import HOUR, LOST, Rig, acts, steps


def test_law_9_retry_reopens_the_refused_call_under_a_new_key_and_not_the_done_one():
    rig = Rig()
    sim = rig.simulate(bt.Retry(3, steps(rig.pay, rig.work)))
    sim.script(rig.work, bt.Refused, bt.Refused)
    sim.go()
    sim.advance(1)
    assert (sim.status, sim.sent) == ("succeeded", ["pay", "work", "work", "work"])
    assert len(set(sim.keys)) == 4


def test_law_9_retry_makes_an_undone_call_again():
    rig = Rig()
    sim = rig.simulate(bt.Retry(2, bt.Saga(steps(rig.reserve, rig.pay))))
    sim.script(rig.pay, bt.Refused, bt.Refused)
    sim.go()
    sim.advance(1)
    assert (sim.status, sim.effects) == ("failed", ["reserve", "release"] * 2)
    assert len(set(sim.keys)) == 6


def test_law_9_retry_makes_every_undone_turn_of_a_loop_again():
    rig = Rig()
    each = bt.ForEach(lambda: [1, 2, 3], bt.Act(rig.reserve, lambda item: {"amount": item}))
    sim = rig.simulate(bt.Retry(2, bt.Saga(each)))
    sim.script(rig.reserve, ..., ..., bt.Refused)
    sim.go()
    sim.advance(1)
    assert [given.amount for given in sim.landed(rig.release)] == [2, 1]
    assert [given.amount for given in sim.landed(rig.reserve)] == [1, 2, 1, 2, 3]
    assert sim.status == "succeeded"


def test_law_9_retry_goes_on_at_the_refused_turn_of_a_loop():
    rig = Rig()
    each = bt.ForEach(lambda: [1, 2, 3], bt.Act(rig.pay, lambda item: {"amount": item}))
    sim = rig.simulate(bt.Retry(2, each))
    sim.script(rig.pay, ..., bt.Refused)
    sim.go()
    sim.advance(1)
    assert [attempt.arguments.amount for attempt in sim.attempts] == [1, 2, 2, 3]


def test_law_9_retry_does_not_reopen_a_call_in_doubt():
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Retry(3, bt.Deadline(5, bt.Act(rig.pay))))
    sim.script(rig.pay, LOST)
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("in_doubt", ["pay"])


def test_law_9_retry_takes_the_result_of_a_call_that_outlived_its_deadline():
    rig = Rig()
    sim = rig.simulate(bt.Retry(3, bt.Deadline(5, bt.Act(rig.pay))))
    sim.script(rig.pay, bt.After(8))
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("succeeded", ["pay"])


def test_law_9_retry_does_not_repeat_a_call_that_its_sibling_cut_short():
    rig = Rig()
    sim = rig.simulate(bt.Retry(2, bt.Parallel(*acts(rig.pay, rig.work))))
    sim.script(rig.pay, bt.After(3))
    sim.script(rig.work, bt.Refused)
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.timeline) == ("succeeded", [("pay", 0), ("work", 0), ("work", 3)])


def test_law_9_retry_does_not_reopen_a_way_to_pay_that_another_made_up_for():
    rig = Rig()
    other = rig.tool("wire", effect="irreversible", grant=True)
    sim = rig.simulate(bt.Retry(2, steps(bt.Fallback(*acts(rig.pay, other)), rig.work)))
    sim.script(rig.pay, bt.Refused)
    sim.script(rig.work, bt.Refused)
    sim.go()
    sim.advance(1)
    assert (sim.status, sim.effects) == ("succeeded", ["wire", "work"])


def test_law_9_retry_does_not_reopen_the_first_way_to_pay_once_the_second_has_paid():
    rig = Rig()
    wire = rig.tool("wire", effect="irreversible", grant=True)
    sim = rig.simulate(bt.Retry(2, bt.Fallback(bt.Act(rig.pay), steps(wire, rig.notify))))
    sim.script(rig.pay, bt.Refused)
    sim.script(rig.notify, bt.Refused)
    sim.go()
    sim.advance(1)
    assert sim.effects == ["wire", "notify"]


def test_law_9_retry_does_not_reopen_the_first_way_to_pay_when_the_second_paid_late():
    rig = Rig()
    wire = rig.tool("wire", effect="irreversible", grant=True)
    sim = rig.simulate(bt.Retry(2, bt.Deadline(5, bt.Fallback(*acts(rig.pay, wire)))))
    sim.script(rig.pay, bt.Refused)
    sim.script(wire, bt.After(8))
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("succeeded", ["wire"])


def test_law_9_retry_reopens_a_refusal_that_an_interruption_hid():
    rig = Rig()
    trying = bt.Retry(2, bt.Saga(steps(rig.reserve, rig.pay)), pause=5)
    sim = rig.simulate(bt.Subsume(rig.pause, planner=trying))
    sim.script(rig.pay, bt.Refused)
    sim.go()
    sim.set(paused=True)
    sim.restart(after=HOUR)
    sim.set(paused=False)
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "release", "reserve", "pay"])


def test_law_9_the_count_of_tries_survives_restarts():
    rig = Rig()
    sim = rig.simulate(bt.Fallback(bt.Retry(3, bt.Act(rig.pay), pause=5), bt.Act(rig.escalate)))
    sim.script(rig.pay, then=bt.Refused)
    sim.go()
    for _ in range(5):
        sim.restart(after=5)
    assert sim.timeline == [("pay", 0), ("pay", 5), ("pay", 10), ("escalate", 10)]
