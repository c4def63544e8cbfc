"""Standing trees and Every."""

import pytest
from py_trees.composites import Sequence
from pydantic import BaseModel

import bt_exec as bt
from tests.assurance.rig import NO, Sample, Verified, alarm, is_very_low, low, on_sample, then_wait


def test_a_standing_tree_starts_with_the_unit_and_only_once(r):
    r.standing(then_wait(bt.Act(r.drive))).advance(0).restart().restart()
    assert (r.calls, [(run.id, run.key) for run in r.sim.runs()]) == (["drive"], [("r1", "loop")])


def test_every_period_keeps_its_beat_however_long_a_turn_takes(r):
    r.standing(bt.Every(2, bt.Act(r.drive))).script(r.drive, then=bt.After(1.5)).advance(6)
    assert [time for time, _ in r.timeline] == [0, 2, 4, 6]


def test_periods_missed_in_a_turn_make_one_turn(r):
    r.standing(bt.Every(2, bt.Act(r.drive))).script(r.drive, bt.After(7)).advance(10)
    assert [time for time, _ in r.timeline] == [0, 7, 8, 10]


def test_periods_missed_while_down_make_one_turn(r):
    r.standing(bt.Every(2, bt.Act(r.drive))).advance(1).restart(after=100).advance(3)
    assert [time for time, _ in r.timeline] == [0, 101, 102, 104]


def test_every_sample_gets_a_turn_even_with_equal_data_but_a_duplicate_does_not(r):
    r.standing(bt.Every(Sample, on_sample(r.pay))).advance(5)
    r.sample("x", id="1").sample("x", id="2").sample("x", id="2").restart().sample("y")
    assert r.items(r.pay) == ["x", "x", "y"]


def test_samples_that_come_in_a_turn_make_one_turn_with_the_newest(r):
    r.standing(bt.Every(Sample, on_sample(r.pay))).script(r.pay, bt.After(5))
    assert r.sample("x").sample("y").sample("z").advance(60).items(r.pay) == ["x", "z"]


def test_a_sample_that_comes_in_a_turn_is_not_acted_on_by_two_turns(r):
    r.standing(bt.Every(Sample, bt.Steps(bt.Wait(1), on_sample(r.pay))))
    assert r.sample("x").sample("y").advance(60).items(r.pay) in (["x", "y"], ["y"])


def test_a_crash_in_a_turn_resends_under_the_same_key_and_loses_no_sample(r):
    r.standing(bt.Every(Sample, on_sample(r.pay))).script(r.pay, bt.After(5))
    r.sample("x").sample("y").restart().advance(60)
    assert (r.calls, r.items(r.pay)) == (["pay"] * 3, ["x", "y"])


def test_a_suspended_loop_resumes_with_one_turn_on_the_newest_sample(r):
    pause = r.unit.reflex("pause", when=alarm)
    r.standing(bt.Subsume(pause, planner=bt.Every(Sample, on_sample(r.pay)))).sample("x")
    r.set(alarm=True).sample("y").sample("z").set(alarm=False)
    assert r.items(r.pay) == ["x", "z"]


def test_a_loop_that_is_preempted_between_turns_does_not_pay_its_sample_again(r):
    stand_by = Sequence("stand by", memory=False, children=[bt.Condition(alarm), bt.Wait(5)])
    guard = bt.Fallback(stand_by, bt.Every(Sample, on_sample(r.pay)))
    r.standing(guard).sample("x").set(alarm=True).set(alarm=False)
    assert r.sample("y").items(r.pay) == ["x", "y"]


def test_a_failed_standing_run_says_why_and_the_next_start_begins_another(r):
    r.standing(bt.Every(1, bt.Act(r.pay))).script(r.pay, ..., NO).advance(5)
    assert (r.statuses, r.sim.run("loop").reason) == (["failed"], "pay was refused (receiver): no")
    r.restart().advance(1)
    assert (r.statuses, r.sim.run("loop").id) == (["failed", "waiting"], "r2")
    assert len({attempt.key for attempt in r.sim.attempts}) == len(r.calls) == 4


def test_the_run_that_follows_a_cancelled_one_does_not_pay_its_last_sample_again(r):
    r.standing(bt.Every(Sample, on_sample(r.pay))).sample("x").sim.cancel("r1", by="olga")
    assert r.restart().sample("y").items(r.pay) == ["x", "y"]


def test_retry_keeps_a_loop_going_after_a_failed_turn(r):
    r.standing(bt.Retry(None, bt.Every(5, bt.Act(r.drive)))).script(r.drive, NO).advance(7)
    assert [time for time, _ in r.timeline] == [0, 5]


def test_only_the_turn_under_way_is_undone(r):
    turn = bt.Steps(on_sample(r.reserve), bt.Wait(1))
    r.standing(r.simplex(bt.Every(Sample, turn), low())).sample("x").advance(2).sample("y")
    assert r.set(level=10).items(r.release) == ["y"]


def test_a_turn_that_ended_with_a_call_in_flight_is_final_too(r):
    turn = bt.Steps(bt.Act(r.reserve), bt.Fallback(bt.Deadline(1, bt.Act(r.drive)), bt.Wait(0)))
    r.standing(r.simplex(bt.Every(100, turn), low())).script(r.drive, bt.After(5)).advance(10)
    assert r.set(level=10).calls == ["reserve", "drive", "tell"]


def test_the_state_of_a_standing_run_lasts_across_turns_and_restarts(r):
    class Tally(BaseModel):
        turns: int = 0

    def add(state):
        state.turns += 1

    r.standing(bt.Every(1, bt.Update(add)), state=Tally).advance(2).restart().advance(2)
    assert r.sim.state("loop").turns == 5


def swinging(r):
    return r.simplex(
        bt.Every(Sample, bt.Steps(bt.Act(r.reserve), bt.Wait(5))),
        low(),
        fallback=then_wait(bt.Act(r.freeze)),
        back=bt.Dwell(is_very_low, 0.5),
    )


def shielded(node):
    return bt.Every(1, bt.Fallback(node, bt.Wait(0)))


LOOPS = {
    "calls": lambda r: bt.Every(Sample, bt.Steps(bt.Act(r.reserve), bt.Act(r.pay))),
    "under a saga": lambda r: bt.Saga(bt.Every(1, bt.Repeat(2, bt.Act(r.reserve)))),
    "undoing": lambda r: shielded(bt.Saga(bt.Steps(bt.Act(r.reserve), bt.Condition(alarm)))),
    "retrying": lambda r: shielded(bt.Retry(2, bt.Act(r.brake))),
    "for each": lambda r: bt.Every(1, bt.ForEach(lambda: [{"item": "x"}], bt.Act(r.drive))),
    "switching": swinging,
    "switch in a turn": lambda r: shielded(r.simplex(bt.Act(r.brake), fallback=bt.Act(r.tell))),
}


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_the_stored_state_of_a_standing_tree_does_not_grow(r, loop):
    def size_after_turns():
        for _ in range(20):
            r.sample().send(Verified(item="")).set(level=10).set(level=0).advance(1)
        rows = r.stored()
        return len(rows), sum(map(len, rows.values()))

    r.standing(loop(r)).script(r.brake, then=NO)
    (rows, size), (later_rows, later_size) = size_after_turns(), size_after_turns()
    assert r.statuses[0] not in ("failed", "succeeded")
    assert later_rows == rows
    # Counters gain digits.
    assert later_size - size < 40
