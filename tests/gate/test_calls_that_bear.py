"""Laws 13 and 20: a check leaves out the unsettled calls that cannot bear on it, and no others."""

import pytest

import bt_exec as bt
from tests.calls.rig import LOST, Rig, Sim


class Post(bt.Signal, type="post"):
    tool: str


def count(world):
    world.used += 1


def close_at_the_second(world):
    world.used += 1
    if world.used >= 2:
        world.allowed = False


def close_if_any(world):
    world.allowed = not world.used


def by_a_helper(world):
    close_at_the_second(world)


def by_name(world):
    for name in ["allowed"]:
        setattr(world, name, False)


def unit_with(changes, pay=None):
    rig = Rig(changes=pay)
    for name, change in changes.items():
        tool = rig.tool(name, resend="never", changes=change)
        when = lambda signal, name=name: signal.tool == name  # noqa: E731
        rig.unit.tree(on=Post, name=name, when=when)(lambda tool=tool: bt.Act(tool, {}))
    rig.unit.rule(rig.pay, name="allowed")(lambda world: world.allowed)
    return rig.define(bt.Act(rig.pay))


def in_doubt(unit, tools):
    sim = Sim(unit)
    for tool in tools:
        sim.script(tool, then=LOST)
        sim.send(Post(tool=tool))
    return sim


def is_paid(sim):
    sim.go()
    return "pay" in sim.effects


@pytest.mark.parametrize(
    ("changes", "doubts", "pay", "paid"),
    [
        ({"a": count}, "aaaa", None, True),
        ({"a": close_at_the_second}, "a", None, True),
        ({"a": close_at_the_second}, "aa", None, False),
        ({"a": count, "b": close_if_any}, "b", None, True),
        ({"a": count, "b": close_if_any}, "ab", None, False),
        ({"a": count}, "a", close_if_any, False),
        ({"a": count}, "a", by_a_helper, False),
        ({"a": count, "b": by_a_helper}, "ab", None, False),
        ({"a": by_name}, "a", None, False),
    ],
)
def test_law_13_a_call_counts_if_it_bears_on_the_rule_by_any_way(changes, doubts, pay, paid):
    assert is_paid(in_doubt(unit_with(changes, pay), doubts)) is paid


@pytest.mark.parametrize(
    ("old", "new"),
    [(count, close_at_the_second), (count, by_a_helper), (by_a_helper, close_at_the_second)],
)
def test_law_13_new_code_decides_which_calls_bear(old, new):
    sim = in_doubt(unit_with({"a": old}), "aa")
    sim.restart(unit_with({"a": new}))
    assert not is_paid(sim)
    for run in ("r1", "r2"):
        sim.say_it(happened=False, run=run)
    assert is_paid(sim)
    assert not [*sim._state.scan("changing/")]
