"""What a class keeps out of its JSON is stored all the same, and stays out of the ledger."""

import threading
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, Field, PrivateAttr, create_model, model_serializer

import bt_exec as bt
from tests.executive.test_conformance import DRIVERS
from tests.nodes.test_law_7_round_trips import TYPED
from tests.values.test_awkward_values import NINE, Go, call


class Verdict(BaseModel):
    order: str = "A"
    why: str = Field("", exclude=True)
    seen: datetime | None = Field(None, exclude=True)


class Longer(Verdict):
    more: int = 1


class Sometimes(BaseModel):
    why: str = Field("", exclude_if=lambda why: "stolen" in why)


class Terse(BaseModel):
    why: str = ""

    @model_serializer
    def nothing(self):
        return {}


@dataclass
class Plain:
    why: Annotated[str, Field(exclude=True)] = ""


class Private(BaseModel):
    _why: str = PrivateAttr("")


def private(kind=Private):
    value = kind()
    value._why = "stolen"
    return value


VALUES = {
    "excluded": (Verdict, Verdict(why="stolen", seen=NINE)),
    "nested": (dict[str, list[Verdict]], {"a": [Verdict(), Verdict(why="stolen")]}),
    "subclass": (Verdict, Longer(why="stolen")),
    "untyped": (Any, Verdict(why="stolen")),
    "exclude_if": (Sometimes, Sometimes(why="stolen")),
    "serialiser": (Terse, Terse(why="stolen")),
    "dataclass": (Plain, Plain("stolen")),
    "private": (Private, private()),
}
each_value = pytest.mark.parametrize(("kind", "value"), VALUES.values(), ids=VALUES)


@each_value
@pytest.mark.parametrize("keep", TYPED)
def test_law_7_the_state_and_the_world_keep_it(keep, kind, value):
    assert keep(kind, value) == (value, "")


@each_value
def test_law_7_so_do_arguments_and_results_and_the_ledger_masks_it(kind, value):
    def echo(given, other):
        return given

    echo.__annotations__ = {"given": kind, "other": int, "return": kind}
    result, sim = call(echo, {"given": value, "other": 1})
    assert result == value
    assert "stolen" not in repr([*sim.ledger()])


def test_a_part_that_cannot_be_stored_does_not_take_the_others_with_it():
    class Guarded(Private):
        client: Any = Field(None, exclude=True)
        _lock = PrivateAttr(default_factory=threading.Lock)

    def screen() -> Guarded:
        (value := private(Guarded)).client = object()
        return value

    unit, seen = bt.Unit("desk"), []
    tool = unit.tool(screen, effect="none", verify=lambda result: not seen.append(result))
    unit.tree(on=Go, name="job")(lambda: bt.Act(tool))
    bt.Simulator(unit, real=[tool]).send(Go())
    assert (seen[0]._why, seen[0].client, seen[0]._lock.locked()) == ("stolen", "<object>", False)


def test_a_signal_object_that_would_lose_one_is_refused_by_name():
    judged = create_model(
        "Judged", __base__=bt.Signal, __cls_kwargs__={"type": "j"}, it=(Verdict, ...)
    )
    unit = bt.Unit("desk")
    unit.tree(on=judged, name="job")(lambda: bt.Wait(1))
    assert "Judged.it.why" in bt.Simulator(unit).send(judged(it=Verdict(why="stolen"))).detail


def a_rule_reads_it(driver_of, folder, called):
    unit, state = bt.Unit(called), create_model("Case", verdict=(Verdict | None, None))

    @unit.tool(effect="none")
    def screen() -> Verdict:
        return Verdict(why="stolen")

    pay = unit.tool(lambda: None, name="pay", grant=True)
    unit.rule(pay, name="honest")(lambda state: not state.verdict.why)
    unit.gateway(tools=[screen, pay], permission="act", state=state, keeps={screen: "verdict"})
    with driver_of(unit, folder) as (driver, _):
        screens, pays = driver.session(by="bot").tools
        assert screens() == {"order": "A"}
        assert "was refused (honest)" in pays().reason
        assert "stolen" not in repr([*driver.ledger()])
        assert bt.check_replay(unit, driver).difference is None


@pytest.mark.parametrize("driver_of", DRIVERS)
def test_a_rule_reads_the_true_value_and_the_caller_does_not(driver_of, tmp_path):
    a_rule_reads_it(driver_of, tmp_path, "desk")
