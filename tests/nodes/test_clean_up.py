"""Saga and Finally."""

import pytest

import bt_exec as bt
from tests.nodes.rig import NO, Rig, alarm, bump, ready, sel, seq, unless_alarm


def trip(t, *rest):
    return bt.Saga(bt.Steps(bt.Act(t.reserve), bt.Act(t.book), *rest))


def test_a_saga_that_succeeds_undoes_nothing(rig):
    r = rig(trip).go()
    assert (r.status, r.calls) == ("succeeded", ["reserve", "book"])


def test_a_saga_undoes_newest_first_one_at_a_time_and_keeps_the_reason(rig):
    r = rig(lambda t: trip(t, bt.Condition(ready))).script("unbook", bt.After(5)).go().advance(60)
    assert (r.calls, r.times) == (["reserve", "book", "unbook", "release"], [0, 0, 0, 5])
    assert (r.status, r.run.reason) == ("failed", "ready does not hold")


def test_a_saga_undoes_nothing_before_an_irreversible_call(rig):
    def build(t):
        return bt.Saga(
            bt.Steps(bt.Act(t.reserve), bt.Act(t.pay), bt.Act(t.book), bt.Condition(ready))
        )

    assert rig(build).go().calls == ["reserve", "pay", "book", "unbook"]


def test_a_failed_undo_escalates_and_the_rest_are_still_undone(rig):
    r = rig(lambda t: trip(t, bt.Condition(ready))).script("unbook", NO).go()
    assert (r.status, r.calls[2:]) == ("failed", ["unbook", "release"])
    assert len(r.entries("run.escalated")) == 1


def test_an_outer_saga_undoes_an_inner_one_that_had_succeeded(rig):
    r = rig(lambda t: bt.Saga(bt.Steps(trip(t), bt.Condition(ready)))).go()
    assert r.calls == ["reserve", "book", "unbook", "release"]


def test_a_stopped_saga_unwinds_before_its_successor_starts(rig):
    r = rig(lambda t: sel(seq(bt.Condition(alarm), bt.Act(t.a)), trip(t, bt.WaitUntil(ready))))
    r.script("unbook", bt.After(5)).go().set(alarm=True).advance(60)
    assert (r.status, r.calls[2:], r.times[2:]) == (
        "succeeded",
        ["unbook", "release", "a"],
        [0, 5, 5],
    )


def test_an_immediate_successor_does_not_wait_for_the_unwinding(rig):
    def build(t):
        return sel(seq(bt.Condition(alarm), bt.Act(t.brake, immediate=True)), trip(t, bt.Wait(9)))

    r = rig(build).script("unbook", bt.After(5)).go().set(alarm=True).advance(60)
    assert dict(zip(r.calls, r.times, strict=True))["brake"] == 0


@pytest.mark.parametrize("alarm_lasts", [1, 10])
def test_a_stopped_saga_that_is_ticked_again_fails_and_undoes_once(rig, alarm_lasts):
    r = rig(lambda t: unless_alarm(trip(t, bt.WaitUntil(ready)))).script("unbook", bt.After(5))
    r.go().set(alarm=True).advance(alarm_lasts).set(alarm=False, ready=True).advance(60)
    assert (r.status, r.calls) == ("failed", ["reserve", "book", "unbook", "release"])


def test_retry_of_a_saga_makes_again_what_was_undone(rig):
    r = rig(lambda t: bt.Retry(2, trip(t, bt.Act(t.pay)))).script("pay", NO).go().advance(1)
    assert r.calls == ["reserve", "book", "pay", "unbook", "release", "reserve", "book", "pay"]
    assert r.status == "succeeded"


def test_retry_of_a_saga_that_an_alarm_aborted_starts_it_again(rig):
    r = rig(lambda t: unless_alarm(bt.Retry(2, trip(t, bt.WaitUntil(ready), bt.Act(t.pay))))).go()
    r.set(alarm=True).set(alarm=False, ready=True).advance(1)
    assert r.calls == ["reserve", "book", "unbook", "release", "reserve", "book", "pay"]


def each(tool):
    return bt.ForEach(lambda signal: signal.items, bt.Act(tool, lambda item: {"item": item}))


def story(r):
    return [f"{tool} {item}" for tool, item in zip(r.calls, r.items, strict=True)]


def test_a_saga_undoes_every_turn_of_a_loop_and_a_retry_makes_each_again(rig):
    r = rig(lambda t: bt.Retry(2, bt.Saga(each(t.book)))).script("book", ..., ..., NO)
    r.go(items=["x", "y", "z"]).advance(1)
    booked = ["book x", "book y", "book z"]
    assert (r.status, story(r)) == ("succeeded", [*booked, "unbook y", "unbook x", *booked])


def test_a_saga_in_a_loop_undoes_only_its_own_turn(rig):
    def build(t):
        turn = bt.Steps(
            bt.Act(t.book, lambda item: {"item": item}), bt.Condition(lambda item: item == "x")
        )
        return bt.ForEach(lambda signal: signal.items, bt.Saga(turn))

    assert story(rig(build).go(items=["x", "y"])) == ["book x", "book y", "unbook y"]


def test_a_rewound_loop_does_not_count_its_finished_updates_twice(rig):
    def build(t):
        turn = bt.Steps(bt.Act(t.book), bt.Update(bump))
        return bt.Retry(2, bt.Saga(bt.Steps(bt.Repeat(2, turn), bt.Act(t.pay))))

    r = rig(build).script("pay", NO).go().advance(1)
    assert (r.status, r.state.count) == ("succeeded", 2)


def lit(t, *body):
    return bt.Finally(bt.Steps(bt.Act(t.on), *body), bt.Act(t.off))


@pytest.mark.parametrize(("outcome", "status"), [(..., "succeeded"), (NO, "failed")])
def test_finally_cleans_up_and_ends_as_its_body_did(rig, outcome, status):
    r = rig(lambda t: lit(t, bt.Act(t.drive))).script("drive", outcome).go()
    assert (r.status, r.calls) == (status, ["on", "drive", "off"])


def test_a_clean_up_that_fails_is_escalated_and_fails_the_run(rig):
    r = rig(lambda t: bt.Fallback(lit(t), bt.Wait(0))).script("off", NO).go()
    assert (r.status, len(r.entries("run.escalated"))) == ("failed", 1)


@pytest.mark.parametrize("cancelled_at", [1, 6], ids=["in the body", "in the clean-up"])
def test_a_cancel_lets_the_clean_up_run_once_to_its_end(rig, cancelled_at):
    def build(t):
        return bt.Finally(bt.Wait(5), bt.Steps(bt.Act(t.brake), bt.Wait(5), bt.Act(t.off)))

    r = rig(build).go().advance(cancelled_at).cancel().advance(60)
    assert (r.status, r.calls) == ("cancelled", ["brake", "off"])


def test_nested_clean_ups_run_from_the_inside_out(rig):
    r = rig(lambda t: bt.Finally(lit(t, bt.WaitUntil(ready)), bt.Act(t.c)))
    r.script("off", bt.After(5)).go().cancel().advance(60)
    assert (r.calls, r.times) == (["on", "off", "c"], [0, 0, 5])


def test_finally_that_was_never_reached_cleans_nothing(rig):
    assert rig(lambda t: bt.Steps(bt.Wait(5), lit(t))).go().cancel().calls == []


def test_finally_cleans_up_on_each_turn_of_a_loop(rig):
    assert rig(lambda t: bt.Repeat(2, lit(t))).go().calls == ["on", "off"] * 2


def test_finally_cleans_up_after_the_last_try_of_a_retry(rig):
    r = rig(lambda t: bt.Retry(2, bt.Finally(bt.Act(t.drive), bt.Act(t.off)))).script("drive", NO)
    assert r.go().advance(1).calls == ["drive", "off", "drive", "off"]


def test_a_clean_up_that_raises_while_unwinding_is_escalated():
    r = Rig(lambda t: bt.Finally(bt.Wait(5), bt.Condition(lambda: 1 / 0))).go().cancel()
    assert (r.status, len(r.entries("run.escalated"))) == ("failed", 1)


def test_law_9_a_retry_does_not_repeat_an_irreversible_clean_up(rig):
    r = rig(lambda t: bt.Retry(2, bt.Finally(bt.Act(t.drive), bt.Act(t.pay)))).script("drive", NO)
    assert r.go().advance(1).calls == ["drive", "pay", "drive"]
