"""Law 13: rules and invariants on the predicted world."""

import pytest
from pydantic import BaseModel, ConfigDict

import bt_exec as bt
from tests.calls.rig import HOUR, LOST, Rig, Sim, failure, steps


class Do(bt.Signal, type="do"):
    tool: str
    amount: int = 0
    giver: str = ""
    taker: str = ""


def take(world, arguments):
    world.used += arguments.amount


def give_back(world, arguments):
    world.used -= arguments.amount


def transfer(call: bt.Call, giver: str, taker: str, amount: int) -> None: ...


def move(world, arguments):
    world.accounts[arguments.giver] -= arguments.amount
    world.accounts[arguments.taker] += arguments.amount


def on_demand(rig):
    """A simulator in which a `Do` signal starts a run of one call of the tool that it names."""

    def names(tool):
        return lambda signal: signal.tool == tool.name

    for tool in list(rig.unit.tools.values()):
        rig.define(bt.Act(tool), on=Do, when=names(tool), name=tool.name, state=None)
    return Sim(rig.unit)


def pool(check="invariant", **terms):
    """`pay` takes from a pool of 100 and `free` gives back."""
    rig = Rig(changes=take, **terms)
    rig.free = rig.tool("free", changes=give_back)
    declare = rig.unit.invariant if check == "invariant" else rig.unit.rule(rig.pay)

    @declare
    def fits(world):
        return world.used <= 100

    return rig


def ask(sim, tool, amount=0, **accounts):
    [run] = sim.send(Do(tool=tool.name, amount=amount, **accounts)).runs
    return sim.run(run).status


@pytest.mark.parametrize("check", ["rule", "invariant"])
def test_law_13_calls_in_flight_of_every_run_count_as_happening_now(check):
    rig = pool(check)
    sim = on_demand(rig)
    sim.script(rig.pay, then=bt.After(5))
    statuses = [ask(sim, rig.pay, amount) for amount in (40, 40, 40, 20, 1)]
    assert statuses == ["running", "running", "failed", "running", "failed"]
    assert sim.world.used == 0
    sim.advance(5)
    assert sim.world.used == 100


def test_law_13_a_call_counts_once_through_resends_and_once_it_is_done():
    rig = pool()
    sim = on_demand(rig)
    sim.script(rig.pay, LOST, bt.After(5))
    ask(sim, rig.pay, 60)
    sim.advance(2)
    assert ask(sim, rig.pay, 20) == "succeeded"
    sim.advance(HOUR)
    assert (ask(sim, rig.pay, 20), sim.world.used) == ("succeeded", 100)


@pytest.mark.parametrize(("happened", "then"), [(True, "failed"), (False, "succeeded")])
def test_law_13_a_call_in_doubt_counts_until_it_is_settled(happened, then):
    rig = pool(resend="never")
    sim = on_demand(rig)
    sim.script(rig.pay, bt.Unknown(landed=happened))
    ask(sim, rig.pay, 60)
    sim.restart(after=HOUR)
    assert ask(sim, rig.pay, 60) == "failed"
    sim.say_it(happened=happened)
    assert (ask(sim, rig.pay, 60), sim.world.used) == (then, 60)


@pytest.mark.parametrize("refusal", [bt.Refused, bt.Busy])
def test_law_13_a_refused_attempt_stops_counting(refusal):
    rig = pool()
    sim = on_demand(rig)
    sim.script(rig.pay, refusal)
    ask(sim, rig.pay, 60)
    assert ask(sim, rig.pay, 60) == "succeeded"
    sim.advance(HOUR)
    assert (sim.status, sim.world.used) == ("failed", 60)


@pytest.mark.parametrize("how", ["another tool", "a negative amount"])
def test_law_13_freed_capacity_counts_only_when_done(how):
    rig = pool()
    sim = on_demand(rig)
    tool, amount = (rig.free, 50) if how == "another tool" else (rig.pay, -50)
    sim.set(used=50)
    sim.script(rig.pay, then=bt.After(8))
    ask(sim, rig.pay, 50)
    sim.script(tool, bt.After(5))
    assert ask(sim, tool, amount) == "running"
    assert ask(sim, rig.pay, 10) == "failed"
    sim.advance(5)
    assert ask(sim, rig.pay, 50) != "failed"


def test_law_13_a_rule_of_a_tool_that_changes_nothing_sees_calls_in_flight():
    rig = pool()
    rig.unit.rule(rig.work, name="idle")(lambda world: world.used == 0)
    sim = on_demand(rig)
    sim.script(rig.pay, bt.After(5))
    ask(sim, rig.pay, 1)
    assert ask(sim, rig.work) == "failed"


def test_law_13_a_rule_sees_the_world_before_and_after_its_call():
    rig, seen = Rig(changes=take), set()
    rig.unit.rule(rig.pay)(lambda before, world: not seen.add((before.used, world.used)))
    sim = on_demand(rig)
    sim.set(used=5)
    ask(sim, rig.pay, 7)
    assert seen == {(5, 12)}


def test_law_13_a_done_call_whose_reducer_failed_still_counts():
    rig = pool()
    rig.unit.reducer(on=rig.pay.done)(lambda world: 1 / 0)
    sim = on_demand(rig)
    assert [ask(sim, rig.pay, 60) for _ in range(2)] == ["succeeded", "failed"]


def test_law_13_a_broken_invariant_blocks_neither_other_work_nor_its_repair():
    rig = pool()
    other = rig.tool("other", changes=lambda world: setattr(world, "level", 1))
    sim = on_demand(rig)
    sim.set(used=150)
    asked = [(rig.work, 1), (other, 1), (rig.pay, 1), (rig.free, 50)]
    assert [ask(sim, *each) for each in asked] == ["succeeded", "succeeded", "failed", "succeeded"]


def test_law_13_a_broken_invariant_does_not_block_an_undo_that_only_goes_toward_mending_it():
    rig = pool()
    hold = rig.tool("hold", changes=take, undo=rig.free)
    sim = rig.simulate(bt.Saga(steps(hold, bt.Wait(5), failure())))
    sim.go()
    sim.set(used=150)
    sim.advance(5)
    assert (sim.sent, sim.world.used) == (["hold", "free"], 140)


def by_a_missing_limit(world):
    limit = {}[world.alarm]
    return world.used <= limit


@pytest.mark.parametrize(
    "invariant",
    [
        lambda world: world.usde <= 100,
        lambda world: vars(world)["used"] <= 100,
        by_a_missing_limit,
        lambda world: world.alarm and world.used <= 100,
    ],
)
def test_law_6_an_invariant_that_fails_before_it_reads_what_a_call_changes_refuses_it(invariant):
    rig = Rig(changes=take)
    rig.unit.invariant(invariant)
    sim = on_demand(rig)
    assert (ask(sim, rig.pay, 500), ask(sim, rig.work)) == ("failed", "succeeded")


def test_law_13_a_change_counts_however_it_reaches_the_world():
    class Pool(BaseModel):
        used: int = 0
        total = property(lambda self: self.used, lambda self, n: setattr(self, "used", n))
        model_config = ConfigDict(ignored_types=(property,))

    def by_a_setter(world, arguments):
        world.total += arguments.amount

    def by_its_locals(world, arguments):
        take(**locals())

    for change in (by_a_setter, by_its_locals):
        unit = bt.Unit("pool", world=Pool)
        pay = unit.tool(transfer, changes=change, grant=True)
        unit.invariant(lambda world: world.used <= 100)
        unit.tree(on=Do, name="job")(lambda pay=pay: bt.Act(pay))
        sim = bt.Simulator(unit)
        sim.script(pay, then=LOST)
        assert [ask(sim, pay, 40) for _ in range(3)] == ["in_doubt", "in_doubt", "failed"]


def test_law_13_an_invariant_on_one_row_does_not_judge_changes_to_another():
    rig = Rig()
    moving = rig.tool("transfer", transfer, changes=move)
    rig.unit.invariant(name="solvent")(lambda world: world.accounts["a"] >= 0)
    sim = on_demand(rig)
    sim.set(accounts={"a": -1, "b": 10, "c": 0})
    assert ask(sim, moving, 5, giver="b", taker="c") == "succeeded"


def test_law_13_a_transfer_in_does_not_cover_a_transfer_out_until_it_is_done():
    rig = Rig()
    moving = rig.tool("transfer", transfer, changes=move)
    rig.unit.invariant(lambda world: min(world.accounts.values()) >= 0, name="solvent")
    sim = on_demand(rig)
    sim.set(accounts={"a": 10, "x": 10, "y": 10})
    sim.script(moving, then=bt.After(5))
    ask(sim, moving, 10, giver="a", taker="x")
    ask(sim, moving, 10, giver="y", taker="a")
    assert ask(sim, moving, 10, giver="a", taker="x") == "failed"


def test_law_13_opposite_transfers_on_a_row_that_is_only_read_do_not_cancel_out():
    rig = Rig()
    moving = rig.tool("transfer", transfer, changes=move)
    rig.unit.invariant(lambda world: world.accounts["a"] + world.accounts["b"] >= 10, name="floor")
    sim = on_demand(rig)
    sim.set(accounts={"a": 10, "b": 10, "x": 0, "y": 10, "z": 0})
    sim.script(moving, bt.After(5), bt.After(5, bt.Refused))
    ask(sim, moving, 10, giver="b", taker="x")
    ask(sim, moving, 10, giver="y", taker="b")
    ask(sim, moving, 10, giver="a", taker="z")
    sim.advance(HOUR)
    assert sim.world.accounts["a"] + sim.world.accounts["b"] == 10


def test_law_13_calls_that_set_a_value_do_not_hide_each_other():
    rig = Rig(changes=lambda world, arguments: setattr(world, "used", arguments.amount))
    rig.unit.rule(rig.work, name="slow")(lambda world: world.used <= 50)
    sim = on_demand(rig)
    sim.script(rig.pay, then=bt.After(5))
    ask(sim, rig.pay, 90)
    ask(sim, rig.pay, 10)
    assert ask(sim, rig.work) == "failed"


def test_law_13_too_many_unlike_calls_in_flight_delay_a_call_and_never_lose_it():
    rig = pool()
    tools = [rig.tool(f"take {number}", changes=take) for number in range(10)]
    sim = on_demand(rig)
    for tool in tools:
        sim.script(tool, bt.After(5))
        ask(sim, tool, 11)
    sim.advance(HOUR)
    assert (sim.statuses, sim.world.used) == (["succeeded"] * 9 + ["failed"], 99)
