"""Law 9: fixed arguments, derived keys, and finished nodes that stay finished."""

import pytest
from py_trees import composites, decorators

import bt_exec as bt
from tests.calls.rig import HOUR, Rig, Set, Sim, on_alarm, steps, until_calm


def key_of(*, unit="rig", node="pay", amount=10, runs_before=0, **attributes):
    rig = Rig()
    rig.unit.name = unit
    sim = rig.simulate(steps(bt.Act(rig.pay, name=node)))
    for _ in range(runs_before):
        sim.go()
    sim.go(amount, **{"id": "e1", "source": "shop"} | attributes)
    return sim.keys[-1]


def test_law_9_a_signal_gives_the_same_key_in_any_store():
    assert key_of() == key_of(runs_before=3) == key_of(amount=99)


@pytest.mark.parametrize("part", ["unit", "node", "id", "source"])
def test_law_9_the_key_depends_on(part):
    assert key_of(**{part: "other"}) != key_of()


def test_law_9_source_and_id_do_not_run_together_in_the_key():
    assert key_of(source="ab", id="c") != key_of(source="a", id="bc")


def test_law_9_two_trees_on_one_signal_have_their_own_keys():
    rig = Rig()
    rig.define(bt.Act(rig.pay), name="other")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.go()
    assert len(set(sim.keys)) == 2


def test_law_9_arguments_are_fixed_when_the_node_is_first_reached():
    rig = Rig()
    paying = bt.Act(rig.pay, lambda world: {"amount": world.used})
    sim = rig.simulate(on_alarm(until_calm(), paying))
    sim.script(rig.pay, bt.Busy, bt.Unknown)
    sim.set(used=600)
    sim.go()
    sim.set(used=900)
    sim.restart(after=HOUR)
    sim.advance(HOUR)
    assert [attempt.arguments.amount for attempt in sim.attempts] == [600] * 3
    assert len(set(sim.keys)) == 1


def test_law_9_a_call_that_was_withdrawn_unsent_comes_back_with_its_arguments_and_key():
    rig = Rig()
    alarm = decorators.SuccessIsRunning("alarm", bt.Condition(lambda world: world.alarm))
    sim = rig.simulate(bt.Fallback(alarm, bt.Act(rig.pay, lambda world: {"amount": world.used})))
    sim.set(used=600, leaked=True)
    sim.go()
    sim.set(alarm=True)
    [key] = sim.entries("call.withdrawn", "key")
    sim.set(used=900, alarm=False, leaked=False)
    assert [(attempt.key, attempt.arguments.amount) for attempt in sim.attempts] == [(key, 600)]


@pytest.mark.parametrize("outcome", [..., bt.Refused], ids=["done", "refused"])
def test_law_9_ticking_a_finished_node_gives_its_recorded_result(outcome):
    rig = Rig(resend="never")
    paying = bt.Fallback(bt.Act(rig.pay), bt.Act(rig.escalate))
    watch = bt.WaitUntil(lambda world: world.used == 3)
    sim = rig.simulate(composites.Sequence("again", memory=False, children=[paying, watch]))
    sim.script(rig.pay, outcome)
    sim.go()
    for used in (1, 2, 3):
        sim.restart()
        sim.set(used=used)
    assert sim.status == "succeeded"
    assert sim.sent == (["pay"] if outcome is ... else ["pay", "escalate"])


def test_law_9_each_turn_of_nested_loops_has_its_own_key():
    rig = Rig()
    sim = rig.simulate(bt.Repeat(2, bt.ForEach(lambda: [1, 1, 1], bt.Act(rig.pay, {}))))
    sim.go()
    assert len(set(sim.keys)) == len(sim.effects) == 6


def test_law_9_a_finished_loop_remembers_its_result():
    rig = Rig()
    children = [bt.Repeat(2, bt.Act(rig.pay)), bt.WaitUntil(lambda world: world.used == 2)]
    sim = rig.simulate(composites.Sequence("again", memory=False, children=children))
    sim.go()
    sim.set(used=1)
    sim.set(used=2)
    assert (sim.status, sim.sent) == ("succeeded", ["pay", "pay"])


def test_law_9_a_preempted_loop_goes_on_at_its_turn():
    rig = Rig()
    alarm = bt.Condition(lambda world: world.alarm)
    loop = bt.Repeat(3, steps(rig.pay, bt.Wait(5)))
    sim = rig.simulate(bt.Fallback(decorators.SuccessIsRunning("alarm", alarm), loop))
    sim.go()
    sim.advance(6)
    sim.set(alarm=True)
    sim.set(alarm=False)
    sim.advance(HOUR)
    assert (sim.status, sim.timeline) == ("succeeded", [("pay", 0), ("pay", 5), ("pay", 10)])


def test_law_9_until_does_not_end_a_loop_in_the_middle_of_a_preempted_turn():
    rig = Rig()
    alarm = bt.Condition(lambda world: world.alarm)
    turn = steps(rig.reserve, bt.Wait(5), rig.pay)
    loop = bt.Repeat(None, turn, until=lambda world: world.closed)
    sim = rig.simulate(bt.Fallback(decorators.SuccessIsRunning("alarm", alarm), loop))
    sim.go()
    sim.set(alarm=True, closed=True)
    sim.set(alarm=False)
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "pay"])


def test_law_9_each_onset_of_a_reflex_is_a_new_call():
    rig = Rig()
    rig.unit.reflex("brake", when=lambda world: world.alarm, do=bt.Act(rig.work))
    sim = Sim(rig.unit)
    for alarm in (True, True, False, True):
        sim.set(alarm=alarm)
        sim.restart()
    assert len(set(sim.keys)) == len(sim.keys) == 2


def test_law_9_a_responses_key_comes_from_the_signal_that_set_it_off():
    def key(**attributes):
        rig = Rig()
        rig.unit.reflex("brake", when=lambda world: world.alarm, do=bt.Act(rig.work))
        sim = Sim(rig.unit)
        sim.send(Set(values={"alarm": True}), **{"id": "e1", "source": "shop"} | attributes)
        return sim.keys[0]

    assert key() == key()
    assert len({key(), key(id="other"), key(source="other")}) == 3


@pytest.mark.parametrize(
    ("stock", "replacement"),
    [
        (lambda child: decorators.Repeat("stock", child, 2), "bt.Repeat"),
        (lambda child: decorators.Retry("stock", child, 2), "bt.Retry"),
        (lambda child: decorators.ForEach("stock", child, "items", "item"), "bt.ForEach"),
        (lambda child: decorators.Timeout("stock", child, 2), "bt.Deadline"),
    ],
)
def test_law_9_a_stock_loop_above_a_call_names_its_replacement(stock, replacement):
    rig = Rig()
    with pytest.raises(bt.DefinitionError, match=f"job/steps/pay: .*Use {replacement}"):
        rig.simulate(stock(steps(rig.pay)))
