"""Law 21: no stored field of the world or of a state is dropped in silence, at any depth."""

from dataclasses import make_dataclass

import pytest
from pydantic import BaseModel, SecretStr, create_model, model_validator
from typing_extensions import TypedDict

import bt_exec as bt
from tests.deploys.shop import deploy, remedies


class Go(bt.Signal, type="go"):
    pass


def account(flag):
    return create_model("Account", **{flag: (bool, False)}, pin=(SecretStr, SecretStr("1234")))


SHAPES = {
    "held": lambda kind: (kind, None, lambda it: it, lambda held: held),
    "held.*": lambda kind: (list[kind], [], lambda it: [it], lambda held: held[0]),
    "held.*.*": lambda kind: (
        bt.Table[int, dict[str, kind]],
        bt.Table(),
        lambda it: {7: {"a.b": it}},
        lambda held: held[7]["a.b"],
    ),
}


def release(path, flag, kind=account):
    inner = kind(flag)
    annotation, default, wrap, unit_of = SHAPES[path](inner)
    annotation = annotation | None if default is None else annotation
    unit = bt.Unit("bank", world=create_model("World", held=(annotation, default)))
    unit.reducer(on=Go)(lambda world: setattr(world, "held", wrap(inner(**{flag: True}))))
    return unit, unit_of


@pytest.mark.parametrize("path", SHAPES)
def test_law_21_a_renamed_field_of_the_world_keeps_its_value(path):
    sim = bt.Simulator(release(path, "frozen")[0])
    sim.send(Go())
    unit, inside = release(path, "is_frozen")
    assert f'{{"field {path}.frozen": "is_frozen"}}' in remedies(sim, unit)[0]
    deploy(sim, unit, "renames")
    kept = inside(sim.world.held)
    assert (kept.is_frozen, kept.pin.get_secret_value()) == (True, "1234")


@pytest.mark.parametrize(
    "kind",
    [
        lambda flag: make_dataclass("Account", [(flag, bool, False)]),
        lambda flag: TypedDict("Account", {flag: bool}, total=False),
    ],
    ids=["dataclass", "typed dict"],
)
def test_law_21_any_record_can_lose_a_field(kind):
    sim = bt.Simulator(release("held", "frozen", kind)[0])
    sim.send(Go())
    assert '"field held.frozen"' in remedies(sim, release("held", "other", kind)[0])[-1]


def test_a_rewrite_of_the_world_cannot_leave_a_field_behind_either():
    sim = bt.Simulator(release("held", "frozen")[0])
    sim.send(Go())
    unit, _ = release("held", "is_frozen")
    unit.migration("m", world=lambda old: old)
    deploy(sim, unit, "renames")
    assert sim.world.held.is_frozen


def test_a_field_that_is_still_at_its_default_may_go():
    sim = bt.Simulator(release("held", "frozen")[0])
    sim.restart(bt.Unit("bank"))
    assert len([*sim.ledger(kind="definition.adopted")]) == 2


def test_law_21_a_run_whose_state_would_lose_a_field_is_parked_with_the_line_that_mends_it():
    def stateful(flag):
        unit, inner = bt.Unit("bank"), account(flag)
        state = create_model("State", accounts=(list[inner], ...))
        start = {"accounts": [{flag: True}]}
        unit.tree(Go, name="job", state=state, start=lambda: start)(lambda: bt.Wait(60))
        return unit

    sim = bt.Simulator(stateful("frozen"))
    sim.send(Go())
    sim.restart(unit := stateful("is_frozen"))
    exec(sim.run("r1").reason.partition("Declare ")[2].partition(" or ")[0], {"unit": unit})
    sim.restart(unit)
    assert sim.run("r1").reason.endswith("to is_frozen in job' is due")
    assert sim.migrate("r1", by="olga").accepted
    assert sim.state("r1").accounts[0].is_frozen


def test_law_21_a_stored_world_must_meet_a_new_validator():
    class Strict(BaseModel):
        balance: int = 0

        @model_validator(mode="after")
        def is_covered(self):
            assert self.balance >= 0, "overdrawn"
            return self

    sim = bt.Simulator(bt.Unit("bank", world=create_model("Lax", balance=(int, -1))))
    with pytest.raises(bt.StoreError, match="overdrawn"):
        sim.restart(bt.Unit("bank", world=Strict))
