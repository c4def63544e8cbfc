"""Law 7: a value comes back equal in value and type, or storing it names the field."""

from collections import deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum, Flag, IntEnum
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from py_trees.blackboard import Blackboard
from pydantic import BaseModel, Field, SecretStr, create_model

import bt_exec as bt
from tests.nodes.rig import RUNNING, SUCCESS, Go, Leaf, Rig


class Colour(Enum):
    RED = "red"


class Level(IntEnum):
    HIGH = 2


class Right(Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int
    y: Decimal


@dataclass(frozen=True)
class Box:
    colour: Colour


class Line(BaseModel):
    colours: set[Colour]
    unit_price: Decimal = Field(alias="unitPrice")
    note: str = ""


class LongLine(Line):
    more: int = 1


class Hidden(BaseModel):
    token: str = Field(default="", exclude=True)


LINE = Line(colours={Colour.RED}, unitPrice=Decimal("1.10"))
MOMENT = datetime(2026, 3, 2, 9, 0, 0, 1, tzinfo=timezone(timedelta(hours=5, minutes=30)))

FAITHFUL = {
    "decimal": (Decimal, Decimal("19.90")),
    "long decimal": (Decimal, Decimal("0." + "123456789" * 5)),
    "big integer": (int, 2**200),
    "infinity": (float, float("-inf")),
    "text": (str, 'a/b\0"开始"😀'),
    "bytes": (bytes, b"abc"),
    "enum": (Colour, Colour.RED),
    "int enum": (Level, Level.HIGH),
    "flags": (Right, Right.READ | Right.WRITE),
    "aware": (datetime, MOMENT),
    "naive": (datetime, datetime(2026, 3, 2)),
    "date": (date, date(2026, 3, 2)),
    "time": (time, time(9, 30, tzinfo=UTC)),
    "timedelta": (timedelta, timedelta(days=-400, microseconds=1)),
    "uuid": (UUID, UUID(int=7)),
    "path": (Path, Path("a/b")),
    "set": (set[int], {3, 1, 2}),
    "set of tuples": (frozenset[tuple[int, str]], frozenset({(1, "a"), (2, "b")})),
    "int keys": (dict[int, Decimal], {2: Decimal(1), 1: Decimal(2)}),
    "enum keys": (dict[Colour, list[date]], {Colour.RED: [date(2026, 1, 1)]}),
    "deque": (deque[int], deque([1, 2])),
    "named tuple": (Point, Point(1, Decimal("2.0"))),
    "dataclass": (Box, Box(Colour.RED)),
    "nested": (dict[str, list[Line]], {"a": [LINE]}),
    "false": (int | bool, False),
    "secret": (SecretStr, SecretStr('k"e\ty')),
    "secrets": (dict[str, list[SecretStr]], {"a": [SecretStr("key")]}),
    "decimal as any": (Any, Decimal("1.5")),
    "tuple as any": (dict[str, Any], {"a": (1, 2)}),
    "int keys as any": (dict, {1: 2}),
    "subclass": (Line, LongLine(colours=set(), unitPrice=1)),
    "binary": (bytes, b"\xff\x00"),
    "decimal in a deque": (deque[Any], deque([Decimal(1)])),
    "excluded field": (Hidden, Hidden(token="t")),
    "half a pair": (str, "\ud800"),
}
UNFAITHFUL = {
    "list as set": (set[int], [1]),
    "text as int": (int, "5"),
    "float as decimal": (Decimal, 0.1),
    "text as enum": (Colour, "red"),
    "enum as int": (int, Level.HIGH),
    "object": (Any, object()),
    "enum in a deque": (deque[int], deque([Level.HIGH])),
}


def in_the_state(kind, value):
    def declare():
        unit = bt.Unit("keeper")
        state = create_model("Kept", cargo=(kind | None if kind is not Any else Any, None))
        put = bt.Update(lambda state: setattr(state, "cargo", value))
        unit.tree(on=Go, state=state, name="job")(lambda: put)
        return unit

    sim = bt.Simulator(declare())
    sim.send(Go())
    sim.restart(declare())
    return sim.state("r1").cargo, sim.run("r1").reason


def in_the_world(kind, value, *, as_row=False):
    def declare():
        field = (bt.Table[str, kind], bt.Table()) if as_row else (kind | None, None)
        unit = bt.Unit("keeper", world=create_model("Kept", cargo=field))
        unit.reducer(on=Go)(
            lambda world: setattr(world, "cargo", {"k": value} if as_row else value)
        )
        return unit

    sim = bt.Simulator(declare())
    reply = sim.send(Go())
    sim.restart(declare())
    return sim.world.cargo.get("k") if as_row else sim.world.cargo, reply.detail


def in_a_row(kind, value):
    return in_the_world(kind, value, as_row=True)


def untyped(put, get, value):
    seen = []

    def step(leaf):
        if leaf.status is not RUNNING:
            put(leaf, value)
            return RUNNING
        seen.append(get(leaf))
        return SUCCESS

    def build(t):
        Blackboard.set("cargo", 0)
        return Leaf("leaf", step, cargo=0)

    r = Rig(build).go().restart(after=1)
    return seen[0] if seen else None, r.run.reason


def on_the_blackboard(kind, value):
    return untyped(
        lambda _, v: Blackboard.set("cargo", v), lambda _: Blackboard.get("cargo"), value
    )


def in_an_attribute(kind, value):
    return untyped(lambda leaf, v: setattr(leaf, "cargo", v), lambda leaf: leaf.cargo, value)


TYPED = [in_the_state, in_the_world, in_a_row]
EVERYWHERE = [*TYPED, on_the_blackboard, in_an_attribute]


@pytest.mark.parametrize("kind", [float, Decimal])
@pytest.mark.parametrize("keep", TYPED)
def test_law_7_a_whole_number_widens_to_its_declared_type(keep, kind):
    back, _ = keep(kind, 5)
    assert (back, type(back)) == (5, kind)


@pytest.mark.parametrize("keep", TYPED)
def test_law_7_a_whole_number_that_a_float_would_round_is_an_error(keep):
    back, error = keep(float, 2**53 + 1)
    assert back is None
    assert "cargo" in error


@pytest.mark.parametrize("case", FAITHFUL)
@pytest.mark.parametrize("keep", EVERYWHERE)
def test_law_7_a_value_comes_back_equal_in_value_and_type(keep, case):
    kind, value = FAITHFUL[case]
    back, problem = keep(kind, value)
    assert (problem, back, type(back)) == ("", value, type(value))
    if not isinstance(value, datetime | time | set | frozenset):
        assert repr(back) == repr(value)


@pytest.mark.parametrize("case", UNFAITHFUL)
@pytest.mark.parametrize("keep", TYPED)
def test_law_7_a_value_that_would_come_back_different_is_an_error_that_names_the_field(keep, case):
    back, problem = keep(*UNFAITHFUL[case])
    assert back is None
    assert "cargo" in problem


@pytest.mark.parametrize("keep", EVERYWHERE)
def test_law_7_a_bounded_deque_stays_bounded_or_is_refused(keep):
    back, problem = keep(deque[int], deque([1], maxlen=2))
    assert "cargo" in problem or back.maxlen == 2


@pytest.mark.parametrize("keep", EVERYWHERE)
def test_law_7_a_time_in_a_named_zone_comes_back_as_the_same_instant(keep):
    moment = datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))
    back, problem = keep(datetime, moment)
    assert problem == ""
    assert (back.isoformat(), back.tzinfo) == (moment.isoformat(), moment.tzinfo)


def test_law_7_the_error_names_a_nested_field():
    _, problem = in_the_state(dict[str, list[int]], {"a": [1, Decimal(2)]})
    assert "Kept.cargo.a.1 is Decimal('2') but would come back from the store as 2" in problem


def test_law_7_the_error_names_the_types_of_values_that_look_alike():
    class Code(str): ...

    _, problem = in_the_state(str, Code("a"))
    assert "is the Code 'a' but would come back from the store as a str" in problem


def test_law_7_a_result_that_does_not_fit_its_field_fails_the_run_by_name():
    r = Rig(lambda t: bt.Act(t.a, into="count")).go()
    assert r.status == "failed"
    assert "count" in r.run.reason


@pytest.mark.parametrize(
    ("kind", "written", "read"),
    [
        (int, 1, 1),
        (Colour, Colour.RED, Colour.RED),
        (tuple[str, int], ("a/b", 1), ("a/b", 1)),
        (Decimal, Decimal("1.50"), Decimal("1.5")),
        (datetime, MOMENT, MOMENT.astimezone(UTC)),
    ],
    ids=["int", "enum", "tuple", "decimal", "datetime"],
)
def test_law_7_a_row_is_found_by_any_equal_key_as_in_a_dict(kind, written, read):
    unit = bt.Unit("rows", world=create_model("Kept", rows=(bt.Table[kind, int], bt.Table())))
    unit.reducer(on=Go)(lambda world: world.rows.update({written: 1}))
    unit.tree(on=Go, name="job")(lambda: bt.Condition(lambda world: read in world.rows))
    sim = bt.Simulator(unit)
    sim.send(Go())
    assert (sim.world.rows, sim.run("r1").status) == ({written: 1}, "succeeded")
