"""A notebook's cell that runs twice never doubles what it declares."""

from itertools import count

import pytest
from pydantic import BaseModel

import bt_exec as bt


class Paid(bt.Signal, type="paid"):
    amount: int


class Till(BaseModel):
    total: int = 0


def add(till: Till, paid: Paid, times: int = 1) -> None:
    till.total += times * paid.amount


def adder(times):
    return lambda world, signal: add(world, signal, times)


class Clerk:
    def __init__(self, times):
        self.times = times

    def note(self, till: Till, paid: Paid) -> None:
        add(till, paid, self.times)


def notebook():
    unit = bt.Unit("till", world=Till)
    names = {
        **globals(),
        "unit": unit,
        "ticks": count(),
        "pay": unit.tool(lambda: None, name="pay"),
    }
    exec("from functools import partial", names)
    return unit, lambda cell: exec(compile(cell, f"<cell {hash(cell)}>", "exec"), names)


DEF = "@unit.reducer\ndef take(till: Till, paid: Paid): till.total += paid.amount"
KINDS = [
    "unit.reducer(on=Paid)(lambda world, signal: add(world, signal, {}))",
    "unit.reducer(on=Paid)(adder({}))",
    "unit.reducer(partial(add, times={}))",
    "unit.reducer(Clerk({}).note)",
]


@pytest.mark.parametrize("cell", [DEF, "unit.reducer(add)", *(kind.format(1) for kind in KINDS)])
def test_a_reducer_that_is_declared_again_is_refused_and_counts_once(cell):
    unit, run = notebook()
    run(cell)
    with pytest.raises(bt.DefinitionError, match="cell has run twice"):
        run(cell)
    sim = bt.Simulator(unit)
    sim.send(Paid(amount=10))
    assert sim.world.total == 10


@pytest.mark.parametrize(
    "cells",
    [
        [DEF, DEF + " * 2"],
        [DEF.replace("Paid)", f"Paid, step={step})") for step in (1, 2)],
        ["def f(w: Till, s: Paid, at): ...\nunit.reducer(partial(f, at=next(ticks)))"] * 2,
        ["class Due(bt.Signal, type='due'): ...\nunit.reducer(on=Due)(adder(1))"] * 2,
        ["unit.rule(pay)(lambda: True)"] * 2,
        ["unit.invariant(partial(lambda most: True, 1))"] * 2,
        ["unit.tree(on=Paid)(lambda: bt.Act(pay))"] * 2,
        ["unit.reflex('stop', when=lambda: False, do=bt.Act(pay))"] * 2,
    ],
)
def test_so_is_an_edited_reducer_and_any_other_declaration(cells):
    unit, run = notebook()
    run(cells[0])
    with pytest.raises(bt.DefinitionError, match=r"cell has run twice|both have the type"):
        run(cells[1])
        bt.Simulator(unit)


@pytest.mark.parametrize("kind", KINDS)
def test_reducers_that_share_only_a_name_all_count(kind):
    unit, run = notebook()
    run(kind.format(1))
    run(kind.format(2))
    sim = bt.Simulator(unit)
    sim.send(Paid(amount=10))
    assert sim.world.total == 30
