"""Direct: one reasoner takes the whole case, with tools if it needs any."""

from collections.abc import Iterable
from typing import Unpack

import bt_exec as bt
from bt_exec.strategies._terms import Case, Terms


def direct(
    prompt: bt.Tool,
    case: Case = None,
    *,
    into: str,
    tools: Iterable[bt.Tool] = (),
    name: str = "direct",
    **terms: Unpack[Terms],
) -> bt.Behaviour:
    """Ask `prompt`, making the calls that it proposes, until its answer goes `into` the state."""
    return bt.Agent(prompt, case, tools=tools, into=into, name=name, **terms)
