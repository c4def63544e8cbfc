"""What a refusal leads to depends on its code, and never on a name or on words."""

from typing import get_args

import pytest

import bt_exec as bt
from bt_exec.ledger.codes import RefusalCode
from tests.calls.rig import LOST, Rig


def alerting(**terms):
    rig = Rig(**terms)
    rig.unit.tree(on=rig.pay.refused, name="alert")(lambda: bt.Wait(0))
    return rig


@pytest.mark.parametrize("name", get_args(RefusalCode))
def test_a_rule_may_have_the_name_of_any_check(name):
    rig = alerting()
    rig.unit.rule(rig.pay, name=name)(lambda arguments: False)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.go()
    assert [run.tree for run in sim.runs()] == ["job", "alert"]
    assert (sim.entries("call.refused", "code"), sim.entries("call.refused", "by")) == (
        ["rule"],
        [name],
    )


def test_so_may_the_person_who_settles_a_call():
    rig = alerting(resend="never")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, LOST)
    sim.go()
    sim.settle("r1", *sim.run("r1").in_doubt, happened=False, by="schema")
    assert [run.tree for run in sim.runs()] == ["job", "alert"]
    assert sim.entries("call.refused", "code") == ["person"]


@pytest.mark.parametrize("length", [10, 5000])
def test_a_standing_trees_finished_fallback_is_not_done_again_whatever_the_reason_says(length):
    class Objects(bt.Monitor):
        def check(self, duty):
            return bt.Breach("x" * length)

    rig = Rig()
    root = bt.Simplex(advanced=bt.Wait(60), fallback=bt.Act(rig.work, {}), monitors=[Objects("m")])
    rig.unit.standing(name="standing")(lambda: root)
    sim = bt.Simulator(rig.unit)
    sim.advance(1)
    sim.restart()
    assert [attempt.tool for attempt in sim.attempts] == ["work"]


def test_a_monitor_may_be_named_after_the_advanced_side():
    rig = Rig()
    monitor = bt.Invariant("advanced side", lambda world: False)
    sim = rig.simulate(bt.Simplex(advanced=bt.Wait(60), fallback=bt.Wait(0), monitors=[monitor]))
    sim.go()
    assert sim.entries("simplex.switched", "by_monitor") == [True]
    assert not sim.retry("r1", by="olga").accepted
