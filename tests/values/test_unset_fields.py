"""A field that its caller left out reaches the tool as unset, by every way in."""

import json
from datetime import datetime
from itertools import count
from typing import Any, Literal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, SecretStr, create_model, field_validator, model_validator

import bt_exec as bt
from bt_exec.model.values.codec import Codec
from tests.executive.test_conformance import DRIVERS
from tests.values.generated import BERLIN


class Address(BaseModel):
    city: str | None = Field(None, alias="City")
    floor: int = 0


class Patch(BaseModel):
    name: str | None = None
    phone: str | None = None
    homes: list[Address] = Field(default_factory=list)
    tags: list[str] = Field(default_factory=list)

    @field_validator("name")
    @classmethod
    def is_not_cleared(cls, name):
        assert name is not None
        return name


class Wider(Patch):
    note: str = ""


class Go(bt.Signal, type="go"):
    patch: Patch | None = None


class Job(BaseModel):
    patch: Patch | None = None
    turns: int = 0


GIVEN = {"phone": None, "homes": [{"City": "Ulm"}]}
PATCH = Patch(**GIVEN)


def given(patch):
    return patch.model_dump(exclude_unset=True, by_alias=True)


def crm(called="crm", **terms):
    unit, seen = bt.Unit(called, world=Job, roles={"boss": "bo"}), []

    def update(customer: str, patch: Patch, notify: bool = False) -> None:
        seen.append(given(patch))

    return unit, unit.tool(update, **{"grant": True} | terms), seen


def run(unit, tree, signal=None, **terms):
    unit.tree(on=Go, name="job", **{"state": Job} | terms)(tree)
    sim = bt.Simulator(unit, real=[tool for tool in unit.tools.values() if not tool.prompt])
    sim.send(signal or Go())
    assert bt.check_replay(unit, sim).difference is None
    return sim


def scripted(unit, *script, **terms):
    return unit.prompt("think", instructions="Work.", reasoner=bt.Scripted(*script), **terms)


def of_ann(patch):
    return {"customer": "ann", "patch": patch}


def from_the_state(state):
    return of_ann(state.patch)


@pytest.mark.parametrize(
    ("kind", "value", "find"),
    [
        (Patch, PATCH, lambda it: it),
        (Patch, Wider(**GIVEN), lambda it: it),
        (Any, {"a": (1, PATCH)}, lambda it: it["a"][1]),
        (dict[tuple[int, int], Patch], {(0, 1): PATCH}, lambda it: it[0, 1]),
        (tuple[SecretStr, str, Patch], (SecretStr('":'), '\r"x":', PATCH), lambda it: it[2]),
        (tuple[datetime, Patch], (datetime(2026, 1, 1, tzinfo=BERLIN), PATCH), lambda it: it[1]),
    ],
)
def test_law_7_the_store_keeps_which_fields_are_set(kind, value, find):
    codec = Codec(kind, "it")
    back = codec.load(text := codec.dump(value))
    assert (back, given(find(back)), codec.dump(back)) == (value, GIVEN, text)


@pytest.mark.parametrize("default", [5, None])
def test_law_9_an_unset_field_keeps_its_value_when_its_default_changes(default):
    old, new = (create_model("M", n=(int | None, n)) for n in (default, 7))
    back = Codec(new, "it").load(Codec(old, "it").dump(old()))
    assert (back.n, back.model_fields_set) == (default, set())


def through_a_gateway(driver_of, folder, called):
    unit, update, seen = crm(called, grant=False, approval=bt.Approval("boss"))
    unit.rule(update, name="few")(lambda arguments: given(arguments.patch) == GIVEN)
    unit.gateway(tools=[update], permission="act")
    with driver_of(unit, folder) as (driver, come_to_rest):
        session = driver.session(by="bot", wait=0)
        for customer, patch in (("ann", GIVEN), ("bob", PATCH)):
            session.tools[0](customer, patch)
        come_to_rest()
        for request in driver.approvals():
            assert request.arguments["patch"]["tags"] == []
            driver.approve(request.id, by="bo")
        come_to_rest()
        assert bt.check_replay(unit, driver).difference is None
    assert seen == [GIVEN, GIVEN]


@pytest.mark.parametrize("driver_of", DRIVERS)
def test_through_a_gateway(driver_of, tmp_path):
    through_a_gateway(driver_of, tmp_path, "crm")


def test_on_a_resend_after_a_restart_and_in_each_function_of_the_contract():
    unit, seen = bt.Unit("crm"), {}

    def notes(name, answer=True):
        return lambda arguments: seen.setdefault(name, []).append(given(arguments)) or answer

    @unit.tool(effect="reversible")
    def restore(patch: Patch) -> None:
        notes("undo")(patch)

    def reconcile(arguments):
        notes("reconcile")(arguments)
        raise bt.Refused("it never came")

    terms = {"grant": notes("grant"), "verify": notes("verify"), "reconcile": reconcile}

    @unit.tool(undo=restore, **terms)
    def update(patch: Patch) -> None:
        notes("tool")(patch)
        if len(seen["tool"]) == 1:
            raise ConnectionError

    unit.reducer(on=update.done)(
        lambda world, signal: (
            notes("done")(
                signal.arguments,
            )
            and None
        )
    )
    sim = run(unit, lambda: bt.Saga(bt.Steps(bt.Act(update, PATCH), bt.Condition(lambda: False))))
    sim.restart(unit)
    sim.advance(60)
    assert seen["tool"] == [GIVEN, GIVEN]
    assert {name: each[-1] for name, each in seen.items()} == dict.fromkeys(
        ["grant", "tool", "reconcile", "verify", "done", "undo"], GIVEN
    )


@pytest.mark.parametrize("patch", [GIVEN, PATCH])
def test_from_an_agent_and_a_plan(patch):
    unit, update, seen = crm(repeats=True)
    think = scripted(unit, bt.Use(update, of_ann(patch)), "done")
    plan = bt.TaskGraph(tasks=[bt.Task(id="a", tool="update", arguments=of_ann(patch))])
    terms = {"tools": [update], "permission": "act"}
    run(unit, lambda: bt.Steps(bt.Agent(think, **terms), bt.Plan(lambda: plan, **terms)))
    assert seen == [GIVEN, GIVEN]


def test_from_one_task_to_the_next():
    unit, update, seen = crm()

    @unit.tool(effect="none")
    def draft() -> Patch:
        return PATCH

    second = bt.Task(id="b", tool="update", arguments={"customer": "ann"}, inputs={"patch": "a"})
    plan = bt.TaskGraph(tasks=[bt.Task(id="a", tool="draft"), second])
    run(unit, lambda: bt.Plan(lambda: plan, tools=[draft, update], permission="act"))
    assert seen == [GIVEN]


SIGNALS = [Go(patch=PATCH), {"id": "1", "source": "s", "type": "go", "data": {"patch": GIVEN}}]


@pytest.mark.parametrize("signal", SIGNALS)
def test_from_a_signal_the_state_the_world_and_a_binding(signal):
    unit, update, seen = crm(repeats=True)
    unit.reducer(on=Go)(lambda world, signal: setattr(world, "patch", signal.patch))
    think = scripted(unit, bt.Use(update, {"customer": "ann"}), "done")
    sources = [
        lambda signal: of_ann(signal.patch),
        from_the_state,
        lambda world: of_ann(world.patch),
    ]
    bind = {"patch": lambda state: state.patch}

    def tree():
        acts = (bt.Act(update, source, name=str(n)) for n, source in enumerate(sources))
        return bt.Steps(*acts, bt.Agent(think, tools=[update], permission="act", bind=bind))

    run(unit, tree, signal)
    assert seen == [GIVEN] * 4


def test_from_an_answer_that_is_kept_in_the_state():
    unit, update, seen = crm()
    think = scripted(unit, json.dumps(GIVEN), answers=Patch)
    run(unit, lambda: bt.Steps(bt.Ask(think, into="patch"), bt.Act(update, from_the_state)))
    assert seen == [GIVEN]


def test_from_a_signal_that_lends_its_fields():
    class Edited(bt.Signal, type="edited"):
        name: str | None = None
        phone: str | None = None

    unit, seen = bt.Unit("crm"), []

    @unit.tool(grant=True)
    def update(patch: Patch) -> None:
        seen.append(given(patch))

    unit.tree(on=Edited, name="job")(lambda: bt.Act(update))
    bt.Simulator(unit, real=[update]).send(Edited(phone=None))
    assert seen == [{"phone": None}]


def test_from_a_state_that_a_retried_saga_has_put_back():
    (unit, update, seen), tries = crm(), count()
    unit.tool(lambda: None, name="free", effect="reversible")
    hold = unit.tool(lambda: None, name="hold", undo=unit.tools["free"])

    @unit.tool(effect="none")
    def check() -> None:
        if not next(tries):
            raise bt.Refused("not yet")

    def tree():
        tally = bt.Update(lambda state: setattr(state, "turns", state.turns + 1))
        saga = bt.Saga(bt.Steps(bt.Act(hold), tally, bt.Act(check)))
        return bt.Steps(bt.Retry(2, saga, pause=0), bt.Act(update, from_the_state))

    unit.tree(on=Go, name="job", state=Job)(tree)
    sim = bt.Simulator(unit, real=[*unit.tools.values()])
    sim.send(Go(patch=PATCH))
    sim.advance(60)
    assert sim.run("r1").reason == ""
    assert (seen, sim.state("r1").turns) == ([GIVEN], 1)


def test_a_migration_sets_only_what_it_changes():
    def declare(field):
        inner = create_model("Inner", a=(int, 0), b=(int, 0), **{field: (str | None, None)})
        return bt.Unit("crm", world=create_model("World", row=(inner, inner())))

    sim, new = bt.Simulator(declare("phone")), declare("mobile")
    new.migration("rename", renames={"field row.phone": "mobile"})
    new.migration("count", world=lambda old: {"row": old["row"] | {"a": 1}})
    sim.restart(new)
    assert given(sim.world.row) == {"a": 1}


def test_a_key_is_the_same_whichever_fields_are_set():
    cell = create_model("Cell", __cls_kwargs__={"frozen": True}, x=(int, 0))
    unit = bt.Unit("map", world=create_model("Map", rows=(bt.Table[cell, int], bt.Table())))
    unit.reducer(on=Go)(lambda world: world.rows.update([(cell(), 1), (cell(x=0), 2)]))
    sim = bt.Simulator(unit)
    sim.send(Go())
    assert [*sim.world.rows.values()] == [2]


LEFT_OUT, CLEARED = {"name": "Ann", "homes": [{"floor": 1}]}, {"name": "Ann", "phone": None}
CLEARED |= {"homes": LEFT_OUT["homes"]}
AGAIN = [
    of_ann(LEFT_OUT),
    of_ann(CLEARED),
    of_ann(LEFT_OUT | {"homes": [{"floor": "1"}]}) | {"notify": False},
    of_ann(CLEARED) | {"notify": False},
]


def test_law_18_to_clear_a_field_does_not_join_the_call_that_left_it_out():
    unit, update, seen = crm()
    unit.gateway(tools=[update], permission="act")
    session = bt.Simulator(unit, real=[update]).session(by="bot")
    for arguments in AGAIN:
        session.call(update, **arguments)
    session.call(update, **of_ann(Patch(**LEFT_OUT)))
    whole = Patch(**LEFT_OUT).model_dump(by_alias=True)
    session.call(update, **of_ann(whole))
    assert seen.pop() == whole
    assert seen == [LEFT_OUT, CLEARED]


@pytest.mark.parametrize("is_in_a_loop", [False, True])
def test_law_18_nor_is_it_refused_as_a_repeat(is_in_a_loop):
    unit, update, seen = crm()
    uses = [bt.Use(update, each) for each in AGAIN]
    each_in_turn = (lambda prompt: uses[prompt.case.turns]) if is_in_a_loop else uses
    think = scripted(unit, each_in_turn, "done", takes=Job)

    def tree():
        agent = bt.Agent(think, tools=[update], permission="act")
        tally = bt.Update(lambda state: setattr(state, "turns", state.turns + 1))
        return bt.Repeat(4, bt.Steps(agent, tally)) if is_in_a_loop else agent

    assert (run(unit, tree).run("r1").status, seen) == ("succeeded", [LEFT_OUT, CLEARED])


def test_an_object_keeps_what_its_factory_gave_and_that_stays_unset():
    class Payment(BaseModel):
        ref: UUID = Field(default_factory=uuid4)
        lines: list[str] = Field(default_factory=lambda: ["fee"])

    unit, seen = bt.Unit("till"), []

    @unit.tool(grant=True)
    def pay(order: str, payment: Payment) -> None:
        seen.append((payment, payment.model_fields_set))

    unit.gateway(tools=[pay], permission="act")
    session, payments = bt.Simulator(unit, real=[pay]).session(by="bot"), [Payment(), Payment()]
    for payment, line in zip(payments, "ab", strict=True):
        payment.lines.append(line)
        session.call(pay, order="A", payment=payment)
    assert seen == [(payment, set()) for payment in payments]


class ByCard(BaseModel):
    kind: Literal["card"] = "card"
    network: str = "visa"


class ByBank(BaseModel):
    kind: Literal["bank"] = "bank"
    iban: str | None = None


class Cash(BaseModel):
    till: int = 1


class Cheque(BaseModel):
    number: int | None = None


class Means(BaseModel):
    tagged: ByCard | ByBank = Field(discriminator="kind")
    untagged: Cash | Cheque


def test_a_member_of_a_union_that_is_known_by_its_defaults_keeps_its_class():
    class Chosen(bt.Signal, type="chosen"):
        means: Means

    unit, means = bt.Unit("till"), Means(tagged=ByBank(), untagged=Cheque())

    @unit.tool(grant=True, repeats=True)
    def pay(order: str, means: Means) -> None: ...

    arguments, terms = {"order": "A", "means": means}, {"tools": [pay], "permission": "act"}
    plan = bt.TaskGraph(tasks=[bt.Task(id="a", tool="pay", arguments=arguments)])
    think = scripted(unit, bt.Use(pay, arguments), "done")
    unit.gateway(**terms)

    @unit.tree(on=Chosen)
    def job():
        act = bt.Act(pay, lambda signal: {"order": "A", "means": signal.means})
        return bt.Steps(act, bt.Plan(lambda: plan, **terms), bt.Agent(think, **terms))

    sim = bt.Simulator(unit, real=[pay])
    sim.send(Chosen(means=means))
    sim.session(by="bot").call(pay, **arguments)
    assert [each.means for each in sim.landed("pay")] == [means] * 4


def test_a_model_may_forbid_its_defaults_or_count_what_is_set():
    class Either(BaseModel):
        euros: int = Field(0, gt=0)
        code: str = Field("", min_length=1)

        @model_validator(mode="after")
        def has_one(self):
            assert len(self.model_fields_set) == 1
            return self

    codec = Codec(Either, "it")
    assert given(codec.load(codec.dump(Either(code="x")))) == {"code": "x"}
