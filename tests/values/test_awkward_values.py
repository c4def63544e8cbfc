"""Values that JSON lacks, at each place where a user hands one over."""

import json
import math
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import pytest
from py_trees.blackboard import Blackboard
from pydantic import BaseModel, ConfigDict, Field, SecretStr, create_model

import bt_exec as bt
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.shown import shown
from tests.nodes.test_law_7_round_trips import in_the_state, in_the_world, on_the_blackboard
from tests.values.generated import BERLIN, Array, spelt

NINE = datetime(2026, 3, 28, 9, tzinfo=BERLIN)
PICTURE = b"\x89PNG\xff\x00"


class Go(bt.Signal, type="go"): ...


class Payment(BaseModel):
    amount: int = 0


class CardPayment(Payment):
    card: str


class Sent(bt.Signal, type="sent"):
    count: int = Field(1, serialization_alias="itemCount")
    exact: int = Field(0, strict=True)
    ranges: list[float] = Field([])
    far: list[float] | None = None
    limit: float = Field(0, allow_inf_nan=True)
    pin: SecretStr = SecretStr("")
    payment: Payment = Payment()
    anything: Any = None


def event(**members):
    return {"id": "1", "source": "s", "type": "sent", **members}


def send(signal):
    unit, seen = bt.Unit("desk"), []
    unit.reducer(on=Sent)(lambda world, signal: seen.append(signal))
    unit.tree(on=Sent, name="job")(lambda: bt.Condition(lambda signal: not seen.append(signal)))
    sim = bt.Simulator(unit)
    reply = sim.send(signal)
    assert seen[:1] == seen[-1:]
    return seen[-1] if seen else reply.detail, sim


def call(function, arguments=None, kind=Any):
    unit = bt.Unit("caller")
    tool = unit.tool(function, name="act", grant=True)
    state = create_model("Kept", result=(kind, None))
    unit.tree(on=Go, state=state, name="job")(lambda: bt.Act(tool, arguments, into="result"))
    sim = bt.Simulator(unit, real=[tool])
    sim.send(Go())
    assert (sim.run("r1").status, sim.run("r1").reason) == ("succeeded", "")
    return sim.state("r1").result, sim


def recorded(sim, kind):
    return next(entry.data for entry in sim.ledger() if entry.kind == kind)


def test_an_alias_for_output_does_not_lose_a_signals_field():
    assert send(Sent(count=12))[0].count == 12


@pytest.mark.parametrize(
    "signal", [Sent(ranges=[0.1, math.inf]), event(data={"ranges": [0.1, math.inf]})]
)
def test_a_beam_with_no_return_does_not_lose_the_scan(signal):
    assert send(signal)[0].ranges == [0.1, math.inf]


def test_json_may_spell_infinity_only_where_the_field_says_so():
    assert send(event(data={"limit": "Infinity"}))[0].limit == math.inf
    assert "finite" in send(event(data={"far": ["Infinity"]}))[0]
    assert "finite" in send(event(data={"limit": "NaN"}))[0]


@pytest.mark.parametrize("ranges", [[math.nan], np.array([math.nan])])
def test_nan_is_still_no_number(ranges):
    assert "NaN" in send(event(data={"ranges": ranges}))[0]


def test_a_dict_may_hold_numpy_and_secrets():
    data = {
        "ranges": np.array([1, 2], "float32"),
        "count": np.int64(3),
        "pin": SecretStr("hunter2"),
    }
    signal, sim = send(event(data=data))
    assert (signal.ranges, signal.count, signal.pin.get_secret_value()) == ([1, 2], 3, "hunter2")
    assert "hunter2" not in repr([*sim.ledger()])


def test_a_model_within_a_dict_keeps_its_aliased_fields():
    assert send(event(data=Sent(count=12)))[0].count == 12


def test_a_default_of_another_type_does_not_spoil_a_signal():
    class Tagged(bt.Signal, type="tagged"):
        tags: tuple[str, ...] = Field([])

    unit = bt.Unit("desk")
    unit.tree(on=Tagged, name="job")(lambda: bt.Wait(1))
    assert bt.Simulator(unit).send(Tagged()).runs


def test_a_signal_that_would_lose_a_subclasss_fields_is_refused_by_name():
    assert "Sent.payment" in send(Sent(payment=CardPayment(card="visa")))[0]


@pytest.mark.parametrize(
    ("data", "detail"),
    [
        ({"payment": {"$bt": {"object": [f"{__name__}:Payment", {"amount": "x"}]}}}, "(object)"),
        ({"anything": {"$bt": {"numpy": ["<U99999999", [1], ["a"]]}}}, "cannot be read"),
        ({"anything": {"$bt": {"tuple": []}}, "exact": "5"}, "exact: Input should be a valid int"),
        ({"anything": {"$bt": {"tuple": []}}, "count": True}, "count: Input should be a valid int"),
    ],
)
def test_a_tag_gets_a_sender_past_no_check(data, detail):
    assert detail in send(json.dumps(event(data=data)))[0]


def test_json_in_base64_is_the_data_and_its_secrets_are_masked():
    signal, sim = send(event(data_base64=b64encode(b'{"count": 2, "pin": "hunter2"}').decode()))
    assert (signal.count, signal.pin.get_secret_value()) == (2, "hunter2")
    kept = json.loads(recorded(sim, "signal.received")["text"])["data_base64"]
    assert json.loads(b64decode(kept)) == {"count": 2, "pin": "**********"}


@pytest.mark.parametrize("encoded", ["e30", 5, "/w==", b64encode(b'{"pin": "hunter2').decode()])
def test_other_base64_is_invalid_and_masked(encoded):
    detail, sim = send(event(data_base64=encoded))
    assert detail.startswith("data_base64")
    kept = json.loads(recorded(sim, "signal.received")["text"])["data_base64"]
    assert kept in ("**********", b64encode(b'"**********"').decode())


@pytest.mark.parametrize("keep", [in_the_state, in_the_world])
@pytest.mark.parametrize(
    ("kind", "given", "kept"),
    [
        (float, np.mean([1, 2]), 1.5),
        (float, np.float32(0.5), 0.5),
        (int, np.int64(3), 3),
        (bool, np.bool_(True), True),
        (list[float], np.array([1.0, 2.0]), [1.0, 2.0]),
        (dict[int, float], {np.int64(1): np.float32(2)}, {1: 2.0}),
        (Array, np.array([1.0, 2.0]), np.array([1.0, 2.0])),
    ],
)
def test_numpys_values_are_stored_as_their_field_declares(keep, kind, given, kept):
    back, problem = keep(kind, given)
    assert (problem, spelt(back)) == ("", spelt(kept))


@pytest.mark.parametrize(
    "value", [np.eye(2, dtype="int8"), np.float32(0.1), NINE, {(1, 2): PICTURE}]
)
def test_the_blackboard_keeps_them_too(value):
    assert spelt(on_the_blackboard(None, value)[0]) == spelt(value)
    Blackboard.clear()


def test_a_day_added_to_a_stored_time_follows_its_zone():
    back, _ = in_the_state(datetime, NINE)
    assert (back + timedelta(days=1)).isoformat() == "2026-03-29T09:00:00+02:00"


def test_a_zone_with_no_name_is_refused():
    class Wandering(tzinfo):
        def utcoffset(self, moment):
            return moment and timedelta(hours=moment.month)

    assert "cargo" in in_the_state(datetime, NINE.replace(tzinfo=Wandering()))[1]


def test_a_result_may_be_binary():
    def snap() -> bytes:
        return PICTURE

    assert call(snap, kind=bytes | None)[0] == PICTURE


def test_a_tool_may_take_and_return_an_array():
    def double(grid: np.ndarray) -> np.ndarray:
        return 2 * grid

    assert spelt(call(double, {"grid": np.eye(2)})[0]) == spelt(2 * np.eye(2))


def test_an_untyped_result_keeps_its_values_and_is_shown_plainly():
    given = {"at": datetime(2026, 1, 1, tzinfo=UTC), "due": NINE, "grid": {(0, 1): np.eye(2)}}
    result, sim = call(lambda: given)
    assert spelt(result) == spelt(given)
    assert recorded(sim, "call.done")["result"] == {
        "at": "2026-01-01T00:00:00+00:00",
        "due": "2026-03-28T09:00:00+01:00[Europe/Berlin]",
        "grid": {"[0,1]": [[1, 0], [0, 1]]},
    }


def test_a_call_is_done_even_if_part_of_its_result_cannot_be_stored():
    result, sim = call(lambda: {"id": 7, "due": NINE, "socket": object()})
    assert result == {"id": 7, "due": NINE, "socket": "<object>"}
    assert "kept only in part: act.result.socket" in repr([*sim.ledger()])


def test_nor_does_a_key_that_cannot_be_stored_put_it_in_doubt():
    assert call(lambda: {"id": 7, object(): 1})[0] == {"id": 7, "<object> 1": 1}


def test_arguments_and_a_result_keep_the_fields_of_a_subclass():
    def pay(payment: Payment) -> Payment:
        return payment

    result, sim = call(pay, CardPayment(amount=5, card="visa"), Payment | None)
    assert result == CardPayment(amount=5, card="visa")
    assert recorded(sim, "call.proposed")["arguments"] == {"amount": 5, "card": "visa"}


def test_a_result_that_could_never_be_read_back_is_refused_at_definition():
    class Receipt(BaseModel):
        token: str = Field(exclude=True)

    with pytest.raises(bt.DefinitionError, match=r"result\.token is excluded"):
        Codec(Receipt, "result")


def test_evidence_shows_them():
    evidence = {"at": np.array([[1.5, np.inf]]), "n": np.int8(3), "due": NINE, "raw": b"\xff"}
    assert shown(evidence) == {
        "at": [[1.5, math.inf]],
        "n": 3,
        "due": "2026-03-28T09:00:00+01:00[Europe/Berlin]",
        "raw": "/w==",
    }


class Plan(BaseModel):
    model_config = ConfigDict(strict=True)
    due: datetime
    grid: dict[tuple[int, int], bytes]


PLAN = Plan(due=NINE, grid={(0, 1): PICTURE})


def test_an_answer_keeps_them():
    unit = bt.Unit("asker", roles={"boss": "bo"})
    state = create_model("Kept", plan=(Plan | None, None))
    unit.tree(on=Go, state=state, name="job")(
        lambda: bt.AskPerson("boss", "When?", answer=Plan, into="plan")
    )
    sim = bt.Simulator(unit)
    sim.send(Go())
    assert sim.answer(sim.questions()[0].id, PLAN, by="bo").accepted
    assert spelt(sim.state("r1").plan) == spelt(PLAN)


def test_a_scenario_sends_a_signal_whole():
    unit = bt.Unit("desk", world=create_model("Desk", last=(Sent | None, None)))
    unit.reducer(on=Sent)(lambda world, signal: setattr(world, "last", signal))
    signal = Sent(count=12, limit=1, ranges=[math.inf], anything=(NINE, PICTURE))
    assert spelt(bt.Scenario().send(signal).run(unit).world.last) == spelt(signal)


def test_a_field_that_new_code_would_drop_is_found_under_a_tuple_key():
    def declare(cell):
        unit = bt.Unit("map", world=create_model("Map", grid=(dict[tuple[int, int], cell], {})))
        unit.reducer(on=Go)(lambda world: world.grid.update({(0, 1): cell(card="visa")}))
        return unit

    sim = bt.Simulator(declare(CardPayment))
    sim.send(Go())
    with pytest.raises(bt.StoreError, match=r"grid\.\*\.card"):
        sim.restart(declare(Payment))


def test_they_survive_a_restart_and_a_migration_on_sqlite(tmp_path):
    class Planned(bt.Signal, type="planned"):
        plan: Plan

    def declare(field):
        unit = bt.Unit("rota", world=create_model("Rota", **{field: (Plan | None, None)}))
        unit.reducer(on=Planned)(lambda world, signal: setattr(world, field, signal.plan))
        return unit

    with bt.Executive(declare("plan"), tmp_path / "db") as executive:
        assert executive.send(Planned(plan=PLAN)).accepted
    with bt.Executive(declare("plan"), tmp_path / "db") as executive:
        assert spelt(executive.world.plan) == spelt(PLAN)
    renamed = declare("next")
    renamed.migration("rename", world=lambda old: {"next": old["plan"]})
    with bt.Executive(renamed, tmp_path / "db") as executive:
        assert spelt(executive.world.next) == spelt(PLAN)
