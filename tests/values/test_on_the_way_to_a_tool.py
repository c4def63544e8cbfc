"""Arguments and results are neither changed nor doubted on their way."""

import math
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

import numpy as np
import pytest
from pydantic import AfterValidator, BaseModel, Field, create_model

import bt_exec as bt
from bt_exec.model.values.codec import Codec

ROW = 1798620000123456789


class Go(bt.Signal, type="go"): ...


class Move(BaseModel):
    speed: float = 1
    most: int = Field(9, alias="Most")


def move(command: Move) -> None: ...


def sent(arguments, function=move, **terms):
    unit = bt.Unit("u", roles={"boss": "bea"})
    tool = unit.tool(function, **{"grant": True} | terms)
    unit.tree(Go, name="t")(lambda: bt.Act(tool, arguments))
    sim = bt.Simulator(unit, real=[tool])
    sim.send(Go())
    return sim


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (int, np.int64(ROW), ROW),
        (dict[str, list[int]], {"rows": np.array([ROW])}, {"rows": [ROW]}),
        (timedelta, np.timedelta64(5000, "ns"), timedelta(microseconds=5)),
    ],
)
def test_law_7_numpys_values_become_pythons_exactly(kind, given, expected):
    assert Codec(kind, "it").validate(given) == expected


@pytest.mark.parametrize(
    ("kind", "given"),
    [(timedelta, np.timedelta64(5, "ns")), (list[float], np.ma.array([1.0, 2], mask=[0, 1]))],
)
@pytest.mark.filterwarnings("ignore")
def test_law_7_or_they_are_refused(kind, given):
    with pytest.raises(ValueError, match="valid"):
        Codec(kind, "it").validate(given)


@pytest.mark.parametrize("given", [np.array([ROW]), np.ones(2, [("x", "f4"), ("rgb", "u1", 3)])])
def test_law_7_an_array_that_is_asked_for_is_kept(given):
    codec = Codec(np.ndarray, "it")
    back = codec.load(codec.dump(codec.validate(given)))
    assert (back.dtype, back.tobytes()) == (given.dtype, given.tobytes())


@pytest.mark.parametrize("array", [np.array(["a", None]), np.ma.array([1.0, 2], mask=[0, 1])])
def test_law_8_an_array_that_cannot_be_stored_leaves_its_call_done(array):
    def scan() -> np.ndarray:
        return array

    sim = sent(None, scan)
    [ended] = sim.ledger(kind="attempt.ended")
    assert (sim.run("r1").status, "only in part" in ended.data["reason"]) == ("succeeded", True)


def test_law_8_a_result_is_not_converted_twice_by_its_validator():
    class Cents(BaseModel):
        amount: Annotated[int, AfterValidator(lambda euros: euros * 100)]

    def pay() -> Cents:
        return Cents(amount=1)

    sim = sent(None, pay, verify=lambda result: result.amount == 100)
    assert sim.run("r1").status == "succeeded"


def test_a_misspelt_key_does_not_send_the_default():
    with pytest.raises(bt.DefinitionError, match="takes no 'sped', and 'speed'"):
        sent({"sped": 0, "Most": 1})
    assert sent(lambda: {"sped": 0}).attempts == []
    with pytest.raises(bt.DefinitionError, match="takes no 'sped'"):
        unit = bt.Unit("u")
        ahead = bt.LookAhead(
            "ahead", unit.tool(move, grant=True), state=lambda: 0, measured=lambda: None,
            plant=lambda *_: 0, safe=lambda _: True, period=1, meanwhile={"sped": 9},
        )  # fmt: skip
        sides = {"advanced": bt.Wait(0), "fallback": bt.Wait(0)}
        unit.tree(Go, name="t")(lambda: bt.Simplex(**sides, monitors=[ahead]))
        bt.check(unit)


@pytest.mark.parametrize("given", [{"Most": 1}, {"speed": 1, "most": 1, "note": "spare"}])
def test_an_alias_or_a_spare_key_beside_every_field_is_no_mistake(given):
    assert sent(given).landed("move") == [Move(Most=1)]


def test_an_approver_is_shown_infinity_and_not_null():
    sim = sent({"speed": math.inf}, grant=False, approval=bt.Approval("boss"))
    assert sim.approvals()[0].arguments["speed"] == "Infinity"


def test_a_validator_that_converts_arguments_is_named_as_the_cause():
    def pay(amount: Annotated[int, AfterValidator(lambda euros: euros * 100)]) -> None: ...

    sim = sent({"amount": 5}, pay)
    assert sim.attempts == []
    assert "as 50000. A validator changes its own output" in sim.run("r1").reason


class Refund(BaseModel):
    customer: str = "ann"
    amount: Decimal
    share: float = Field(0, strict=True)


MANY = "12345678901234567.89"
WRITTEN = f'{{"amount": {MANY}, "share": 0.33333333333333333333}}'
NAMING_THE_BOUND = f'{{"customer": "ann", "amount": {MANY}}}'
PLANNED = f'{{"tasks": [{{"id": "a", "tool": "refund", "arguments": {NAMING_THE_BOUND}}}]}}'


@pytest.mark.parametrize("way", ["call", "bound", "plan", "answer"])
def test_a_reasoners_number_reaches_a_decimal_with_all_its_digits(way):
    unit = bt.Unit("u")

    @unit.tool(grant=True)
    def refund(refund: Refund) -> None: ...

    def prompt(*script, answers=str):
        return unit.prompt("p", instructions="", answers=answers, reasoner=bt.Scripted(*script))

    terms, state = {"tools": [refund], "permission": "act"}, create_model("S", it=(Any, None))
    if way == "plan":
        tree = bt.Plan, prompt(PLANNED, answers=bt.TaskGraph)
    elif way == "answer":
        ask, terms = prompt(WRITTEN, answers=Refund), {}
        tree = (lambda: bt.Steps(bt.Ask(ask, into="it"), bt.Act(refund, lambda state: state.it)),)
    else:
        tree = (
            bt.Agent,
            prompt(bt.Use(refund, NAMING_THE_BOUND if way == "bound" else WRITTEN), "ok"),
        )
        terms["bind"] = {"customer": "ann"}
    unit.tree(Go, name="t", state=state)(lambda: tree[0](*tree[1:], **terms))
    sim = bt.Simulator(unit, real=[refund])
    sim.send(Go())
    assert [each.amount for each in sim.landed("refund")] == [Decimal(MANY)]
