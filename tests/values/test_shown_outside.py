"""A model or an outside caller is shown pydantic's JSON of the declared type, by every way out."""

import json
from typing import Annotated, Any

import numpy as np
import pytest
from pydantic import (
    BaseModel,
    Field,
    PlainSerializer,
    SecretStr,
    computed_field,
    create_model,
    field_serializer,
)

import bt_exec as bt
from bt_exec.adapters.models.files import of_case
from tests.serving import rig

MASK = "**********"


class Go(bt.Signal, type="go"): ...


class Card(BaseModel):
    number: str

    @field_serializer("number", when_used="json")
    def mask(self, number):
        return f"****{number[-4:]}"


class User(BaseModel):
    name: str


class StoredUser(User):
    password_hash: str


class Bill(BaseModel):
    net: int
    margin: int = Field(0, exclude=True)

    @computed_field
    def total(self) -> int:
        return self.net + 2


class Named(BaseModel, serialize_by_alias=True):
    name: str = Field(alias="userName")


class Login(BaseModel):
    password: SecretStr

    @field_serializer("password")
    def reveal(self, password):
        return password.get_secret_value()

    @computed_field
    def url(self) -> str:
        return f"db://ann:{self.password.get_secret_value()}@host"


class Scan(BaseModel, arbitrary_types_allowed=True):
    card: Card
    raw: bytes
    grid: np.ndarray


CARD, USER = Card(number="4111111111111111"), StoredUser(name="ann", password_hash="HASH")
STARS = {"number": "****1111"}
RESULTS = {
    "mask": (Card, CARD, STARS),
    "annotated": (Annotated[str, PlainSerializer(lambda text: text[0])], "ann", "a"),
    "subclass": (User, USER, {"name": "ann"}),
    "subclasses": (dict[str, list[User | None]], {"a": [USER]}, {"a": [{"name": "ann"}]}),
    "computed": (Bill, Bill(net=10), {"net": 10, "total": 12}),
    "alias": (Named, Named(userName="ann"), {"userName": "ann"}),
    "untyped": (Any, [CARD], [STARS]),
    "secret": (
        Login,
        Login(password="hunter2"),
        {"password": MASK, "url": f"db://ann:{MASK}@host"},
    ),
    "beyond json": (
        Scan,
        Scan(card=CARD, raw=b"\xff", grid=np.ones(1)),
        {"card": STARS, "raw": "/w==", "grid": [1.0]},
    ),
}
each_result = pytest.mark.parametrize(("kind", "value", "shown"), RESULTS.values(), ids=RESULTS)


def desk(kind, value, **terms):
    unit = bt.Unit("desk", roles={"boss": "fiona"})

    def look():
        return value

    look.__annotations__["return"] = kind
    tool = unit.tool(look, effect="none", **terms)
    unit.gateway(tools=[tool])
    return unit, tool


def run(unit, tree, state=None):
    unit.tree(on=Go, name="job", state=state)(tree)
    sim = bt.Simulator(unit, real=[*(t for t in unit.tools.values() if not t.prompt)])
    sim.send(Go())
    assert (sim.run("r1").status, sim.run("r1").reason) == ("succeeded", "")
    assert bt.check_replay(unit, sim).difference is None
    return sim


def prompt_of(unit, *script, name="think", **terms):
    return unit.prompt(name, instructions="Work.", reasoner=bt.Scripted(*script), **terms)


@each_result
def test_law_18_an_agent_observes_it(kind, value, shown):
    (unit, tool), seen = desk(kind, value), []
    think = prompt_of(unit, bt.Use(tool), lambda p: seen.append(p.history[0].result) or "done")
    run(unit, lambda: bt.Agent(think, tools=[tool]))
    assert seen == [shown]


@each_result
def test_a_framework_gets_it_and_the_program_gets_the_value(kind, value, shown):
    unit, tool = desk(kind, value)
    session = bt.Simulator(unit, real=[tool]).session(by="bot")
    assert session.tools[0]() == shown
    assert repr(session.call(tool)) == repr(value)


def test_a_framework_gets_the_object_if_that_hides_nothing():
    unit, tool = desk(User, User(name="ann"))
    assert bt.Simulator(unit, real=[tool]).session(by="bot").tools[0]() == User(name="ann")


def test_a_filter_still_sees_the_true_value():
    unit, tool = desk(Card, CARD, shows=lambda result: [result.number[0], result])
    assert bt.Simulator(unit, real=[tool]).session(by="bot").tools[0]() == ["4", STARS]


@pytest.mark.parametrize("name", ["mask", "subclass", "computed", "secret"])
def test_so_does_an_mcp_client_and_whoever_waits_for_a_run(name, tmp_path):
    kind, value, shown = RESULTS[name]
    unit, tool = desk(kind, value)
    state = create_model("Job", found=(kind | None, Field(None, serialization_alias="Found")))
    for field in ("found", None):
        tree = unit.tree(
            on=Go, name=str(field), key=lambda f=field: str(f), state=state, result=field
        )
        tree(lambda: bt.Act(tool, into="found"))
    with rig.served(unit, tmp_path, **rig.AGENTS) as api:
        api.executive.send(Go())
        assert api.read("/runs/found/result?wait=30", "fiona")["result"] == shown
        assert api.read("/runs/None/result?wait=30", "fiona")["result"] == {"Found": shown}
        result = rig.call(api, "look")
    assert result.structured_content == json.loads(rig.text(result)) == shown


def test_a_delegates_answer_and_a_case_are_masked():
    unit, seen = bt.Unit("desk"), []
    case = create_model("Case", card=(Card, ...), user=(User, ...))
    inner = prompt_of(unit, CARD, name="inner", answers=Card)
    think = prompt_of(unit, bt.Use("inner"), lambda p: seen.append(p) or "done", takes=case)
    run(unit, lambda: bt.Agent(think, case(card=CARD, user=USER), delegates=[bt.Agent(inner)]))
    assert seen[0].history[0].result == STARS
    assert json.loads(of_case(seen[0].case)[0]) == {"card": STARS, "user": {"name": "ann"}}


@pytest.mark.parametrize(("kind", "kept"), [(dict, STARS), (dict[str, Card], CARD)])
def test_a_plans_results_are_whole_only_where_they_keep_their_type(kind, kept):
    unit, tool = desk(Card, CARD)
    plan = bt.TaskGraph(tasks=[bt.Task(id="a", tool="look")])
    state = create_model("Job", results=(kind, {}))
    sim = run(unit, lambda: bt.Plan(lambda: plan, tools=[tool], into="results"), state)
    assert sim.state("r1").results == {"a": kept}


def test_a_planner_is_told_of_the_fields_that_it_is_shown_and_may_use_them():
    (unit, tool), seen = desk(Bill, Bill(net=10)), []

    @unit.tool(effect="none")
    def quote(amount: int) -> None:
        seen.append(amount)

    tasks = [
        bt.Task(id="a", tool="look"),
        bt.Task(id="b", tool="quote", inputs={"amount": "a.total"}),
    ]

    def plan(prompt):
        seen.append([*prompt.history[0].data[0]["returns"]["properties"]])
        return bt.TaskGraph(tasks=tasks)

    planner = prompt_of(unit, plan, answers=bt.TaskGraph)
    run(unit, lambda: bt.Plan(planner, tools=[tool, quote]))
    assert seen == [["net", "total"], 12]
