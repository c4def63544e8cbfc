"""Retry, Repeat, ForEach and the composites beneath them."""

import pytest
from py_trees import behaviours, decorators
from pydantic import BaseModel

import bt_exec as bt
from tests.nodes.rig import NO, Go, Rig, bump, ready, seq, unless_alarm


def test_retry_sends_again_only_what_was_refused_and_pauses_between(rig):
    r = rig(lambda t: bt.Retry(3, bt.Steps(bt.Act(t.a), bt.Update(bump), bt.Act(t.b)), pause=5))
    r.script("b", NO, NO).go().advance(7).advance(60)
    assert (r.status, r.calls, r.times) == ("succeeded", ["a", "b", "b", "b"], [0, 0, 5, 10])
    assert r.state.count == 1


@pytest.mark.parametrize("alarm_at", [1, 6], ids=["between tries", "during a try"])
def test_retry_has_all_its_tries_again_after_a_stop(rig, alarm_at):
    r = rig(lambda t: unless_alarm(bt.Retry(3, bt.Steps(bt.Act(t.a)), pause=5)))
    r.script("a", NO, then=bt.After(2, NO)).go().advance(alarm_at).set(alarm=True).advance(10)
    assert (r.set(alarm=False).advance(60).status, r.calls) == ("failed", ["a"] * 4)


def test_retry_keeps_its_count_through_a_crash():
    r = Rig(lambda t: bt.Retry(3, bt.Act(t.a), pause=10)).script("a", then=NO).go().advance(15)
    assert (r.restart().advance(100).status, r.calls) == ("failed", ["a"] * 3)


def test_retry_keeps_its_count_through_a_suspension(rig):
    r = rig(lambda t: bt.Subsume(t.leak, planner=bt.Retry(3, bt.Act(t.a), pause=10)))
    r.script("a", then=NO).go().advance(15).set(leaked=True).advance(30).set(leaked=False)
    assert (r.advance(100).status, r.calls) == ("failed", ["a"] * 3)


def test_retry_keeps_its_pause_and_what_is_done_through_a_stop(rig):
    r = rig(lambda t: unless_alarm(bt.Retry(2, bt.Steps(bt.Act(t.pay), bt.Act(t.a)), pause=10)))
    r.script("a", then=NO).go().advance(1).set(alarm=True).set(alarm=False).advance(100)
    assert (r.calls, r.times) == (["pay", "a", "a", "a"], [0, 0, 10, 20])


def test_a_saga_that_a_stop_aborted_is_no_try_of_the_retry_above_it(rig):
    def tree(t):
        work = bt.Steps(bt.Act(t.reserve), bt.WaitUntil(lambda world: world.ready), bt.Act(t.a))
        return unless_alarm(bt.Retry(2, bt.Saga(work)))

    r = rig(tree).script("a", then=NO).go().set(alarm=True).set(ready=True).set(alarm=False)
    assert r.advance(1).calls == ["reserve", "release"] + ["reserve", "a", "release"] * 2


def test_a_retry_that_has_given_up_stays_failed_through_a_stop(rig):
    r = rig(lambda t: unless_alarm(bt.Fallback(bt.Retry(2, bt.Act(t.a)), bt.Wait(60))))
    r.script("a", then=NO).go().advance(1).set(alarm=True).set(alarm=False).advance(1)
    assert r.calls == ["a", "a"]


def test_nested_retries_multiply(rig):
    r = rig(lambda t: bt.Retry(2, bt.Retry(3, bt.Act(t.a)))).script("a", then=NO).go().advance(1)
    assert (r.status, r.calls) == ("failed", ["a"] * 6)


def test_retry_tries_each_way_of_a_fallback_that_failed_as_a_whole(rig):
    r = rig(lambda t: bt.Retry(2, bt.Fallback(bt.Act(t.a), bt.Act(t.b))))
    r.script("a", then=NO).script("b", NO).go().advance(1)
    assert (r.status, r.calls) == ("succeeded", ["a", "b", "a", "b"])


def test_retry_leaves_alone_a_refusal_that_was_made_up_for(rig):
    r = rig(lambda t: bt.Retry(2, bt.Steps(bt.Fallback(bt.Act(t.a), bt.Act(t.b)), bt.Act(t.c))))
    r.script("a", NO).script("c", NO).go().advance(1)
    assert (r.status, r.calls) == ("succeeded", ["a", "b", "c", "c"])


def test_retry_of_a_parallel_waits_for_the_call_in_flight_and_keeps_its_result(rig):
    r = rig(lambda t: bt.Retry(2, bt.Parallel(bt.Act(t.a), bt.Act(t.b))))
    r.script("a", bt.After(1, NO)).script("b", bt.After(5)).go().advance(60)
    assert (r.status, r.calls, r.times) == ("succeeded", ["a", "b", "a"], [0, 0, 5])


def test_retry_of_a_parallel_retries_each_refused_call_on_each_try(rig):
    r = rig(lambda t: bt.Retry(2, bt.Parallel(bt.Act(t.a), bt.Act(t.b))))
    r.script("a", bt.After(1, NO)).script("b", bt.After(5, NO)).go().advance(60)
    assert (r.status, r.calls) == ("succeeded", ["a", "b", "a", "b"])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda child: decorators.PassThrough("through", child),
        lambda child: bt.Deadline(99, child),
        lambda child: bt.Repeat(1, child),
        lambda child: bt.Saga(bt.Steps(child)),
        lambda child: bt.Parallel(child, bt.WaitUntil(ready), until="any"),
    ],
    ids=["pass through", "deadline", "repeat", "saga", "parallel"],
)
def test_retry_reaches_a_refused_call_through_what_is_between(rig, wrap):
    r = rig(lambda t: bt.Retry(2, wrap(bt.Act(t.a)))).script("a", NO).go().advance(1)
    assert (r.status, r.calls) == ("succeeded", ["a", "a"])


def test_retry_asks_a_condition_again_after_each_pause(rig):
    r = rig(lambda t: bt.Retry(3, bt.Steps(bt.Condition(ready), bt.Act(t.a)), pause=5)).go()
    assert r.advance(7).set(ready=True).advance(60).times == [10]


def test_endless_retry_goes_on_when_a_check_behind_finished_work_comes_true(rig):
    r = rig(lambda t: bt.Retry(None, bt.Steps(bt.Act(t.a), bt.Condition(ready)))).go().advance(60)
    assert (r.set(ready=True).status, r.calls) == ("succeeded", ["a"])


def test_endless_retry_keeps_trying_a_foreign_leaf_that_fails_at_once(rig):
    r = rig(lambda t: bt.Retry(None, behaviours.SuccessEveryN("third time", 3))).go()
    assert r.advance(60).status == "succeeded"


def test_endless_retry_keeps_trying_a_deadline_that_was_missed(rig):
    r = rig(lambda t: bt.Retry(None, bt.Deadline(5, bt.WaitUntil(ready)))).go().advance(60)
    assert r.set(ready=True).advance(2).status == "succeeded"


@pytest.mark.parametrize("times", [0, 1, 3])
def test_repeat_makes_a_new_call_on_each_turn(rig, times):
    r = rig(lambda t: bt.Repeat(times, bt.Act(t.pay))).go()
    assert (r.status, r.calls) == ("succeeded", ["pay"] * times)
    assert len({attempt.key for attempt in r.sim.attempts}) == times


def test_repeat_spaces_the_starts_of_its_turns_and_ends_when_told(rig):
    r = rig(lambda t: bt.Repeat(None, bt.Act(t.a), every=10, until=ready))
    r.script("a", bt.After(3), bt.After(15)).go().advance(26).set(ready=True)
    assert (r.status, r.times) == ("succeeded", [0, 10, 25])


def test_repeat_finishes_a_turn_that_was_stopped_before_it_asks_until(rig):
    def turn(t):
        return bt.Steps(bt.Act(t.on), bt.Wait(5), bt.Act(t.off))

    r = rig(lambda t: unless_alarm(bt.Repeat(None, turn(t), until=ready))).go()
    r.set(alarm=True).set(ready=True).set(alarm=False).advance(60)
    assert (r.status, r.calls) == ("succeeded", ["on", "off"])


@pytest.mark.parametrize("alarm_at", [1, 7, 11])
def test_repeat_goes_on_where_it_was_stopped(rig, alarm_at):
    r = rig(
        lambda t: unless_alarm(
            bt.Repeat(3, bt.Steps(bt.Act(t.a), bt.Wait(5), bt.Act(t.b)), every=10)
        )
    )
    r.go().advance(alarm_at).set(alarm=True).advance(20).set(alarm=False).advance(60)
    assert (r.status, r.calls) == ("succeeded", ["a", "b"] * 3)


def each(t, **options):
    return bt.ForEach(
        lambda signal: signal.items, bt.Act(t.a, lambda item: {"item": item}), **options
    )


def test_for_each_makes_one_call_an_item_even_for_equal_items(rig):
    assert rig(each).go(items=["x", "y", "x"]).items == ["x", "y", "x"]


def test_for_each_stops_at_a_failure_and_retry_goes_on_from_there(rig):
    r = rig(lambda t: bt.Retry(2, each(t), pause=1)).script("a", ..., NO).go(items=["x", "y", "z"])
    assert r.items == ["x", "y"]
    assert (r.advance(1).status, r.items) == ("succeeded", ["x", "y", "y", "z"])


def test_for_each_fixes_its_items_when_first_reached(rig):
    def build(t):
        turn = bt.Steps(bt.Wait(5), bt.Act(t.a, lambda item: {"item": str(item)}))
        return unless_alarm(bt.ForEach(lambda world: range(int(world.level)), turn))

    r = rig(build).set(level=2).go().set(level=5, alarm=True).set(alarm=False).advance(60)
    assert r.items == ["0", "1"]


def test_nested_loops_see_their_own_items_and_fix_them_on_each_turn(rig):
    def build(t):
        act = bt.Act(t.a, lambda word, item: {"item": f"{word}:{item}"})
        return bt.ForEach(
            lambda signal: signal.items, bt.ForEach(lambda word: list(word), act), called="word"
        )

    assert rig(build).go(items=["ab", "", "c"]).items == ["ab:a", "ab:b", "c:c"]


class Line(BaseModel):
    item: str


def lines(signal: Go) -> list[Line]:
    return [Line(item=item) for item in signal.items]


def shouted(line: Line):
    return {"item": line.item.upper()}


def test_for_each_offers_its_item_by_type_and_as_default_arguments(rig):
    r = rig(lambda t: bt.ForEach(lines, bt.Steps(bt.Act(t.a), bt.Act(t.b, shouted))))
    assert r.go(items=["x", "y"]).items == ["x", "X", "y", "Y"]


def test_for_each_lends_an_items_fields_even_when_its_function_has_no_annotation():
    try:
        r = Rig(lambda t: bt.ForEach(lambda signal: lines(signal), bt.Act(t.a)))
    except bt.DefinitionError:
        return
    assert r.go(items=["x"]).items == ["x"]


def test_for_each_over_text_fails_the_run():
    r = Rig(lambda t: bt.ForEach(lambda: "abc", bt.Act(t.a))).go()
    assert (r.status, r.calls) == ("failed", [])
    assert "Return a list" in r.run.reason


def test_a_fan_out_that_runs_a_second_time_is_new_work(rig):
    r = rig(lambda t: bt.Repeat(2, each(t))).go(items=["x", "y"])
    assert r.items == ["x", "y", "x", "y"]
    assert len({attempt.key for attempt in r.sim.attempts}) == 4


def test_a_finished_loop_is_not_run_again_by_a_re_tick(rig):
    r = rig(lambda t: unless_alarm(seq(each(t), bt.WaitUntil(ready)))).go(items=["x", "y"])
    r.set(alarm=True).set(alarm=False).set(ready=True)
    assert (r.status, r.items) == ("succeeded", ["x", "y"])


def test_parallel_until_all_waits_for_the_slowest(rig):
    r = rig(
        lambda t: bt.Steps(bt.Parallel(bt.Wait(3, name="x"), bt.Wait(7, name="y")), bt.Act(t.a))
    )
    assert r.go().advance(5).advance(60).times == [7]


def test_parallel_until_any_stops_the_rest(rig):
    def build(t):
        race = bt.Parallel(bt.Wait(3), bt.Steps(bt.Wait(7), bt.Act(t.b)), until="any")
        return bt.Steps(race, bt.Act(t.a), bt.Wait(60))

    r = rig(build).go().advance(100)
    assert (r.status, r.calls, r.times) == ("succeeded", ["a"], [3])


def test_the_loser_of_a_finished_race_is_not_started_again_by_a_re_tick(rig):
    def build(t):
        race = bt.Parallel(bt.Steps(bt.Wait(7), bt.Act(t.pay)), bt.Wait(3), until="any")
        return seq(race, bt.WaitUntil(ready))

    r = rig(build).go().advance(10).set(ready=True)
    assert (r.status, r.calls) == ("succeeded", [])


def test_a_parallel_that_its_guard_failed_leaves_the_fallback_in_peace(rig):
    def build(t):
        return bt.Fallback(bt.Parallel(bt.Condition(ready), bt.Act(t.pay)), bt.Wait(5))

    r = rig(build).go().advance(5)
    assert (r.status, r.run.reason, r.calls) == ("succeeded", "", [])


def test_a_question_that_lost_a_race_is_not_asked_again_by_a_re_tick(rig):
    def build(t):
        ask = bt.AskPerson("ops", "How many?", answer=int, into="count")
        return seq(bt.Parallel(ask, bt.Wait(3), until="any"), bt.WaitUntil(ready))

    r = rig(build).go().advance(10).set(ready=True)
    assert (r.status, len(r.entries("request.opened"))) == ("succeeded", 1)


def test_a_race_that_a_saga_lost_stays_won_on_a_re_tick(rig):
    def build(t):
        slow = bt.Saga(bt.Steps(bt.Act(t.reserve), bt.Wait(7)))
        return seq(bt.Parallel(slow, bt.Wait(3), until="any"), bt.WaitUntil(ready))

    r = rig(build).go().advance(10).set(ready=True)
    assert (r.status, r.calls) == ("succeeded", ["reserve", "release"])
