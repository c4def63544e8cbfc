"""Orchestrator and workers: one reasoner divides the work, others do it, and it is put together."""

from collections.abc import Iterable

import bt_exec as bt
from bt_exec.strategies._terms import Case

USUAL_ALLOWANCE = bt.Allowance()


def orchestrator_workers(
    orchestrator: bt.Tool,
    case: Case = None,
    *,
    workers: Iterable[bt.Tool],
    into: str,
    combine: bt.Behaviour,
    max_tasks: int = 10,
    allowance: bt.Allowance = USUAL_ALLOWANCE,
    name: str = "orchestrator and workers",
) -> bt.Behaviour:
    """The orchestrator plans tasks for `workers`, which are prompts or tools with no effect.

    Their results go `into` the state by task id, for `combine`. All share the `allowance`.
    """
    listed = [*workers]
    for worker in listed:
        if getattr(worker, "effect", "none") != "none":
            raise bt.DefinitionError(
                f"{name}: the worker {worker.name} has an effect. Call it in combine=."
            )
    work = bt.Plan(
        orchestrator,
        case,
        tools=listed,
        into=into,
        max_tasks=max_tasks,
        allowance=bt.Allowance(turns=None),
        name="divide",
    )
    return bt.Restrict(allowance, bt.Steps(work, combine), name=name)
