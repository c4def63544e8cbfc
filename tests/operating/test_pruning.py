"""Pruning drops what is old, and nothing that keeps a signal from counting twice."""

from collections import Counter

import pytest

import bt_exec as bt
from bt_exec.views.explanation import explain
from tests.calls.rig import DAY, FINANCE, Go, Rig, Sim, steps


class Note(bt.Signal, type="note"):
    amount: int


def long_receipt(amount: int = 10) -> str:
    return "x" * 5000


def desk():
    rig = Rig()
    fetch = rig.tool("fetch", long_receipt, simulate=long_receipt, resend="idempotent")
    small = bt.Condition(lambda state: state.amount < 1000, name="small")
    large = steps(
        bt.Act(rig.pay, approval=bt.Approval(FINANCE.role, within=99 * DAY)), name="large"
    )
    return rig.define(steps(fetch, bt.Fallback(small, large)), key=lambda go: go.amount)


def ranges(sim):
    return Counter(key.partition("/")[0] for key, _ in sim._state.scan(""))


def test_only_ids_and_keys_are_left_of_old_runs():
    sim = Sim(desk())
    empty = ranges(sim)
    for amount in (*range(120), 1000):
        sim.go(amount)
    sim.reject(sim.approvals()[0].id, by="fiona")
    sim.advance(2 * DAY)
    assert sim.prune(keep=DAY, by="olga").accepted
    assert (sim.runs(), ranges(sim) - empty) == ([], {"seen": 121, "keyed": 121})
    assert sim.entries("store.pruned", "runs") == [121]


def test_law_1_a_pruned_signal_or_key_still_counts_once():
    sim = Sim(desk())
    sim.go(1, id="e1")
    sim.advance(2 * DAY)
    sim.prune(keep=DAY, by="olga")
    assert sim.go(2, id="e1").reason == sim.go(1, id="e2").reason == "duplicate"
    with pytest.raises(bt.Error, match="r1 with the key '1' has been pruned"):
        sim.run("1")


def test_live_and_recent_runs_stay_with_the_artifact_that_they_share():
    sim = Sim(desk())
    sim.go(1)
    sim.go(1000)
    sim.advance(2 * DAY)
    sim.go(2)
    sim.prune(keep=DAY, by="olga")
    [reference] = {result["artifact"] for result in sim.entries("call.done", "result")}
    assert ([run.id for run in sim.runs()], len(sim.artifact(reference))) == (["r2", "r3"], 5000)
    sim.approve_it()
    assert sim.statuses == ["succeeded", "succeeded"]


def test_a_letter_stays_while_a_run_may_yet_take_it():
    rig = Rig()
    sim = rig.simulate(steps(bt.Wait(3 * DAY), bt.WaitForSignal(Note)))
    sim.send(Note(amount=1))
    sim.go()
    sim.send(Note(amount=2))
    sim.advance(2 * DAY)
    sim.prune(keep=DAY, by="olga")
    assert ranges(sim)["mail"] == 1
    sim.advance(2 * DAY)
    assert sim.status == "succeeded"


def test_a_cap_is_not_freed_by_pruning():
    rig = Rig(cap=15)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.go()
    sim.advance(1)
    sim.prune(keep=0, by="olga")
    sim.go()
    assert (sim.statuses, sim.sent) == (["failed"], ["pay"])


def test_the_executive_sweeps_the_ledger_and_keeps_each_live_runs_story(tmp_path):
    path, unit = tmp_path / "s.db", desk()
    with bt.Executive(unit, path) as executive:
        for amount in (1000, *range(120)):
            executive.send(Go(amount=amount), id=f"e{amount}")
        executive.wait_until_idle()
        store = bt.Store(path)
        told = [*explain(store, "r1")]
        executive.prune(keep=0, by="olga")
        executive.wait_until_idle()
        assert ([run.id for run in store.runs()], [*explain(store, "r1")]) == (["r1"], told)
        assert executive.send(Go(amount=999), id="e7").reason == "duplicate"
    assert len([*store.ledger()]) < 50
    for entry in store.ledger():
        assert all(cause.seq < entry.seq for cause in store.causes(entry))
    with pytest.raises(bt.Error, match="pruned ledger cannot be replayed"):
        bt.check_replay(unit, store)
