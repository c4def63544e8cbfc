"""Law 21: the stored world fits new code, is migrated, or the executive refuses to start."""

from decimal import Decimal

import pytest
from pydantic import create_model

import bt_exec as bt
from tests.calls.rig import LOST, Go, Set, Sim


def release(migration=None, counter="used", **fields):
    world = create_model("World", **{counter: (int, 0)} | fields)
    unit = bt.Unit("shop", world=world)

    @unit.reducer(on=Set)
    def assign(world, signal):
        for name, value in signal.values.items():
            setattr(world, name, value)

    def count(world, arguments):
        setattr(world, counter, getattr(world, counter) + arguments.amount)

    @unit.tool(grant=True, resend="never", changes=count)
    def pay(amount: int) -> None: ...

    unit.invariant(lambda world: getattr(world, counter) <= 15, name="cap")
    unit.tree(on=Go, name="job")(lambda: bt.Act(pay))
    if migration:
        unit.migration("m", world=migration)
    return unit


def table(value):
    return bt.Table[str, value], bt.Table()


def stored():
    sim = Sim(release(owed=table(int)))
    sim.set(used=3, owed={"ann": 150})
    return sim


def in_euros(old):
    return {"spent": old["used"], "euros": {k: Decimal(v) / 100 for k, v in old["owed"].items()}}


def test_a_world_migration_is_applied_once():
    sim = stored()
    sim.restart(release(in_euros, "spent", euros=table(Decimal)))
    sim.restart(release(in_euros, "spent", euros=table(Decimal), more=(int, 7)))
    world = sim.world
    assert (world.spent, dict(world.euros), world.more) == (3, {"ann": Decimal("1.5")}, 7)
    assert sim.entries("world.migrated", "migrations") == [["m"]]


def test_a_new_store_needs_no_migration():
    sim = Sim(release(in_euros, "spent"))
    sim.restart(release(in_euros, "spent", more=(int, 7)))
    assert sim.entries("world.migrated", "migrations") == []


def test_law_13_a_call_in_doubt_still_counts_under_the_new_name():
    sim = Sim(release())
    sim.script("pay", LOST)
    sim.go(10)
    sim.restart(release(lambda old: {"spent": old["used"]}, "spent"))
    sim.go(10)
    assert sim.statuses == ["in_doubt", "failed"]


def test_a_retired_field_is_there_again_after_a_rollback():
    sim, unit = stored(), release()
    unit.migration("m", retires="field owed")
    sim.restart(unit)
    sim.restart(release(more=(int, 7)))
    sim.restart(release(more=(int, 7), owed=table(int)))
    assert dict(sim.world.owed) == {"ann": 150}


REFUSED = {
    "'used' is stored.*\\n.*If it is now 'spent'": lambda: release(None, "spent", owed=table(int)),
    "to or from a table": lambda: release(owed=(int, 0)),
    "a row of World.owed in the store does not fit": lambda: release(owed=table(list[int])),
    "'m' raised KeyError": lambda: release(lambda old: old["x"]),
    "'owed' is stored": lambda: release(lambda old: old),
    "does not fit at 'used'": lambda: release(lambda old: {"used": "many"}),
}


@pytest.mark.parametrize("why", REFUSED)
def test_a_world_that_does_not_fit_is_refused_untouched(why, tmp_path):
    path, old = tmp_path / "s.db", release(owed=table(int))
    with bt.Executive(old, path) as executive:
        executive.send(Set(values={"used": 3, "owed": {"ann": 150}}))
    with pytest.raises(bt.StoreError, match=why), bt.Executive(REFUSED[why](), path):
        pass
    with bt.Executive(old, path) as executive:
        assert (executive.world.used, dict(executive.world.owed)) == (3, {"ann": 150})
