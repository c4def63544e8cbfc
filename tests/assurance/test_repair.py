"""A monitor may offer a safe call in place of an unsafe one (law 17)."""

from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from py_trees.decorators import FailureIsSuccess
from pydantic import BaseModel, create_model

import bt_exec as bt
from bt_exec.nodes.assurance.nearest import nearest_safe


class Level(bt.Signal, type="level"):
    litres: float


class Tank(BaseModel):
    litres: float = 0
    rate: float = 0
    at: datetime | None = None


class Plant:
    def __init__(self, **terms):
        self.unit = unit = bt.Unit("tank", world=Tank, roles={"operator": ["olga"]})

        @unit.reducer(order="level")
        def measure(world: Tank, level: Level, envelope: bt.Envelope):
            world.litres, world.at = level.litres, envelope.time

        @unit.tool(effect="reversible", resend="idempotent", **terms)
        def pump(rate: float, valve: str = "main") -> None: ...

        @unit.tool(effect="reversible", resend="idempotent")
        def shut() -> None: ...

        self.pump, self.shut = pump, shut

    def no_spill(self, name="no spill", limit=100, **options):
        return bt.LookAhead(
            name,
            self.pump,
            state=lambda world: world.litres,
            measured=lambda world: world.at,
            plant=lambda litres, command, time: litres + command.rate * time.total_seconds(),
            safe=lambda litres: litres <= limit,
            period=2,
            **options,
        )

    def run(self, *monitors, at=(80,), wrap=lambda act: act):
        advanced = bt.Every(Level, wrap(bt.Act(self.pump, {"rate": 20, "valve": "side"})))
        fallback = bt.Every(Level, bt.Act(self.shut))
        root = bt.Simplex(advanced=advanced, fallback=fallback, monitors=monitors, immediate=True)
        self.unit.standing(name="loop")(lambda: root)
        self.sim = bt.Simulator(self.unit)
        for litres in at:
            self.sim.send(Level(litres=litres))
        assert bt.check_replay(self.unit, self.sim).difference is None
        return self

    @property
    def commands(self):
        return [getattr(attempt.arguments, "rate", "shut") for attempt in self.sim.attempts]


@pytest.fixture
def p():
    return Plant()


def test_law_17_the_nearest_safe_command_goes_out_and_nothing_switches(p):
    p.run(p.no_spill(repair={"rate": 0}), at=(40, 80, 93, 40))
    assert p.commands == [20, 10, pytest.approx(3.5, abs=1e-3), 20]
    assert (p.sim.switches(), {a.valve for a in p.sim.landed(p.pump)}) == ([], {"side"})


def test_both_are_recorded_under_keys_of_their_own(p):
    first, offer = (
        e.data for e in p.run(p.no_spill(repair={"rate": 0})).sim.ledger(kind="call.proposed")
    )
    assert (offer["replaces"], offer["arguments"]["rate"]) == (first["key"], 10)
    assert [attempt.key for attempt in p.sim.attempts] == [offer["key"]] != [first["key"]]
    assert "The monitor 'no spill' offers pump(" in str(bt.explain(p.sim, "loop"))


def test_true_retreats_toward_the_fallback(p):
    roll_out = {"fallback": lambda litres: {"rate": 0}, "at_rest": lambda litres: True}
    assert p.run(p.no_spill(repair=True, **roll_out)).commands == [10]


def test_the_first_safe_one_of_a_functions_offers_is_taken(p):
    def lower(litres, command):
        return ({"rate": rate} for rate in (15, 5, 0))

    assert p.run(p.no_spill(repair=lower)).commands == [5]


@pytest.mark.parametrize(
    "repair",
    [{"rate": 15}, lambda *_: None, lambda *_: {"rate": 19}, lambda *_: {"rate": "x"}, lambda: 1],
)
def test_law_17_with_no_safe_offer_the_fallback_takes_over(p, repair):
    assert p.run(p.no_spill(repair=repair)).commands == ["shut"]


def test_law_17_an_offer_meets_the_other_monitors(p):
    assert p.run(p.no_spill(repair={"rate": 0}), p.no_spill("low", 90)).commands == ["shut"]


def test_each_monitor_may_repair_it_further(p):
    p.run(p.no_spill(repair={"rate": 0}), p.no_spill("low", 90, repair={"rate": 0}))
    assert p.commands == [5]


def test_law_12_an_offer_meets_the_rules_even_if_the_tree_gets_over_refusals(p):
    p.unit.rule(p.pump, name="no trickle")(lambda arguments: arguments.rate > 12)
    p.run(p.no_spill(repair={"rate": 0}), wrap=lambda act: FailureIsSuccess("go on", act))
    assert p.commands == ["shut"]
    assert "offered instead is refused (no trickle" in p.sim.switches()[0].reason


def test_law_15_a_person_is_asked_about_the_offer():
    p = Plant(approval=bt.Approval("operator"))
    [request] = p.run(p.no_spill(repair={"rate": 0})).sim.approvals()
    p.sim.approve(request.id, by="olga")
    assert [request.arguments["rate"]] == p.commands == [10]


def test_a_shadow_monitor_repairs_nothing(p):
    assert p.run(p.no_spill(repair={"rate": 0}, shadow=True)).commands == [20]


class Halves(bt.Monitor):
    def judge(self, duty, proposal):
        if (rate := proposal.arguments.rate) > 6:
            return bt.Breach("too fast", instead={"rate": rate / 2})
        return None


def test_a_monitor_that_objects_to_its_own_offer_switches(p):
    assert p.run(Halves("slow")).commands == ["shut"]


def test_an_invariant_can_repair():
    p = Plant(changes=lambda world, arguments: setattr(world, "rate", arguments.rate))
    slow = bt.Invariant(
        "slow",
        lambda world: world.rate <= 8,
        repair=lambda arguments: {"rate": arguments.rate - 12},
    )
    assert p.run(slow).commands == [8]


@pytest.mark.parametrize(
    ("repair", "problem"), [({"rat": 0}, "pump lacks"), (True, "fallback="), (3, "Give arguments")]
)
def test_a_wrong_repair_is_a_definition_error(p, repair, problem):
    with pytest.raises(bt.DefinitionError, match=problem):
        p.run(p.no_spill(repair=repair))


@pytest.mark.parametrize(
    ("kind", "refuge", "unsafe", "nearest"),
    [
        (int, 0, 10, 3),
        (float, 0, 1e9, pytest.approx(10 / 3, abs=1e-3)),
        (Decimal, Decimal(0), Decimal("10.00"), Decimal("3.33")),
        (Fraction, Fraction(0), Fraction(10), pytest.approx(10 / 3, abs=1e-3)),
        (list[float], [0, 0], [10, -10], pytest.approx([10 / 3, -10 / 3], abs=1e-3)),
        (np.ndarray, np.zeros(1, "f4"), np.full(1, 10, "f4"), pytest.approx([10 / 3], abs=1e-3)),
        (bool, False, True, False),
    ],
)
def test_the_nearest_value_keeps_its_type_and_its_grain(kind, refuge, unsafe, nearest):
    model = create_model("Command", __config__={"arbitrary_types_allowed": True}, x=(kind, ...))

    def move(command: model) -> None: ...

    def is_safe(command):
        return command.x is not True and 3 * np.max([command.x]) <= 10

    found = nearest_safe(bt.Unit("u").tool(move), model(x=unsafe), model(x=refuge), is_safe).x
    assert (found, type(found)) == (nearest, type(model(x=refuge).x))


def test_a_repair_that_returns_no_arguments_is_told_so(p):
    p.run(p.no_spill(repair=lambda litres, command: 1.0))
    assert "repair returned 1.0. Return the arguments" in p.sim.switches()[0].reason
