"""A secret that comes under the wrong name, or in the wrong place, is masked all the same."""

import json
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pytest
from pydantic import (
    AliasPath,
    AnyUrl,
    BaseModel,
    BeforeValidator,
    Field,
    SecretStr,
    create_model,
    model_validator,
)
from typing_extensions import TypedDict

import bt_exec as bt
from tests.secrets.bank import MARK
from tests.secrets.test_errors import MASK, all_shown_by, assert_masked

PIN = MARK * 2


class Card(BaseModel):
    holder: str = ""
    pin: SecretStr | None = None


class Login(BaseModel):
    user: str
    tries: int = 0
    plan: Literal["free", "paid"] = "free"
    card: Card | None = None
    cards: list[Card] = []
    by_bank: dict[str, Card] = {}

    @model_validator(mode="before")
    @classmethod
    def needs_a_user(cls, given):
        if "user" not in given:
            raise ValueError(f"no user in {given}")
        return given


class Asked(bt.Signal, Login, type="asked"):
    pass


class Ping(bt.Signal, type="ping"):
    pass


class Kept(BaseModel):
    login: Login | None = None


MISPLACED = {
    "misspelt": {"user": "ann", "card": {"pni": PIN}},
    "in another case": {"user": "ann", "card": {"PIN": PIN}},
    "under a misspelt parent": {"user": "ann", "crad": {"code": PIN}},
    "a level up": {"user": "ann", "code": PIN},
    "in a list": {"user": "ann", "cards": [{"pni": PIN}]},
    "in a dict": {"user": "ann", "by_bank": {"first": {"pni": PIN}}},
    "for its model": {"user": "ann", "card": PIN},
    "for a list": {"user": "ann", "cards": [PIN]},
    "for a number": {"user": "ann", "tries": PIN},
    "for a choice": {"user": "ann", "plan": PIN},
    "within text": {"user": "ann", "card": {"holder": {"code": PIN}}},
    "quoted by a validator": {"name": "ann", "pni": PIN},
}


def desk():
    unit = bt.Unit("desk", roles={"ops": "olga"})

    @unit.tool(grant=True, resend="never", simulate=lambda: {"user": ""})
    def fetch() -> Login: ...

    advise = unit.prompt(
        "advise", instructions="", takes=Kept, answers=Login, reasoner=bt.Scripted({"user": ""})
    )

    @unit.tree(on=Ping, state=Kept)
    def job():
        asking = bt.AskPerson("ops", "Who?", answer=Login, into="login")
        return bt.Parallel(asking, bt.Act(fetch), bt.Ask(advise, into="login"))

    unit.tree(on=Asked, name="wait")(lambda: bt.Wait(60))
    return unit


def event(data, type="asked", **members):
    return {"id": "e", "source": "s", "type": type, "data": data} | members


def received(sim):
    return json.loads([*sim.ledger(kind="signal.received")][-1].data["text"])


def assert_masked_in(sim, unit, *replies):
    assert_masked(all_shown_by(sim), replies)
    assert bt.check_replay(unit, sim).difference is None


@pytest.mark.parametrize("how", MISPLACED)
def test_in_a_signal(how):
    sim = bt.Simulator(unit := desk())
    assert_masked_in(sim, unit, sim.send(event(MISPLACED[how])))
    assert received(sim)["data"].keys() == MISPLACED[how].keys()


@pytest.mark.parametrize("how", MISPLACED)
def test_in_an_answer(how):
    sim = bt.Simulator(unit := desk())
    sim.send(Ping())
    asked = [sim.questions()[0].id, "mistyped"]
    assert_masked_in(sim, unit, [sim.answer(id, MISPLACED[how], by="olga") for id in asked])


@pytest.mark.parametrize("how", MISPLACED)
@pytest.mark.parametrize("giver", ["fetch", "advise", "olga"])
def test_in_a_result(how, giver):
    sim = bt.Simulator(unit := desk())
    sim.script(*(("fetch", bt.Unknown()) if giver == "olga" else (giver, MISPLACED[how])))
    replies = [sim.send(Ping())]
    if giver == "olga":
        sim.advance(60)
        [key] = sim.run("r1").in_doubt
        replies += [sim.settle("r1", key, happened=True, result=MISPLACED[how], by="olga")]
    assert_masked_in(sim, unit, replies)


ENVELOPES = {
    "misspelt type": event({"pni": PIN}, "aksed"),
    "another type": event({"pni": PIN}, "ping"),
    "no type": {"id": "e", "source": "s", "tpye": "asked", "data": {"pni": PIN}},
    "misspelt data": event(None, date={"pni": PIN}),
    "data in capitals": {"id": "e", "source": "s", "type": "asked", "Data": {"pni": PIN}},
    "beside the data": event({"user": "ann"}, pni=PIN),
    "in an attribute": event(None, id={"pni": PIN}),
    "no envelope": {"pni": PIN},
    "a batch": [event({"pni": PIN})],
    "data as a list": event([PIN]),
}


@pytest.mark.parametrize("how", ENVELOPES)
def test_in_an_envelope_that_is_wrong(how):
    sim = bt.Simulator(unit := desk())
    assert_masked_in(sim, unit, sim.send(json.dumps(ENVELOPES[how])))


def test_the_ledger_shows_the_misspelt_name_and_all_that_is_declared():
    sim = bt.Simulator(desk())
    sim.send(event({"user": "ann", "card": {"pni": 1234}}, subject="door", traceparent="00-1"))
    data = {"user": "ann", "card": {"pni": MASK}}
    assert received(sim) == event(data, subject="door", traceparent="00-1")


def test_a_sender_hides_nothing_by_giving_the_type_twice():
    sim = bt.Simulator(desk())
    assert sim.send(json.dumps(event({"user": "ann"}))[:-1] + ', "type": "asked"}').accepted
    assert received(sim)["data"] == {"user": "ann"}


class Point(NamedTuple):
    x: int
    y: int


class Size(TypedDict):
    width: float


@dataclass
class Box:
    size: Size


class Chain(BaseModel):
    type: str
    default: "Chain | None" = None


class Nested(BaseModel):
    first: int = Field(validation_alias=AliasPath("all", 0, "n"))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Any, {"any": [1, "thing"]}),
        (int, "7"),
        (Decimal, 1.5),
        (Fraction, "1/3"),
        (date, "2026-03-02"),
        (Path, "a/b"),
        (AnyUrl, "https://bank.example"),
        (Enum("Colour", {"RED": "red"}), "red"),
        (int | list[str] | None, ["a"]),
        (tuple[int, str], [1, "a"]),
        (Sequence[int], [1]),
        (OrderedDict[str, int], {"a": 1}),
        (Point, [1, 2]),
        (Box, {"size": {"width": 2}}),
        (Chain, {"type": "a", "default": {"type": "b"}}),
        (Nested, {"all": [{"n": 1}]}),
        (Annotated[int, BeforeValidator(lambda text: text.replace(",", ""))], "1,000"),
    ],
)
def test_a_declared_value_of_any_type_is_shown(kind, value):
    class Given(bt.Signal, create_model("Fields", pin=SecretStr, value=kind), type="given"):
        pass

    unit = bt.Unit("desk")
    unit.tree(on=Given)(lambda: bt.Wait(1))
    sim = bt.Simulator(unit)
    assert sim.send(event({"pin": PIN, "value": value}, "given")).accepted
    assert received(sim)["data"] == {"pin": MASK, "value": value}


def without_secrets():
    unit = bt.Unit("desk")

    @unit.tool(effect="none", tries=1, simulate=lambda: 1)
    def count() -> int: ...

    unit.tree(on=Ping)(lambda: bt.Act(count))
    return unit


def test_nothing_is_masked_in_a_unit_without_secrets(tmp_path):
    signals = [event({"pni": "1234"}, kind, id=kind, more="text") for kind in ("ping", "pnig")]
    with bt.Executive(without_secrets(), tmp_path / "db"):
        pass
    sim, store = bt.Simulator(without_secrets()), bt.Store(tmp_path / "db")
    for signal in signals:
        sim.send(signal)
        store.send(signal)
        assert received(sim) == signal
    assert [json.loads(posted.data["text"]) for posted in store.pending()] == signals


def test_a_secret_is_masked_in_a_result_whose_type_has_none():
    sim = bt.Simulator(unit := without_secrets())
    sim.script("count", {"token": SecretStr(PIN)})
    assert_masked_in(sim, unit, sim.send(Ping()))
    assert "breaks the contract" in sim.run("r1").reason


def test_what_waits_in_a_store_is_masked_and_arrives_whole(tmp_path):
    with bt.Executive(desk(), tmp_path / "db") as executive:
        executive.send(Ping())
    store = bt.Store(tmp_path / "db")
    posted = store.send_all(map(json.dumps, [*ENVELOPES.values(), *map(event, MISPLACED.values())]))
    store.answer(store.questions()[0].id, {"user": "ann", "card": {"pin": PIN}}, by="olga")
    assert_masked(posted, store.pending())
    assert json.loads(store.pending()[0].data["text"]) == event({"pni": MASK}, "aksed")
    with bt.Executive(desk(), tmp_path / "db") as executive:
        assert store.reply(store.send(Ping()), wait=60).accepted
        assert executive.state("r1").login.card.pin.get_secret_value() == PIN
