"""Law 21: a store that comes from a backup is not trusted."""

import pytest

import bt_exec as bt
from bt_exec.kernel.state import keys
from tests.calls.rig import DAY, FINANCE, Rig, steps


def never_asked(call: bt.Call): ...


def backed_up(root=lambda rig: steps(bt.Wait(5), rig.pay, rig.notify), **terms):
    """Returns a simulator with one run, and a function that takes it back to this moment."""
    rig = Rig(**{"resend": "never"} | terms)
    sim = rig.simulate(root(rig))
    sim.go(600)
    backup = sim.fork()

    def restore():
        sim._state, sim._ledger = backup._state.fork(), backup._ledger.copy()
        sim._state.apply({keys.BACKUP: str(backup._now)})
        sim.restart()
        sim.advance(60)

    return sim, restore


def held(sim):
    return [(call.run, call.tool, call.checked) for call in sim.restored().held]


def test_law_21_a_restored_store_makes_no_call_with_an_effect_for_old_runs_or_new():
    sim, restore = backed_up()
    sim.cancel("r1", by="olga")
    restore()
    sim.go()
    sim.restart(after=DAY)
    assert (sim.sent, sim.statuses) == ([], ["suspended"] * 2)
    assert held(sim) == [("r1", "pay", False), ("r2", "pay", False)]
    assert "restored from a backup" in sim.run("r1").reason
    assert bt.check_replay(sim._program.unit, sim).difference is None


def test_reads_and_reflexes_go_on():
    def root(rig):
        rig.unit.reflex("alarm", when=lambda world: world.alarm, do=bt.Act(rig.notify))
        return steps(bt.Wait(5), rig.tool("look", effect="none"), rig.pay)

    sim, restore = backed_up(root)
    restore()
    sim.set(alarm=True)
    assert sim.effects == ["look", "notify"]


def test_resume_releases_one_run_and_release_runs_all():
    sim, restore = backed_up()
    restore()
    sim.go()
    sim.advance(5)
    assert sim.resume("r1", by="olga").accepted
    assert sim.statuses == ["succeeded", "suspended"]
    assert sim.release_runs(by="olga").accepted
    assert (sim.statuses, sim.restored()) == (["succeeded"] * 2, None)
    assert sim.release_runs(by="olga").reason == "resolved"


def test_law_13_a_call_that_the_operator_knows_of_is_counted_and_not_made_again():
    sim, restore = backed_up(cap=1000)
    sim.advance(5)
    restore()
    for _ in ("pay", "notify"):
        [call] = sim.restored().held
        assert sim.settle(call.run, call.key, happened=True, by="olga").accepted
    sim.release_runs(by="olga")
    sim.go(600)
    sim.advance(5)
    assert (sim.effects, sim.statuses) == (["pay", "notify"], ["succeeded", "failed"])


def test_law_13_a_run_catches_up_by_reconcile_and_its_budget_with_it():
    sim, restore = backed_up(cap=1000, reconcile=never_asked)
    sim.advance(5)
    restore()
    assert held(sim) == [("r1", "notify", False)]
    sim.go(600)
    sim.advance(5)
    sim.resume("r2", by="olga")
    assert (len(sim.landed("pay")), sim.run("r2").status) == (1, "failed")


def test_a_call_that_did_not_happen_is_still_held_as_it_may_have_been_called_off():
    sim, restore = backed_up(reconcile=never_asked, tries=1)
    restore()
    assert (held(sim), sim.landed("pay")) == ([("r1", "pay", True)], [])
    sim.resume("r1", by="olga")
    assert sim.status == "succeeded"


def test_a_released_run_still_asks_before_it_repeats_what_it_did_in_the_lost_time():
    sim, restore = backed_up(
        lambda rig: steps(bt.WaitUntil(lambda world: world.alarm), rig.pay), reconcile=never_asked
    )
    sim.set(alarm=True)
    restore()
    sim.release_runs(by="olga")
    sim.set(alarm=True)
    assert (sim.status, len(sim.landed("pay"))) == ("succeeded", 1)


@pytest.mark.parametrize("was_paid", [True, False])
def test_the_receiver_is_asked_before_an_approver_is(was_paid):
    sim, restore = backed_up(lambda rig: bt.Act(rig.pay, approval=FINANCE), reconcile=never_asked)
    if was_paid:
        sim.approve_it()
    restore()
    sim.release_runs(by="olga")
    assert (len(sim.approvals()), len(sim.landed("pay"))) == (not was_paid, was_paid)


def test_an_undo_waits_too():
    sim, restore = backed_up(lambda rig: bt.Saga(steps(rig.reserve, bt.Wait(5), rig.pay)))
    restore()
    sim.cancel("r1", by="olga")
    assert held(sim) == [("r1", "release", False)]
    sim.resume("r1", by="olga")
    assert (sim.status, sim.effects) == ("cancelled", ["reserve", "release"])


@pytest.mark.parametrize(("lost", "resend"), [(0, "same-key"), (DAY, "never")])
def test_a_held_call_is_safe_to_send_only_while_its_key_is_remembered(lost, resend):
    sim, restore = backed_up(resend="same-key")
    sim.advance(lost)
    restore()
    assert sim.restored().held[0].resend == resend
