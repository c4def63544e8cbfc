from types import SimpleNamespace

import pytest

import bt_exec as bt
from reflexes import restricted_path
from tests.reflexes.rig import Bad, Good, Job, jobs, new_unit, order, statuses, times, tool

PARTS = ["escalate", "revoke", "preserve"]


def build(revoke_with=None):
    unit = new_unit()
    pay, buy = tool(unit, "pay", scope="spending"), tool(unit, "buy", scope="spending")
    revoke, preserve = tool(unit, "revoke", resend="never"), tool(unit, "preserve")
    serve, serve_plainly = tool(unit, "serve"), tool(unit, "serve plainly")

    @unit.tool(effect="reversible", resend="idempotent")
    def escalate(why: str) -> None:
        pass

    path = restricted_path(
        unit,
        "agents",
        freezes="spending",
        rearmed_by="operator",
        revoke=bt.Act(revoke, revoke_with),
        preserve=bt.Act(preserve),
        escalate=bt.Act(escalate, lambda switches: {"why": switches["agents"]}),
    )
    jobs(unit, lambda: path.guard(bt.Steps(bt.Wait(lambda signal: signal.amount), bt.Act(pay))))
    unit.tree(on=Good, name="essential")(
        lambda: path.guard(bt.Act(serve), essential=bt.Act(serve_plainly))
    )
    unit.tree(on=Bad, name="unguarded")(lambda: bt.Act(buy))
    sim = bt.Simulator(unit)
    return SimpleNamespace(**locals())


@pytest.fixture
def rig():
    return build()


def misbehave(rig, name="culprit"):
    rig.sim.script(rig.pay, bt.Refused("no such account"))
    rig.sim.send(Job(name=name))


def test_the_parts_happen_once_for_a_switch_however_many_runs_follow_it(rig):
    for n in range(50):
        rig.sim.send(Job(name=f"early {n}", amount=5))
    misbehave(rig)
    rig.sim.restart()
    rig.sim.send(Job(name="late"))
    rig.sim.advance(100)
    assert order(rig.sim) == ["pay", *PARTS]
    [escalation] = rig.sim.landed(rig.escalate)
    assert escalation.why == "pay was refused (receiver): no such account"
    assert bt.check_replay(rig.unit, rig.sim).difference is None


def test_essential_work_goes_on_by_its_plain_route(rig):
    rig.sim.send(Good())
    misbehave(rig)
    rig.sim.send(Good())
    assert order(rig.sim) == ["serve", "pay", *PARTS, "serve plainly"]
    assert statuses(rig.sim)["essential"] == "succeeded"


def test_spending_is_frozen_in_every_tree_until_an_operator_rearms(rig):
    sim = rig.sim
    misbehave(rig)
    sim.send(Bad())
    sim.send(Job(name="waits"))
    sim.cancel(sim.run("culprit").id, by="olga")
    assert sim.rearm("agents", by="sam").reason == "unauthorised"
    sim.restart(after=60)
    sim.advance(40)
    sim.rearm("agents", by="olga")
    assert (times(sim, rig.buy), times(sim, rig.pay)) == ([100], [0, 100])
    assert statuses(sim) == {"culprit": "cancelled", "unguarded": "succeeded", "waits": "succeeded"}


def test_a_run_that_misbehaves_again_at_the_rearm_makes_a_new_switch(rig):
    misbehave(rig)
    rig.sim.script(rig.pay, bt.Refused("still no such account"))
    rig.sim.rearm("agents", by="olga")
    assert order(rig.sim) == ["pay", *PARTS] * 2


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("outcome", [bt.Refused("no"), bt.Unknown(), bt.After(10_000)])
def test_a_part_that_fails_or_hangs_holds_up_no_other(rig, part, outcome):
    rig.sim.script(getattr(rig, part), then=outcome)
    misbehave(rig)
    rig.sim.send(Bad())
    assert order(rig.sim) == ["pay", *PARTS]


def test_a_part_that_raises_is_shown_and_holds_up_no_other():
    rig = build(revoke_with=lambda: 1 / 0)
    misbehave(rig)
    assert order(rig.sim) == ["pay", "escalate", "preserve"]
    assert statuses(rig.sim)["agents: revoke"] == "failed"


def test_an_escalation_lost_in_a_crash_is_sent_again(rig):
    rig.sim.script(rig.escalate, bt.After(5, bt.Unknown()))
    misbehave(rig)
    rig.sim.restart()
    rig.sim.advance(10)
    assert order(rig.sim) == ["pay", *PARTS, "escalate"]
    assert len(rig.sim.landed(rig.escalate)) == 1


def test_a_monitor_switches_one_path_and_leaves_another_alone(rig):
    tell = tool(rig.unit, "tell")
    other = restricted_path(rig.unit, "other", freezes=(), escalate=bt.Act(tell))
    never = bt.Invariant("exposed", lambda world: world.exposure > 0)
    rig.unit.standing(name="watch")(lambda: other.guard(bt.Wait(100), monitors=[never]))
    sim = bt.Simulator(rig.unit)
    sim.send(Job(name="j"))
    assert order(sim) == ["tell", "pay"]
    assert [switch.name for switch in sim.switches()] == ["other"]
