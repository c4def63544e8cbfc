"""Identity comes from the run: bound arguments, and rules and grants that read it."""

from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

import bt_exec as bt


class Called(bt.Signal, type="called"):
    customer: str = "ann"


class Other(bt.Signal, type="other"):
    pass


class State(BaseModel):
    customer: str
    known: str | None = None


class Swap(BaseModel):
    owner: str = Field(alias="ownerId")
    price: Decimal = Decimal(0)


def shop(*script, grant=True, **terms):
    unit = bt.Unit("shop")

    @unit.tool(grant=grant)
    def swap(order: Swap) -> None: ...

    @unit.tool(effect="none", simulate=lambda code: code.upper())
    def identify(code: str) -> str: ...

    seen = []

    def model(prompt):
        seen.append(prompt)
        return bt.Scripted(*script, "done")(prompt)

    serve = unit.prompt("serve", instructions="", reasoner=model, simulate=model)
    terms = {name: term(identify) if name == "keeps" else term for name, term in terms.items()}
    agent = bt.Agent(serve, tools=[swap, identify], permission="act", **terms)
    unit.tree(on=Called, state=State, name="serve")(lambda: agent)
    return unit, swap, seen


def played(unit, swap, seen):
    sim = bt.Simulator(unit)
    sim.send(Called())
    return sim.landed(swap), [row.refusal for row in seen[-1].history]


BOUND = {"owner": lambda state: state.customer}


def test_a_bound_argument_is_hidden_and_filled_in():
    made = shop(bt.Use("swap", '{"price": "0.12345678901234567890"} '), bind=BOUND)
    [order], _ = played(*made)
    assert (order.owner, order.price) == ("ann", Decimal("0.12345678901234567890"))
    assert "owner" not in repr(made[2][0].tools)


@pytest.mark.parametrize(
    "written",
    ['{"owner": "bob"}', '{"ownerId": "bob"}', '{"ownerId": "bob", "owner": "ann"}', "[]"],
)
def test_law_18_a_model_that_names_another_customer_is_refused(written):
    landed, [refusal] = played(*shop(bt.Use("swap", written), bind=BOUND))
    assert (landed, "(schema)" in refusal) == ([], True)


def test_a_name_given_twice_cannot_get_past_the_binding():
    [order], _ = played(*shop(bt.Use("swap", '{"ownerId": "bob", "ownerId": "ann"}'), bind=BOUND))
    assert order.owner == "ann"


def test_a_result_can_be_kept_for_later_calls():
    script = [bt.Use("swap"), bt.Use("identify", {"code": "x"}), bt.Use("swap")]
    bind = {"ownerId": lambda state: state.known}
    [order], refusals = played(*shop(script, bind=bind, keeps=lambda tool: {tool: "known"}))
    assert (order.owner, "not known yet" in refusals[0]) == ("X", True)


def by_state(arguments, state):
    return arguments.owner == state.customer


def by_type(order: Swap, run: State, call: Called):
    return order.owner == run.customer == call.customer


def by_signal(order, signal):
    return order.owner == signal.customer


@pytest.mark.parametrize("check", [by_state, by_type, by_signal])
@pytest.mark.parametrize("kind", ["rule", "grant"])
def test_rules_and_grants_read_the_run(check, kind):
    uses = [bt.Use("swap", {"owner": name}) for name in ("bob", "ann")]
    unit, swap, seen = shop(uses, grant=check if kind == "grant" else True)
    if kind == "rule":
        unit.rule(swap)(check)
    assert [order.owner for order in played(unit, swap, seen)[0]] == ["ann"]


def test_a_parameter_named_state_that_is_of_the_arguments_type_still_gets_them():
    unit, swap, seen = shop(bt.Use("swap", {"owner": "ann"}))

    @unit.rule(swap)
    def named_so(state: Swap):
        return state.owner == "ann"

    assert len(played(unit, swap, seen)[0]) == 1


@pytest.mark.parametrize("is_optional", [False, True])
def test_a_tree_without_that_state_is_a_definition_error_unless_the_rule_takes_none(is_optional):
    unit, swap, _ = shop()

    def own(state):
        return state is None

    own.__annotations__["state"] = State | None if is_optional else State
    unit.rule(swap)(own)
    unit.tree(on=Other, name="other")(lambda: bt.Act(swap, {"owner": "bob"}))
    if is_optional:
        (sim := bt.Simulator(unit)).send(Other())
        assert len(sim.landed(swap)) == 1
    else:
        with pytest.raises(bt.DefinitionError, match="the tree other has no State"):
            bt.check(unit)
