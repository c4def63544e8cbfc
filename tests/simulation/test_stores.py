from datetime import UTC, datetime, timedelta

import pytest

import bt_exec as bt
from tests.calls.rig import Go, Rig
from tests.diagrams.subjects import agent, started
from tests.simulation.desk import desk, request, statuses, truth
from tests.simulation.test_files import SAMPLE
from trees.refund_desk import unit
from trees.refund_desk.tools import pay


@pytest.fixture
def saved(tmp_path):
    sim = bt.Scenario.load(SAMPLE).run(unit)
    sim.save(tmp_path / "s.db")
    return sim, tmp_path / "s.db"


def test_a_saved_simulation_is_a_store_that_replays(saved):
    sim, path = saved
    store = bt.Store(path)
    assert (store.runs(), list(store.ledger())) == (sim.runs(), list(sim.ledger()))
    assert bt.check_replay(unit, store).difference is None
    assert list(path.parent.iterdir()) == [path]


def test_saving_overwrites_nothing(saved):
    _, path = saved
    before = path.read_bytes()
    with pytest.raises(bt.StoreError, match="exists already"):
        desk().save(path)
    assert path.read_bytes() == before


def test_no_executive_makes_real_calls_for_simulated_runs(tmp_path):
    rig, real = Rig(), []
    spy = rig.tool("spy", lambda: real.append(1), resend="idempotent")
    rig.define(bt.Act(spy))
    bt.Scenario(manual=True).send(Go()).run(rig.unit).save(tmp_path / "s.db")
    with pytest.raises(bt.StoreError, match="holds a simulation"):
        bt.Executive(rig.unit, tmp_path / "s.db").__enter__()
    with pytest.raises(bt.StoreError, match="holds a simulation"):
        bt.Store(tmp_path / "s.db").send(Go())
    assert real == []


def test_a_real_store_is_forked_with_no_change_and_no_real_call(tmp_path):
    rig, real, path = Rig(), [], tmp_path / "s.db"
    spy = rig.tool("spy", lambda: real.append(1), resend="idempotent")
    approved = bt.Act(spy, approval=bt.Approval("finance"), name="approved")
    unit = rig.define(bt.Steps(bt.Act(spy), approved))
    with bt.Executive(unit, path) as executive:
        executive.send(Go())
        executive.wait_until_idle()
        assert bt.Simulator.load(unit, path).runs() == executive.runs()
    before = path.read_bytes()
    for at, simulated in [(None, "spy"), ("r1", "spy spy")]:
        sim = bt.Scenario().approve(by="fiona").run(bt.Simulator.load(unit, path, at=at))
        assert (sim.run("r1").status, truth(sim)) == ("succeeded", simulated)
        assert bt.check_replay(unit, sim).difference is None
    assert (real, path.read_bytes()) == ([1], before)


def test_each_position_gives_the_ledger_to_the_end_of_its_step(tmp_path):
    sim = desk(request())
    whole = list(sim.ledger())
    sim.save(tmp_path / "s.db")
    for at in range(1, len(whole) + 1):
        loaded = bt.Simulator.load(unit, tmp_path / "s.db", at=at)
        part = list(loaded.ledger())
        assert at <= len(part) < at + 9
        assert part == whole[: len(part)]
        loaded.advance(0)
        assert list(loaded.ledger()) == whole[: len(list(loaded.ledger()))]
        assert statuses(loaded) in ({}, {"A": "succeeded"})


def test_what_if_the_payment_in_flight_had_been_refused(saved):
    sim, path = saved
    sent = next(e for e in sim.ledger(run="A-1", kind="call.sent") if e.data["tool"] == "pay")
    loaded = bt.Simulator.load(unit, path, at=sent.seq)
    loaded.script(pay, bt.Refused("no"))
    loaded.advance(0)
    assert (statuses(loaded), truth(loaded)) == ({"A-1": "failed"}, "pay? release escalate")


def test_an_agent_that_was_being_asked_keeps_its_conversation():
    sim = started(agent, manual=["helper"])
    sim.end(sim.in_flight()[0])
    loaded = bt.Simulator.load(sim._program.unit, sim)
    loaded.advance(0)
    assert [request.tool for request in loaded.approvals()] == ["wipe"]
    assert [attempt.tool for attempt in loaded.attempts] == ["helper"]


def test_a_time_is_a_position_and_new_signals_are_no_duplicates(saved):
    at = datetime(2026, 3, 2, 9, 10, tzinfo=UTC)
    loaded = bt.Simulator.load(unit, saved[1], at=at)
    assert (loaded.now, statuses(loaded)) == (at, {"A-1": "succeeded"})
    assert loaded.send(request("new")).accepted


def test_changed_code_takes_over_at_the_end_but_cannot_retell_the_past(tmp_path):
    old, new = Rig(), Rig()
    sim = old.simulate(bt.Steps(bt.Act(old.work), bt.Wait(60)))
    sim.go()
    sim.save(tmp_path / "s.db")
    longer = new.define(bt.Steps(bt.Act(new.work), bt.Wait(60), bt.Act(new.pay)))
    loaded = bt.Simulator.load(longer, tmp_path / "s.db")
    loaded.advance(60)
    assert truth(loaded) == "pay"
    other = Rig()
    with pytest.raises(bt.Error, match=r"does not write entry \d+"):
        bt.Simulator.load(other.define(bt.Act(other.pay)), tmp_path / "s.db", at="r1")


@pytest.mark.parametrize(
    ("at", "complaint"),
    [
        (0, "before the ledger begins"),
        (10**6, "the ledger ends at"),
        (datetime(2026, 3, 2, 9, tzinfo=UTC) - timedelta(1), "before the ledger begins"),
        ("nobody", "there is no run"),
    ],
)
def test_a_point_that_is_not_there(saved, at, complaint):
    with pytest.raises(bt.Error, match=complaint):
        bt.Simulator.load(unit, saved[1], at=at)


def test_another_units_store_is_refused(saved):
    with pytest.raises(bt.StoreError, match="belongs to the unit 'refund-desk'"):
        bt.Simulator.load(Rig().unit, saved[1])
