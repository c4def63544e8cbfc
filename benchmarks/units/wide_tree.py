"""The five steps, ahead of a branch that no run reaches."""

import bt_exec as bt
from benchmarks.five_steps import STEPS, JobRequested

GROUPS, NODES_A_GROUP = 100, 10
UNVISITED = GROUPS * NODES_A_GROUP

unit = bt.Unit("wide-tree")


@unit.tool(effect="irreversible", resend="idempotent", grant=True)
async def nothing(job: str) -> None:
    pass


def steps(count: int, name: str) -> bt.Behaviour:
    return bt.Steps(*(bt.Act(nothing, name=f"step {n + 1}") for n in range(count)), name=name)


@unit.tree(on=JobRequested, key=lambda request: request.job)
def five_steps() -> bt.Behaviour:
    unvisited = (steps(NODES_A_GROUP - 1, f"group {n + 1}") for n in range(GROUPS))
    return bt.Fallback(steps(STEPS, "taken"), *unvisited)
