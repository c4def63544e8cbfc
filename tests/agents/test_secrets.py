"""A secret may pass from tool to tool, and never to a reasoner or the ledger."""

import pytest
from pydantic import BaseModel, SecretStr

import bt_exec as bt
from tests.agents.shop import DONE, graph, task

KEY = 'hunter"2'
FETCH = task("fetch", "fetch")


class Login(BaseModel):
    user: str
    token: SecretStr


def vault(t):
    def fetch() -> Login:
        return Login(user="ann", token=KEY)

    def unlock(token: SecretStr) -> bool:
        return token.get_secret_value() == KEY

    own = [t.unit.tool(function, effect="none") for function in (fetch, unlock)]
    return {"tools": [*own, t.echo, t.reserve], "permission": "act"}


def plan(t):
    return bt.Plan(t.planner, into="results", replans=1, **vault(t))


def all_that_is_shown(rig):
    return repr([[*rig.driver.ledger()], rig.outside.prompts, rig.state])


def test_an_agent_is_shown_a_mask(steady):
    rig = steady(lambda t: bt.Agent(t.solve, **vault(t)), solve=[bt.Use("fetch"), DONE]).go()
    assert rig.told() == [{"user": "ann", "token": "**********"}]
    assert "hunter" not in all_that_is_shown(rig)


def test_a_plan_passes_a_secret_on_whole_and_shows_it_to_nobody(steady):
    unlock = task("unlock", "unlock", inputs={"token": "fetch.token"})
    bad = task("bad", "reserve", ["unlock"], item="bad")
    plans = [graph(FETCH, unlock, bad), graph(task("e", "echo", inputs={"value": "fetch.user"}))]
    rig = steady(plan, planner=plans).go()
    assert (rig.state.results["unlock"], rig.state.results["e"]) == (True, "ann")
    assert "hunter" not in all_that_is_shown(rig)


@pytest.mark.parametrize(
    "leak",
    [
        task("leak", "echo", inputs={"value": "fetch"}),
        task("leak", "reserve", inputs={"item": "fetch.token"}),
    ],
)
def test_law_18_a_planner_cannot_route_a_secret_into_a_plain_argument(steady, leak):
    rig = steady(plan, planner=[graph(FETCH, leak)]).go()
    assert "holds a secret" in rig.reason
    assert "hunter" not in all_that_is_shown(rig)


@pytest.mark.parametrize("tool", ["unlock", "unlcok"])
def test_a_secret_that_an_agent_gives_to_a_tool_is_masked_in_the_ledger(steady, tool):
    uses = [bt.Use(tool, {"token": KEY}), DONE]
    rig = steady(lambda t: bt.Agent(t.solve, **vault(t)), solve=uses).go()
    assert (rig.told() == [True]) == (tool == "unlock")
    assert "hunter" not in repr([*rig.driver.ledger()])
