"""Plan, execute, reflect: a plan runs, its results are judged, and what is lacking is planned."""

from collections.abc import Iterable
from typing import Unpack

import bt_exec as bt
from bt_exec.strategies._check import Check
from bt_exec.strategies._terms import Case, Function, PlanTerms


def plan_execute_reflect(
    planner: bt.Tool,
    case: Case = None,
    *,
    tools: Iterable[bt.Tool],
    into: str,
    reflect: bt.Behaviour,
    accept: Function,
    name: str = "plan, execute, reflect",
    **terms: Unpack[PlanTerms],
) -> bt.Behaviour:
    """Once a plan's results are `into` the state, run `reflect` and then ask `accept`.

    If that gives a reason instead of True, the planner is told it. Finished tasks stand.
    """
    review = bt.Steps(reflect, Check(accept, "accept"), name="reflect")
    return bt.Plan(planner, case, tools=tools, into=into, review=review, name=name, **terms)
