"""In "a condition, or else act", the action runs again when the condition turns (law 9)."""

from functools import partial

import pytest
from py_trees.behaviours import Running
from py_trees.composites import Selector, Sequence
from py_trees.decorators import PassThrough, SuccessIsFailure

import bt_exec as bt
from tests.assurance.rig import FOR_EVER, NO, Case, Rig, alarm, ready


@pytest.fixture
def r():
    rig = Rig()
    yield rig
    rig.check_replay()


def reactive(r, *children, then=None):
    stay = then or bt.Wait(FOR_EVER, name="stay")
    return r.tree(Sequence("keep", False, [bt.Fallback(*children), stay]))


def ensure(r, *steps, **options):
    action = bt.Steps(*steps) if len(steps) > 1 else steps[0]
    return reactive(r, bt.Condition(ready), action, **options)


def lapse(r, times=1):
    for _ in range(times):
        r.set(ready=True).set(ready=False)
    return r


def test_law_9_the_action_runs_again_with_a_new_key_at_each_lapse(r):
    lapse(ensure(r, bt.Act(r.steer)).go(), 2)
    assert len({attempt.key for attempt in r.sim.attempts}) == len(r.calls) == 3


def test_it_does_not_while_the_condition_has_never_held(r):
    ensure(r, bt.Act(r.steer)).go().set(level=1).restart().set(ready=False).advance(60)
    assert r.calls == ["steer"]


@pytest.mark.parametrize("memory", [False, True])
def test_a_stock_selector_reacts_too_across_restarts(r, memory):
    either = Selector("ensure", memory, [bt.Condition(ready), bt.Act(r.steer)])
    r.tree(Sequence("keep", False, [either, bt.Wait(FOR_EVER)]))
    r.go().restart().set(ready=True).restart().set(ready=False)
    assert r.calls == ["steer", "steer"]


def test_what_follows_waits_for_the_whole_action_again(r):
    after = bt.Steps(bt.Wait(5, name="approach"), bt.Act(r.drive))
    ensure(r, bt.Act(r.steer), bt.WaitUntil(ready), then=after).go().set(ready=True).advance(2)
    assert r.set(ready=False).advance(60).calls == ["steer", "steer"]
    assert r.set(ready=True).calls == ["steer", "steer", "drive"]


def test_a_lapse_while_the_call_is_in_flight_is_not_lost(r):
    lapse(ensure(r, bt.Act(r.steer)).script(r.steer, bt.After(3)).go()).advance(9)
    assert r.timeline == [(0, "steer"), (3, "steer")]


def test_a_refused_action_is_tried_again_only_after_a_lapse(r):
    reactive(r, bt.Condition(ready), bt.Act(r.steer), bt.Wait(FOR_EVER)).script(r.steer, NO).go()
    assert r.set(ready=False).advance(9).calls == ["steer"]
    assert lapse(r).calls == ["steer", "steer"]


@pytest.mark.parametrize("name", ["pay", "reserve", "drive", "burn"])
def test_law_9_any_other_call_is_never_repeated(r, name):
    fuel = r.unit.budget("fuel", limit=9, per=60)
    r.tool("burn", effect="reversible", resend="idempotent", spends={fuel: 1})
    assert lapse(ensure(r, bt.Act(r.unit.tools[name])).go(), 2).calls == [name]


@pytest.mark.parametrize("name", ["pay", "reserve", "drive"])
def test_again_says_the_same_of_any_tool(r, name):
    assert lapse(ensure(r, bt.Act(r.unit.tools[name], again=True)).go(), 2).calls == [name] * 3


def test_a_saga_undoes_each_call_that_was_made_again(r):
    either = bt.Fallback(bt.Condition(ready), bt.Act(r.reserve, again=True))
    r.tree(bt.Saga(Sequence("keep", False, [either, bt.Wait(FOR_EVER)])))
    lapse(r.go()).sim.cancel("r1", by="olga")
    assert r.calls == ["reserve", "reserve", "release", "release"]


def test_a_diagram_shows_again(r):
    assert "again when" in bt.draw(ensure(r, bt.Act(r.pay, again=True)).unit).mermaid()


def test_again_where_nothing_could_repeat_it_is_a_definition_error(r):
    with pytest.raises(bt.DefinitionError, match="again=True would do nothing here"):
        r.tree(bt.Steps(bt.Condition(ready), bt.Act(r.pay, again=True))).start()


def test_beside_a_payment_only_the_harmless_steps_and_their_waits_run_again(r):
    steps = bt.Act(r.look), bt.Act(r.pay), bt.Act(r.steer), bt.Wait(2), bt.Act(r.halt)
    lapse(ensure(r, bt.Deadline(5, bt.Steps(*steps))).go().advance(10)).advance(10)
    assert r.timeline[3:] == [(2, "halt"), (10, "steer"), (12, "halt")]


def test_a_loop_that_pays_is_left_alone(r):
    lapse(ensure(r, bt.Repeat(2, bt.Steps(bt.Act(r.pay), bt.Act(r.steer)))).go())
    assert r.calls == ["pay", "steer"] * 2


def test_a_harmless_loop_takes_all_its_turns_again_with_new_keys(r):
    lapse(ensure(r, bt.Repeat(2, bt.Act(r.steer))).go())
    assert len({attempt.key for attempt in r.sim.attempts}) == len(r.calls) == 4


def test_a_guarded_action_and_the_one_that_it_overrides_take_turns(r):
    reactive(r, bt.Steps(bt.Condition(alarm), bt.Act(r.halt)), bt.Act(r.steer)).go()
    r.set(alarm=True).set(alarm=False).set(alarm=True).set(alarm=False)
    assert r.calls == ["steer", "halt", "steer", "halt", "steer"]


def test_so_do_they_while_the_guarded_one_is_still_running(r):
    going = Sequence("go", False, [bt.Condition(ready), bt.Act(r.steer), bt.Wait(FOR_EVER)])
    assert lapse(reactive(r, going, bt.Act(r.halt)).go(), 2).calls == ["halt", "steer"] * 2 + [
        "halt"
    ]


def test_a_stop_is_sent_again_if_the_command_that_it_overrode_lands_after_it(r):
    reactive(r, bt.Steps(bt.Condition(alarm), bt.Act(r.halt)), bt.Act(r.steer))
    [slow] = r.start(manual=[r.steer]).go().sim.in_flight()
    r.set(alarm=True).sim.end(slow)
    assert r.calls == ["halt", "steer", "halt"]


@pytest.mark.parametrize("outcome", [OSError(), bt.After(60)])
def test_law_10_a_command_is_not_resent_after_the_stop_that_overrode_it(r, outcome):
    reactive(r, bt.Steps(bt.Condition(alarm), bt.Act(r.halt)), bt.Act(r.steer))
    r.script(r.steer, outcome).go().set(alarm=True).restart().advance(600)
    assert (r.calls, r.statuses) == (["steer", "halt"], ["waiting"])
    assert r.set(alarm=False).calls == ["steer", "halt", "steer"]


@pytest.mark.parametrize(
    "wrap", [bt.Subtree, bt.Steps, bt.Parallel, partial(PassThrough, "through")]
)
def test_a_guard_is_found_beneath_a_node_that_keeps_no_failure(r, wrap):
    stopping = Sequence("stop", False, [bt.Condition(ready), bt.Act(r.halt), bt.Wait(FOR_EVER)])
    lapse(reactive(r, wrap(stopping), bt.Act(r.steer)).go(), 2)
    assert r.calls == ["steer", "halt"] * 2 + ["steer"]


def test_a_stop_that_has_a_backup_is_made_each_time(r):
    stopping = bt.Steps(bt.Condition(ready), bt.Fallback(bt.Act(r.halt), bt.Act(r.pay)))
    lapse(reactive(r, stopping, bt.Act(r.steer)).go(), 2)
    assert r.calls == ["steer", "halt"] * 2 + ["steer"]


def test_a_loop_that_fails_at_a_later_turns_guard_is_not_taken_for_ever(r):
    turn = bt.Steps(bt.Condition(lambda item: item < 2), bt.Act(r.steer, {}))
    reactive(r, bt.Steps(bt.ForEach(lambda: [1, 2], turn)), bt.Wait(FOR_EVER))
    assert r.go().restart().advance(9).calls == ["steer"]


def pause():
    return Sequence("pause", False, [bt.Condition(ready), bt.Wait(FOR_EVER)])


def test_an_alternative_that_only_waits_is_a_pause(r):
    work = bt.Steps(bt.Act(r.steer), bt.Wait(5), bt.Act(r.halt))
    assert lapse(reactive(r, pause(), work).go()).advance(9).calls == ["steer", "halt"]


def test_but_what_the_pause_has_aborted_begins_anew(r):
    work = bt.Finally(bt.Steps(bt.Act(r.steer), bt.Wait(5)), bt.Act(r.halt))
    assert lapse(reactive(r, pause(), work).go()).advance(9).calls == ["steer", "halt"] * 2


def test_a_payments_bookkeeping_is_not_done_again(r):
    def note(state):
        state.item += "+"

    steps = bt.Steps(bt.Act(r.pay), bt.Act(r.steer), bt.Update(note))
    either = bt.Fallback(bt.Condition(ready), steps)
    lapse(r.tree(Sequence("keep", False, [either, bt.Wait(FOR_EVER)]), state=Case).go("a"), 2)
    assert (r.calls, r.sim.state("r1").item) == (["pay", "steer", "steer", "steer"], "a+")


def test_an_action_whose_check_fails_afterwards_is_not_made_for_ever(r):
    checked = bt.Steps(bt.Condition(lambda: True), bt.Act(r.steer), bt.Condition(ready))
    reactive(r, checked, bt.Wait(FOR_EVER)).go().set(ready=False).restart().advance(60)
    assert r.calls == ["steer"]


def test_a_clean_up_does_not_react(r):
    either = bt.Fallback(bt.Condition(ready), bt.Act(r.steer))
    r.tree(bt.Finally(bt.Act(r.look), Sequence("keep", False, [either, bt.Wait(FOR_EVER)])))
    assert lapse(r.go()).calls == ["look", "steer"]


def test_law_20_lapses_do_not_grow_the_state(r):
    few = len(lapse(ensure(r, bt.Repeat(2, bt.Act(r.steer)), bt.Act(r.halt)).go(), 2).stored())
    assert len(lapse(r, 20).stored()) == few


def test_a_condition_in_steps_that_have_finished_is_still_watched(r):
    steps = bt.Steps(bt.Fallback(bt.Condition(ready), bt.Act(r.steer)), bt.Act(r.look))
    r.tree(Sequence("keep", False, [steps, bt.Wait(FOR_EVER)]))
    assert lapse(r.go()).calls == ["steer", "look", "steer"]


WRAPPERS = {
    "Retry": partial(bt.Retry, 3),
    "Deadline": partial(bt.Deadline, 30),
    "Saga": bt.Saga,
    "Parallel": lambda node: bt.Parallel(node, bt.Condition(lambda: True)),
    "Simplex": lambda node: bt.Simplex(advanced=node, fallback=bt.Wait(FOR_EVER)),
    "several": lambda node: bt.Retry(2, bt.Deadline(30, bt.Steps(node, bt.Wait(1)))),
}


def wrapped(r, wrap, *steps):
    either = bt.Fallback(bt.Condition(ready), *steps)
    return r.tree(Sequence("keep", False, [wrap(either), bt.Wait(FOR_EVER, name="stay")]))


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_law_9_it_reacts_through_a_node_that_only_wraps_it(r, wrap):
    wrapped(r, wrap, bt.Act(r.steer)).go().advance(60)
    for _ in range(2):
        r.set(ready=True).restart().set(ready=False).advance(60)
    assert (r.calls, r.statuses) == (["steer"] * 3, ["waiting"])
    assert (r.sim.due - r.sim.now).total_seconds() > FOR_EVER / 2


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_but_not_through_one_that_has_paid(r, wrap):
    wrapped(r, lambda node: wrap(bt.Steps(node, bt.Act(r.pay))), bt.Act(r.steer)).go().advance(60)
    assert lapse(r).advance(60).calls == ["steer", "pay"]


def test_each_reaction_has_the_whole_deadline(r):
    action = bt.Steps(bt.Act(r.steer), bt.WaitUntil(ready))
    wrapped(r, WRAPPERS["Deadline"], action).go().set(ready=True).advance(100).set(ready=False)
    assert r.advance(29).statuses == ["waiting"]
    assert r.advance(1).statuses == ["failed"]


def test_it_reacts_beside_other_work(r):
    r.tree(bt.Parallel(bt.Fallback(bt.Condition(ready), bt.Act(r.steer)), bt.Wait(FOR_EVER)))
    assert lapse(r.go()).calls == ["steer", "steer"]


@pytest.mark.parametrize("until", ["all", "any"])
def test_conditions_side_by_side_are_a_condition(r, until):
    both = bt.Parallel(bt.Condition(ready), bt.Subtree(bt.Condition(ready)), until=until)
    assert lapse(reactive(r, both, bt.Act(r.steer)).go(), 2).calls == ["steer"] * 3


def guarded(r, *steps):
    """Unless the way is clear, it stops and waits until it is."""
    is_clear = bt.Condition(lambda world: not world.alarm, name="clear")
    stopping = bt.Steps(bt.Act(r.halt), bt.WaitUntil(lambda world: not world.alarm))
    return r.tree(Sequence("keep", False, [bt.Fallback(is_clear, stopping, name="safe"), *steps]))


def block(r):
    return r.set(alarm=True).restart().set(alarm=False)


@pytest.mark.parametrize(
    "shape",
    [
        lambda go, arrive: [go, arrive],
        lambda go, arrive: [bt.Deadline(60, bt.Steps(go, arrive))],
        lambda go, arrive: [bt.Fallback(bt.Condition(ready), bt.Steps(go, arrive))],
        lambda go, arrive: [bt.Fallback(bt.Condition(ready), go), arrive],
        lambda go, arrive: [bt.Retry(3, bt.Deadline(9, go)), arrive],
        lambda go, arrive: [bt.Saga(go), bt.Steps(bt.Wait(0), arrive)],
        lambda go, arrive: [bt.Simplex(advanced=go, fallback=bt.Condition(ready)), arrive],
        lambda go, arrive: [bt.Parallel(go, arrive)],
        lambda go, arrive: [bt.Steps(go, bt.Condition(lambda: True)), arrive],
    ],
)
def test_law_9_a_command_that_a_reaction_has_overruled_is_sent_again(r, shape):
    block(block(guarded(r, *shape(bt.Act(r.steer), bt.WaitUntil(ready))).go()))
    assert r.calls == ["steer", "halt"] * 2 + ["steer"]
    assert r.set(ready=True).statuses == ["succeeded"]


def test_so_is_each_command_since_the_last_wait_and_no_read(r):
    lamp, horn = (r.tool(n, effect="reversible", resend="idempotent") for n in ("lamp", "horn"))
    steps = bt.Act(horn), bt.Wait(0), bt.Act(r.steer), bt.Act(r.look), bt.Act(lamp)
    block(guarded(r, *steps, bt.WaitUntil(ready)).go())
    assert r.calls == ["horn", "steer", "look", "lamp", "halt", "steer", "lamp"]


@pytest.mark.parametrize(
    "wait",
    [
        lambda r: bt.WaitUntil(ready),
        lambda r: Running("plain"),
        lambda r: bt.Repeat(None, bt.Act(r.look), every=500),
    ],
)
def test_the_wait_may_be_of_any_kind_and_further_out(r, wait):
    either = bt.Fallback(bt.Condition(lambda world: not world.alarm), bt.Act(r.halt))
    r.tree(Sequence("outer", False, [Sequence("in", False, [either, bt.Act(r.steer)]), wait(r)]))
    assert [tool for tool in block(r.go()).calls if tool != "look"] == ["steer", "halt", "steer"]


def test_a_turn_that_has_paid_gets_its_command_again(r):
    turn = bt.Steps(bt.Act(r.pay, {}), bt.Act(r.steer, {}), bt.WaitUntil(ready))
    block(guarded(r, bt.Every(60, turn)).go())
    assert r.calls == ["pay", "steer", "halt", "steer"]


def test_law_9_a_harmless_way_that_stands_keeps_a_costly_one_closed(r):
    either = bt.Fallback(bt.Steps(bt.Condition(ready), bt.Act(r.pay)), bt.Act(r.steer))
    block(guarded(r, bt.Steps(either, bt.Wait(FOR_EVER))).go().set(alarm=True).set(ready=True))
    assert r.calls == ["steer", "halt"]


def test_only_the_command_in_force_is_sent_again(r):
    leg = bt.Steps(bt.Act(r.steer, lambda item: {"item": item}), bt.Wait(5))
    block(guarded(r, bt.ForEach(lambda: ["a", "b", "c"], leg)).go().advance(7)).advance(60)
    assert r.items(r.steer) == ["a", "b", "b", "c"]


@pytest.mark.parametrize("name", ["pay", "reserve", "drive", "look"])
def test_law_9_no_other_call_is(r, name):
    block(guarded(r, bt.Act(r.unit.tools[name]), bt.WaitUntil(ready)).go())
    assert r.calls == [name, "halt"]


def test_nor_is_one_after_a_reaction_that_only_reads(r):
    either = bt.Fallback(bt.Condition(lambda world: not world.alarm), bt.Act(r.look, again=True))
    r.tree(Sequence("keep", False, [either, bt.Act(r.steer), bt.Wait(FOR_EVER)]))
    assert block(r.go()).calls == ["steer", "look"]


def test_the_stop_is_sent_again_if_that_command_lands_after_it(r):
    guarded(r, bt.Act(r.steer), bt.WaitUntil(ready))
    [slow] = r.start(manual=[r.steer]).go().sim.in_flight()
    r.set(alarm=True).sim.end(slow)
    assert r.calls == ["halt", "steer", "halt"]


def test_and_the_command_if_the_stop_lands_after_it(r):
    block(guarded(r, bt.Act(r.steer), bt.WaitUntil(ready)).go())
    r.script(r.halt, bt.After(3)).set(alarm=True).set(alarm=False).advance(9)
    assert r.timeline[3:] == [(0, "halt"), (0, "steer"), (3, "steer")]


def recovering(r, work, recovery):
    return r.tree(bt.Retry(3, bt.Fallback(work, SuccessIsFailure("mend", bt.Act(recovery)))))


def test_retry_goes_back_from_a_recovery_in_a_selector_with_memory_too(r):
    mend = SuccessIsFailure("mend", bt.Act(r.halt))
    r.tree(bt.Retry(2, Selector("either", True, [bt.Act(r.steer), mend]))).script(r.steer, NO)
    assert r.go().advance(1).calls == ["steer", "halt", "steer"]


def test_retry_tries_a_harmless_call_again_after_a_harmless_recovery(r):
    recovering(r, bt.Act(r.steer), r.halt).script(r.steer, NO, NO).go().advance(1)
    assert (r.calls, r.statuses) == (["steer", "halt"] * 2 + ["steer"], ["succeeded"])


@pytest.mark.parametrize(("work", "recovery"), [("pay", "halt"), ("steer", "drive")])
def test_law_9_any_other_way_that_has_had_an_effect_closes_the_first(r, work, recovery):
    recovering(r, bt.Act(r.unit.tools[work]), r.unit.tools[recovery])
    assert r.script(work, NO).go().advance(1).calls == [work, recovery]


def test_a_guarded_action_of_calls_side_by_side_is_made_each_time(r):
    both = bt.Parallel(bt.Act(r.halt), bt.Act(r.halt, name="horn"))
    reactive(r, bt.Steps(bt.Condition(ready), both), bt.Act(r.steer))
    assert lapse(r.go(), 2).calls == ["steer", "halt", "halt"] * 2 + ["steer"]


def test_law_9_a_guard_beside_running_work_is_asked_afresh(r):
    r.tree(bt.Parallel(bt.Condition(ready), bt.Steps(bt.Wait(5), bt.Act(r.pay))))
    r.set(ready=True).go().advance(2).restart().set(ready=False).advance(60)
    assert (r.calls, r.statuses) == ([], ["failed"])


def test_but_work_that_ends_by_turning_its_guard_has_succeeded(r):
    r.tree(bt.Parallel(bt.Condition(lambda world: not world.spent), bt.Act(r.spend)))
    assert r.go().statuses == ["succeeded"]
