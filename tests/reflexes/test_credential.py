from types import SimpleNamespace

import pytest

import bt_exec as bt
from reflexes import revoke_credential
from tests.reflexes.rig import Bad, Good, Job, about, at, jobs, new_unit, statuses, times, tool


@pytest.fixture
def rig():
    unit = new_unit()
    reserve, pay = tool(unit, "reserve", scope="a"), tool(unit, "pay", scope="a")
    tool(unit, "mail", scope="b")
    revoke = {key: tool(unit, f"revoke {key}", effect="irreversible") for key in "ab"}
    leaked = {
        key: revoke_credential(
            unit,
            key,
            compromised=Bad,
            rotated=Good,
            where=about(key),
            closes=key,
            revoke=bt.Act(revoke[key]),
        )
        for key in "ab"
    }
    faults = []

    @unit.reducer(on=Bad)
    def fragile(world):
        if faults:
            raise faults.pop()

    jobs(unit, lambda: bt.Subsume(leaked["a"], planner=bt.Steps(bt.Act(reserve), bt.Act(pay))))
    sim = bt.Simulator(unit, start=at(100))
    return SimpleNamespace(**locals())


def test_a_compromise_suspends_runs_and_a_rotation_resumes_them_with_no_step_repeated(rig):
    sim = rig.sim
    sim.script(rig.reserve, bt.After(1))
    sim.send(Job(name="j"))
    sim.send(Bad())
    sim.advance(10)
    assert statuses(sim) == {"j": "suspended"}
    sim.send(Good())
    assert [times(sim, t) for t in (rig.reserve, rig.revoke["a"], rig.pay)] == [[100], [100], [110]]
    assert statuses(sim) == {"j": "succeeded"}
    assert bt.check_replay(rig.unit, sim).difference is None


def test_only_a_newer_compromise_revokes_again(rig):
    counts = []
    for id, time in [("x", 50), ("x", 50), ("older", 40), ("tied", 50), ("newer", 60)]:
        rig.sim.send(Bad(), id=id, time=at(time))
        counts.append(len(rig.sim.landed(rig.revoke["a"])))
    assert counts == [1, 1, 1, 1, 2]


@pytest.mark.parametrize("time", [49, 50])
def test_a_rotation_that_is_not_newer_opens_nothing_even_after_a_restart(rig, time):
    rig.sim.send(Bad(), time=at(50))
    rig.sim.restart()
    rig.sim.send(Good(), time=at(time))
    rig.sim.send(Job(name="j"))
    assert statuses(rig.sim) == {"j": "suspended"}
    assert times(rig.sim, rig.reserve) == []


def test_a_compromise_older_than_the_rotation_revokes_nothing(rig):
    rig.sim.send(Good(), time=at(50))
    rig.sim.send(Bad(), time=at(49))
    assert rig.sim.attempts == []


def test_a_crash_during_the_revoke_sends_it_again_under_one_key(rig):
    rig.sim.script(rig.revoke["a"], bt.After(5))
    rig.sim.send(Bad())
    rig.sim.restart()
    rig.sim.advance(60)
    first, second = rig.sim.attempts
    assert first.key == second.key


def test_a_refused_revoke_is_shown_and_leaves_the_scope_closed(rig):
    rig.sim.script(rig.revoke["a"], bt.Refused("no"))
    rig.sim.send(Bad())
    rig.sim.send(Job(name="j"))
    assert statuses(rig.sim) == {"a": "failed", "j": "suspended"}


def test_a_failed_reducer_trips_it_until_the_signal_is_redriven(rig):
    sim = rig.sim
    rig.faults.append(ValueError("oops"))
    assert sim.send(Bad(), time=at(50)).reason == "failed"
    sim.restart()
    sim.send(Good(), time=at(60))
    sim.send(Job(name="j"))
    assert statuses(sim) == {"j": "suspended"}
    [kept] = sim.ledger(kind="signal.kept")
    sim.redrive(kept.data["redrive"], by="olga")
    assert statuses(sim) == {"j": "succeeded"}
    assert len(sim.landed(rig.revoke["a"])) == 1


def test_redriving_a_compromise_revokes_again_now_that_the_world_knows_of_it(rig):
    rig.faults.append(ValueError("oops"))
    rig.sim.send(Bad())
    [kept] = rig.sim.ledger(kind="signal.kept")
    rig.sim.redrive(kept.data["redrive"], by="olga")
    assert rig.sim.world.alarm("a").is_raised
    assert len(rig.sim.landed(rig.revoke["a"])) == 2


def test_two_credentials_on_the_same_signals_keep_their_own_order(rig):
    rig.sim.send(Good(about="b"), time=at(90))
    rig.sim.send(Bad(about="a"), time=at(50))
    rig.sim.send(Good(about="b"), time=at(95))
    assert [rig.sim.world.alarm(key).is_raised for key in "ab"] == [True, False]
    assert [times(rig.sim, rig.revoke[key]) for key in "ab"] == [[100], []]
