"""Law 10: an attempt that outlives its timeout may still land. Every driver's `Round` knows it."""

import asyncio

import pytest

import bt_exec as bt
from tests.calls.rig import HOUR, Go, Rig


def not_there_yet():
    raise bt.Refused("no such payment")


def paying(**keywords):
    rig = Rig(resend="never", reconcile=not_there_yet, tries=9)
    return rig, rig.simulate(bt.Act(rig.pay), real=[rig.pay], **keywords)


def test_law_10_the_simulator_concludes_nothing_while_a_manual_attempt_runs():
    _, sim = paying(manual=True)
    sim.go()
    [first] = sim.in_flight()
    sim.time_out(first)
    sim.advance(5)
    assert sim.in_flight() == [first]
    sim.end(first, "paid")
    assert (sim.status, sim.effects) == ("succeeded", ["pay"])


def test_law_10_nor_does_it_or_a_fork_of_it_while_a_scripted_one_runs():
    rig, sim = paying()
    sim.script(rig.pay, bt.After(30, "first"), "second")
    sim.go()
    sim.advance(11)
    for each in (sim.fork(), sim):
        each.advance(HOUR)
        assert (each.status, each.effects) == ("succeeded", ["pay"])


def test_law_10_the_receiver_is_asked_once_the_attempt_has_returned():
    rig, sim = paying()
    sim.script(rig.pay, bt.After(12, bt.Refused()), "second")
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("succeeded", ["pay"])
    assert len([*sim.ledger(kind="call.reconciled")]) == 1


@pytest.mark.parametrize(("hung", "sent"), [(1, 2), (2, 2)])
def test_a_lane_makes_no_attempt_while_too_many_are_hung(monkeypatch, hung, sent):
    monkeypatch.setattr("bt_exec.kernel.flow.slots.MOST_HUNG", 2)
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, *[bt.After(HOUR)] * hung)
    for _ in range(hung):
        sim.go()
    sim.advance(11)
    sim.go()
    assert len(sim.attempts) == sent


def test_an_async_tool_is_cancelled_at_its_timeout_on_both_drivers(tmp_path):
    async def slow() -> None:
        await asyncio.Event().wait()

    rig = Rig()
    tool = rig.tool("slow", slow, resend="never", timeout=0.05)
    sim = rig.simulate(bt.Act(tool, {}))
    sim.script(tool, bt.After(1))
    sim.go()
    sim.advance(HOUR)
    with bt.Executive(rig.unit, tmp_path / "db") as executive:
        executive.send(Go())
        executive.wait_until_idle()
        assert sim.status == executive.run("r1").status == "in_doubt"
