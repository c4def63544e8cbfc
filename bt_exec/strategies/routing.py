"""Routing: a reasoner sorts the case, and a subtree made for that sort handles it."""

from collections.abc import Mapping

import bt_exec as bt
from bt_exec.strategies._terms import Function
from bt_exec.strategies.choose import choose


def routing(
    classify: bt.Behaviour,
    *,
    by: Function,
    routes: Mapping[str, bt.Behaviour],
    otherwise: bt.Behaviour | None = None,
    name: str = "routing",
) -> bt.Behaviour:
    """Run `classify`, and then the route that `by` names, or `otherwise` if it names none."""
    return bt.Steps(classify, choose(by, routes, otherwise=otherwise, name="route"), name=name)
