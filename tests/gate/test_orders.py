"""Law 13: calls may land in another order than they were sent in."""

import random
from itertools import permutations

import pytest

import bt_exec as bt
from tests.calls.rig import Rig, World
from tests.gate.test_prediction import ask, on_demand, take


def take_with_a_fee(world, arguments):
    world.used += arguments.amount + (50 if world.alarm else 0)


def charge_fees(world, arguments):
    world.alarm = True


def put(world, arguments):
    world.used = arguments.amount


def fill(world, arguments):
    world.level += arguments.amount


def sweep(world, arguments):
    world.used, world.level = world.used + int(world.level), 0


CHANGES = (take, take_with_a_fee, charge_fees, put, fill, sweep)


def capped(check="invariant"):
    """No call is heard of again, so all that are allowed stay in flight."""
    rig = Rig()
    tools = {change: rig.tool(change.__name__, changes=change) for change in CHANGES}
    declare = rig.unit.invariant if check == "invariant" else rig.unit.rule(*tools.values())
    declare(lambda world: world.used <= 100)
    sim = on_demand(rig)
    for tool in tools.values():
        sim.script(tool, then=bt.After(5))
    return sim, lambda change, amount=0: ask(sim, tools[change], amount) != "failed"


@pytest.mark.parametrize("check", ["invariant", "rule"])
@pytest.mark.parametrize("crowd", [0, 2, 3, 12])
@pytest.mark.parametrize(
    ("first", "second"),
    [((take_with_a_fee, 80), (charge_fees,)), ((take, 60), (put, 50)), ((sweep,), (fill, 150))],
)
def test_law_13_a_call_is_refused_if_a_cap_breaks_when_it_lands_first(check, crowd, first, second):
    _, allows = capped(check)
    assert all(allows(take, 1) for _ in range(crowd))
    assert allows(*first)
    assert not allows(*second)


def test_law_13_among_many_a_value_that_is_set_may_then_get_all_that_is_added():
    _, allows = capped()
    calls = [(take, -1), (take, 30), (put, 10), (put, 50), (take, -2), (take, 20)]
    assert all(allows(*call) for call in calls)
    assert not allows(take, 1)


@pytest.mark.parametrize("crowd", [0, 12])
def test_law_13_it_goes_out_if_no_order_breaks_the_cap(crowd):
    sim, allows = capped()
    assert all(allows(take, 1) for _ in range(crowd))
    assert allows(take_with_a_fee, 30) and allows(charge_fees) and allows(put, 5)
    sim.advance(5)
    assert {run.status for run in sim.runs()} == {"succeeded"}


def most_used(calls):
    most = 0
    for order in permutations(calls):
        world = World()
        for change, amount in order:
            change(world, type("Arguments", (), {"amount": amount}))
            most = max(most, world.used)
    return most


def test_law_13_of_four_calls_exactly_those_go_out_that_keep_the_cap_in_every_order():
    answers = []
    for dice in map(random.Random, range(60)):
        (_, allows), flying = capped(), []
        for _ in range(4):
            call = dice.choice(CHANGES), dice.choice([10, 30, 45, 60, 80])
            answers.append(allows(*call))
            assert answers[-1] == (most_used([*flying, call]) <= 100), (flying, call)
            flying += [call] * answers[-1]
    assert answers.count(False) > 20


def test_law_13_a_fifth_call_is_refused_for_an_order_that_is_neither_forward_nor_back():
    _, allows = capped()
    calls = [(put, 20), (sweep, 0), (take, 20), (fill, 20), (take, 45)]
    assert [allows(*call) for call in calls] == [True] * 4 + [False]
    assert most_used(calls[:4]) <= 100 < most_used(calls)


def test_law_13_a_call_that_counts_on_an_earlier_one_is_not_refused_for_that():
    rig = Rig()
    add = rig.tool("add", changes=lambda world: world.accounts.update(a=world.accounts["a"] + 1))
    close = rig.tool("close", changes=lambda world: world.accounts.pop("a", None))
    rig.unit.invariant(lambda world: sum(world.accounts.values()) < 9)
    sim = on_demand(rig)
    sim.set(accounts={"a": 1})
    sim.script(add, bt.After(5))
    assert (ask(sim, add), ask(sim, close)) == ("running", "succeeded")
