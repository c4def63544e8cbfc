"""A wrong agent or plan fails when the unit is built, and says what to change."""

import re

import pytest

import bt_exec as bt
from tests.agents.rigs import Steady
from tests.agents.shop import FINANCE, Case, Verdict


def above(t, delegate, **terms):
    return bt.Agent(t.solve, tools=[t.pay], delegates=[delegate], **terms)


def unguarded(t):
    def launch() -> None: ...

    return bt.Agent(t.solve, tools=[t.unit.tool(launch)], permission="act")


def no_tier(t):
    prompt = t.unit.prompt("p", instructions="", takes=Case, answers=Verdict, tier="deep")
    return bt.Agent(prompt)


WRONG = {
    "is not a prompt": lambda t: bt.Agent(t.pay),
    "'solve' is not a prompt": lambda t: bt.Agent("solve"),
    "List the tools themselves": lambda t: bt.Agent(t.solve, tools=["pay"]),
    "tools is <tool pay>": lambda t: bt.Agent(t.solve, tools=t.pay),
    "permission is 'write'": lambda t: bt.Agent(t.solve, permission="write"),
    "go together": lambda t: bt.Agent(t.solve, permission="ask"),
    "no role 'x'": lambda t: bt.Agent(t.solve, permission="ask", asks=bt.Approval("x")),
    "Give a bt.Allowance": lambda t: bt.Agent(t.solve, allowance=5),
    "allowance is 0": lambda t: bt.Agent(t.solve, allowance=0),
    "turns is -1": lambda t: bt.Agent(t.solve, allowance=bt.Allowance(turns=-1)),
    "into='nowhere' names no field": lambda t: bt.Agent(t.solve, into="nowhere"),
    "a Verdict, which State.results cannot hold": lambda t: bt.Agent(t.solve, into="results"),
    "a TaskGraph, which State.draft cannot hold": lambda t: bt.Ask(t.planner, into="draft"),
    "a dict, which State.order cannot hold": lambda t: bt.Plan(t.planner, tools=[], into="order"),
    "launch is irreversible, and nothing authorises it": unguarded,
    "the unit has no tier 'deep'": no_tier,
    "List bt.Agent nodes": lambda t: above(t, t.research),
    "may not use reserve": lambda t: above(t, bt.Agent(t.research, tools=[t.reserve])),
    "only the permission 'read-only'": lambda t: above(t, bt.Agent(t.research, permission="act")),
    "asks 'finance'": lambda t: above(
        t,
        bt.Agent(t.research, permission="ask", asks=bt.Approval("ops")),
        permission="ask",
        asks=FINANCE,
    ),
    "Give it none": lambda t: above(t, bt.Agent(t.research, {"order": "A"})),
    "are named 'pay'": lambda t: above(t, bt.Agent(t.research, name="pay")),
    "may not be asked in deterministic mode": lambda t: bt.Modes(
        deterministic=bt.Mode(do=bt.Agent(t.solve))
    ),
    "may not be asked in": lambda t: bt.Simplex(
        advanced=bt.Wait(1), fallback=bt.Plan(lambda: None, tools=[t.solve])
    ),
    "answers=bt.TaskGraph": lambda t: bt.Plan(t.solve, tools=[]),
    "expected a function": lambda t: bt.Plan(bt.TaskGraph(tasks=[]), tools=[]),
    "replans is -1": lambda t: bt.Plan(t.planner, tools=[], replans=-1),
    "max_tasks is 1001": lambda t: bt.Plan(t.planner, tools=[], max_tasks=1001),
    "approval is 'finance'": lambda t: bt.Plan(t.planner, tools=[], approval="finance"),
    "is not a node": lambda t: bt.Plan(t.planner, tools=[], review=t.judge),
    "'plan 1' is kept for": lambda t: bt.Plan(
        t.planner, tools=[], review=bt.Wait(1, name="plan 1")
    ),
    "expected a bt.Authority or bt.Allowance": lambda t: bt.Restrict(5, bt.Wait(1)),
}


@pytest.mark.parametrize("why", WRONG)
def test_it_says_what_is_wrong(why):
    with pytest.raises(bt.DefinitionError, match=re.escape(why)):
        Steady(WRONG[why])
