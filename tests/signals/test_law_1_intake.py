"""Law 1: a signal counts once, and an invalid one is told why and costs nothing."""

import json
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pytest
from pydantic import BaseModel, ConfigDict, Field, field_validator

import bt_exec as bt
from tests.signals.desk import Asked, Paid, at, declare, event, ignored, simulator

MIB = 1024 * 1024


def with_amount(text):
    return json.dumps(event(data={"amount": "?"})).replace('"?"', text)


def of_size(size):
    return json.dumps(event(pad="x" * (size - len(json.dumps(event(pad=""))))))


def nested(depth):
    return json.dumps(event(extra="?")).replace('"?"', "[" * depth + "]" * depth)


def test_law_1_an_acknowledged_signal_survives_a_crash():
    sim = simulator()
    assert sim.send(event()).accepted
    sim.restart(declare())
    assert sim.world.total == 1


def test_law_1_the_same_source_and_id_count_once_even_after_a_restart():
    sim = simulator()
    sim.send(event())
    first = sim.send(event())
    sim.restart(declare(), after=400 * 86400)
    second = sim.send(event(data={"amount": 7}))
    assert first == second == bt.Reply("duplicate", "e1 from shop came before")
    assert sim.world.total == 1


def test_law_1_a_duplicate_of_another_type_starts_no_run():
    sim = simulator()
    sim.send(event())
    assert sim.send(Asked(order="A"), id="e1").reason == "duplicate"
    assert sim.runs() == []


def test_law_1_another_source_or_id_is_another_signal():
    sim = simulator()
    for changes in ({}, {"source": "till"}, {"id": "E1"}, {"id": "e1 "}):
        assert sim.send(event(**changes)).accepted
    assert sim.world.total == 4


@pytest.mark.parametrize("glue", ["", "/", " ", "%2F", "\0", ":"])
def test_law_1_source_and_id_are_not_confused_by_joining_them(glue):
    sim = simulator()
    sim.send(event(type="locked", source=f"a{glue}b", id="c"))
    assert sim.send(event(type="unlocked", source="a", id=f"b{glue}c")).accepted


INVALID = {
    "empty": ("", "not JSON: Expecting value at column 1"),
    "cut short": ('{"id": "e1', "not JSON: Unterminated string starting at column 8"),
    "cut after a value": ('{"id": "e1"', "not JSON: Expecting ',' delimiter at column 12"),
    "many lines": ('{\n"id" "e1"}', "not JSON: Expecting ':' delimiter at line 2, column 6"),
    "bare data": (
        '{"amount": 1}',
        "id, source and type are missing. A signal is a CloudEvent: "
        '{"id": ..., "source": ..., "type": ..., "data": {...}}',
    ),
    "two objects": ("{} {}", "not JSON: Extra data at column 4"),
    "array": ("[]", "a signal is a JSON object"),
    "null": ("null", "a signal is a JSON object"),
    "not UTF-8": (b'{"id": "\xff"}', "not UTF-8 at byte 9"),
    "too large": (of_size(MIB + 1), "the signal is over 1 MiB"),
    "deep": (nested(64), "the signal is nested more than 64 deep"),
    "very deep": (nested(200_000), "the signal is nested more than 64 deep"),
    "no id": (event(id=...), "id is missing"),
    "no source": (event(source=None), "source is missing"),
    "no type": (event(type=...), "type is missing"),
    "empty id": (event(id=""), 'id is "", not text of 1 to 1,024 characters'),
    "number id": (event(id=7), "id is 7, not text of 1 to 1,024 characters"),
    "Time": (event(Time="2026-01-01T00:00:00Z"), '"Time" must be spelt "time"'),
    "Id": ('{"Id": "e1", "Source": "s", "Type": "t"}', '"Id" must be spelt "id"'),
    "data and a space": (event(data=..., **{"data ": {}}), '"data " must be spelt "data"'),
    "local time": (
        event(time="2026-01-01T00:00:00"),
        'time is "2026-01-01T00:00:00", with no offset. Add Z if it is in UTC',
    ),
    "no such day": (
        event(time="2026-02-30T00:00:00Z"),
        'time is "2026-02-30T00:00:00Z", which is no moment in the years 1 to 9999',
    ),
    "before year 1": (
        event(time="0001-01-01T00:00:00+01:00"),
        'time is "0001-01-01T00:00:00+01:00", which is no moment in the years 1 to 9999',
    ),
    "old spec": (event(specversion="0.3"), 'specversion is "0.3", not "1.0"'),
    "base64": (event(data_base64="e30="), "it has both data and data_base64. Send only one"),
    "list data": (event(data=[]), "data is not a JSON object"),
    "text data": (event(data='{"amount": 1}'), "data is not a JSON object"),
    "no data": (event(data=...), "amount: Field required"),
    "out of range": (with_amount("-1"), "amount: Input should be greater than 0"),
    "not a number": (with_amount('"ten"'), "amount: Input should be a valid decimal"),
    "NaN": (with_amount("NaN"), "NaN is not a JSON number"),
    "NaN as text": (with_amount('"NaN"'), "amount: Input should be a finite number"),
    "NaN in a dict": (event(data={"amount": float("nan")}), "NaN is not a JSON number"),
    "infinity": (with_amount("-Infinity"), "-Infinity is not a JSON number"),
    "huge exponent": (with_amount("1e999999999"), "a number has too many digits"),
    "huge integer": (with_amount("9" * 5000), "a number has too many digits"),
    "said twice": (with_amount('1, "amount": 9'), '"amount" is given twice, with different values'),
    "true and 1": (
        with_amount('true, "amount": 1'),
        '"amount" is given twice, with different values',
    ),
    "half a pair": (json.dumps(event(note="\ud800")), "a string holds half of a surrogate pair"),
} | {
    f"time {time}": (
        event(time=time),
        f"time is {json.dumps(time)}, not RFC 3339 such as 2026-03-02T09:00:00Z",
    )
    for time in (
        "today",
        "2026-01-01",
        1767225600,
        "",
    )
}


@pytest.mark.parametrize("fault", INVALID)
def test_law_1_an_invalid_signal_is_told_why_and_does_not_use_up_its_id(fault):
    signal, detail = INVALID[fault]
    sim = simulator()
    assert sim.send(signal) == bt.Reply("invalid", detail)
    assert (ignored(sim), sim.world.total) == (["invalid"], 0)
    assert sim.send(event()).accepted
    assert sim.world.total == 1


@pytest.mark.parametrize(
    "signal",
    [None, 7, [event()], Paid, event(data=object()), event(id="\ud800"), '{"id": "\ud800"}'],
    ids=["None", "number", "list", "class", "object", "surrogate", "raw surrogate"],
)
def test_law_1_what_is_no_signal_at_all_is_invalid_too(signal):
    assert simulator().send(signal).reason == "invalid"


VALID = {
    "exactly 1 MiB": of_size(MIB),
    "as deep as allowed": nested(63),
    "no specversion": event(specversion=...),
    "null for what is not set": event(specversion=None, time=None, data_base64=None),
    "extensions": event(traceparent="00-1", data={"amount": "1", "more": 2}),
    "bytes": json.dumps(event(id="开始"), ensure_ascii=False).encode() + b"\r\n",
    "whole surrogate pair": json.dumps(event(id="😀")),
    "leap second": event(time="2016-12-31T23:59:60Z"),
    "lower case time": event(time="2025-01-01t00:00:00.123456789012z"),
    "datetime in a dict": event(time=at(-1)),
    "object": Paid(amount=1),
}


@pytest.mark.parametrize("kind", VALID)
def test_law_1_an_unusual_but_valid_signal_counts(kind):
    sim = simulator()
    assert sim.send(VALID[kind]) == bt.Reply()
    assert sim.world.total == 1


@pytest.mark.parametrize(
    "time",
    [
        "2025-06-01t10:30:00.250000000z",
        "2025-06-01 10:30:00.25-00:00",
        "2025-06-01T16:00:00.2500000+05:30",
        "2025-06-01T16:00:00,250+0530",
        "2025-05-31 23:30:00.25-11",
    ],
)
def test_law_1_a_time_is_the_same_however_it_is_written(time):
    sim = simulator()
    sim.send(event(time=time))
    [accepted] = sim.ledger(kind="signal.accepted")
    assert datetime.fromisoformat(accepted.data["time"]) == datetime.fromisoformat(
        "2025-06-01T10:30:00.25Z"
    )


def test_law_1_numbers_arrive_exact():
    sim = simulator()
    sim.send(with_amount("1234567890123456789.10"))
    assert str(sim.world.total) == "1234567890123456789.10"


def test_law_1_the_complaint_about_a_huge_value_is_short():
    reply = simulator().send(event(id="x" * 100_000))
    assert reply.reason == "invalid"
    assert len(reply.detail) < 120


class Strict(bt.Signal, type="strict"):
    model_config = ConfigDict(strict=True)
    day: date
    level: float


class Aliased(bt.Signal, type="aliased"):
    order_id: str = Field(alias="orderId")


class Namesake(bt.Signal, type="namesake"):
    id: int
    type: str
    time: datetime


class Loose(bt.Signal, type="loose"):
    details: dict[str, Any]


class Either(bt.Signal, type="either"):
    value: int | float | str


class Fussy(bt.Signal, type="fussy"):
    n: int

    @field_validator("n")
    @classmethod
    def invert(cls, n):
        return 1 // n


class Nothing(BaseModel):
    pass


def listening_for(kind):
    unit, seen = bt.Unit("ear", world=Nothing), []
    unit.reducer(on=kind)(lambda world, signal: seen.append(signal))
    return bt.Simulator(unit), seen


@pytest.mark.parametrize(
    "signal",
    [
        Strict(day=date(2026, 1, 2), level=0.5),
        Aliased(orderId="A"),
        Namesake(id=1, type="x", time=at(5)),
        Loose(details={"level": 0.1, "tags": ["a", 1]}),
        Either(value=0.1),
        Paid(amount=Decimal("0.10")),
    ],
    ids=lambda signal: type(signal).__name__,
)
def test_law_1_a_signal_reaches_its_reducer_as_it_was_sent(signal):
    sim, seen = listening_for(type(signal))
    assert sim.send(signal).reason != "invalid"
    assert seen == [signal]


def test_law_1_a_validator_that_raises_makes_the_signal_invalid():
    sim, seen = listening_for(Fussy)
    reply = sim.send(event(type="fussy", data={"n": 0}))
    assert (reply.reason, reply.detail.partition(":")[0], seen) == (
        "invalid",
        "ZeroDivisionError",
        [],
    )
