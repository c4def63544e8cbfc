"""Law 3: doing nothing is a recorded decision, and each decision has its cause and version."""

import pytest

import bt_exec as bt
from tests.nodes.rig import Rig, ready
from tests.signals.desk import Asked, Locked, Unlocked, at, declare, event, ignored, simulator

NOTHING = [
    (event(type="other"), "irrelevant", "nothing here listens for other"),
    (
        event(type="asked", data={"order": "test"}),
        "irrelevant",
        "the trigger of order does not hold",
    ),
    (event(type="unlocked"), "irrelevant", "it changes nothing"),
    (
        event(type="locked", time=at(-99)),
        "stale",
        "locked: it is dated 2025-12-31T23:58:21Z, and one of 2025-12-31T23:59:59Z has been taken",
    ),
    (event(id="first"), "duplicate", "first from shop came before"),
    (event(type="asked", data={"order": "A"}), "duplicate", "A already has the run r1"),
    (event(source="guest"), "unauthorised", "guest may not send paid"),
    (event(source="guest", data=7), "unauthorised", "guest may not send paid"),
    (event(data={}), "invalid", "amount: Field required"),
]


@pytest.mark.parametrize(("signal", "reason", "detail"), NOTHING)
def test_law_3_doing_nothing_is_recorded_with_its_reason_and_cause(signal, reason, detail):
    sim = simulator()
    sim.send(Asked(order="A"), id="first")
    sim.send(Unlocked(), time=at(-1))
    world, runs = sim.world, sim.runs()
    assert sim.send(signal) == bt.Reply(reason, detail)
    *_, decision = sim.ledger(kind="signal.ignored")
    *_, received = sim.ledger(kind="signal.received")
    assert decision.data == {"reason": reason, "detail": detail}
    assert list(sim.causes(decision))[-1] == received
    assert (sim.world, sim.runs()) == (world, runs)


def test_law_3_mode_none_is_recorded_as_resolved():
    sim = simulator()
    sim.send(Locked())
    sim.send(Asked(order="A"))
    [choice] = sim.ledger(kind="mode.chosen")
    assert (choice.data["mode"], choice.data["reason"]) == ("none", "resolved")
    causes = [entry.kind for entry in sim.causes(choice)]
    assert causes == ["run.started", "signal.accepted", "signal.received"]
    assert ignored(sim) == []


def test_law_3_an_outcome_from_outside_is_unauthorised():
    r = Rig(lambda t: bt.WaitForSignal(t.pay.done)).go()
    data = {"key": "k", "run": "r1", "arguments": {}, "result": "ok"}
    assert r.send(event(type="call.done.pay", data=data)).reply.reason == "unauthorised"
    assert r.status == "waiting"


def test_law_3_each_decision_carries_the_version_of_the_definition_that_made_it():
    sim, changed = simulator(), declare()
    changed.budget("cap", limit=1, per=1)
    for n, unit in enumerate([declare(), declare(), changed]):
        sim.restart(unit)
        sim.send(event(id=str(n), type="other"))
    first, same, other = [entry.version for entry in sim.ledger(kind="signal.ignored")]
    assert first == same != other


def test_law_3_a_changed_limit_in_a_guards_closure_is_another_version():
    def version(limit):
        r = Rig(lambda t: bt.Condition(lambda world: world.level <= limit))
        return next(r.sim.ledger()).version

    assert version(50) != version(500)


def test_law_3_the_end_of_a_woken_run_leads_back_to_the_signal_that_woke_it():
    r = Rig(lambda t: bt.WaitUntil(ready)).go().set(ready=True)
    [ended] = r.sim.ledger(kind="run.ended")
    change, accepted, _ = r.sim.causes(ended)
    assert (change.data, accepted.data["type"]) == ({"changes": {"ready": True}}, "set")


def test_a_key_with_again_has_one_run_at_a_time():
    r = Rig(lambda t: bt.Wait(10), again=True).go()
    assert r.go().reply.reason == "duplicate"
    assert r.advance(10).go().reply.runs == ["r2"]


def test_a_trigger_can_compare_the_world_before_and_after():
    unit = declare()
    unit.tree(on=Locked, name="onset", when=lambda before, world: world.locked > before.locked)(
        lambda: bt.Wait(0)
    )
    sim = bt.Simulator(unit)
    assert [sim.send(Locked()).runs for _ in range(2)] == [["r1"], []]
